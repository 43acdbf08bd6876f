"""The signs of a header made of merged cells, each of which names only the first of its columns."""

from collections.abc import Iterator

import polars as pl

from vastream.sources.files.block import listed
from vastream.sources.files.header import is_unnamed, repeated_names
from vastream.sources.readings.layout import Layout


def header_notes(cells: pl.DataFrame, layout: Layout) -> Iterator[str]:
    if not layout.measured:
        return
    repeated = repeated_names(cells.columns)
    if same := sorted({repeated[each] for each in layout.measured if each in repeated}):
        yield (
            f"several columns are named {listed(same)}, and are taken as sensors of one station. "
            "If they are of several, give each station a sheet or a file."
        )
    # Without a name, the first column only counts the rows.
    unnamed = filter(is_unnamed, cells.columns[1:])
    if passed := [
        each for each in unnamed if each not in layout.roles.values() and _has_numbers(cells[each])
    ]:
        yield (
            f"the numbers in {listed(passed)} have no name, and are passed over. "
            "If a merged cell names them, repeat it above each column."
        )


def _has_numbers(column: pl.Series) -> bool:
    return column.cast(pl.String).str.contains(r"^[-+\d.,]*\d$").any()
