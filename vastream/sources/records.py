"""Reads the records of any pipeline from a table, however it was saved."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import REJECTED, Batch
from vastream.core.wording import TRUTHS
from vastream.sources.files.block import FAULT, Block, listed, plain_name
from vastream.sources.files.numbers import NumberReader, is_missing
from vastream.sources.files.opening import display_name
from vastream.sources.files.table import read_table
from vastream.sources.files.times import TimeReader, zone_in_header


def read_records(
    file: str | Path,
    schema: pl.Schema,
    *,
    timezone: str | None = None,
    day_first: bool | None = None,
    decimal_comma: bool | None = None,
    encoding: str | None = None,
) -> Iterator[Batch]:
    """The columns of `schema`, found by name. A row that has no time, or a wrong value, is set aside."""
    name = display_name(file)
    times, numbers = TimeReader(name, day_first), NumberReader(name, decimal_comma)

    def typed(cells: pl.Series, kind: pl.DataType, block: Block) -> pl.Series:
        if kind == pl.Datetime:
            return times.read(cells, block.lines, timezone or zone_in_header(cells.name))
        cells = cells.cast(pl.String).str.strip_chars()
        if kind == pl.Boolean:
            return cells.str.to_lowercase().replace_strict(TRUTHS, default=None)
        if not kind.is_numeric():
            return cells.cast(kind, strict=False)
        values = numbers.read(cells, block.lines, block.separator)
        if kind.is_integer():
            # Straight from the text where that can be, since a float holds only 53 bits.
            whole = pl.select(pl.when(values == values.round()).then(values)).to_series()
            return cells.cast(kind, strict=False).fill_null(whole.cast(kind, strict=False))
        # One of these in a state would spoil every later window.
        return values.cast(kind).set(~values.is_finite().fill_null(True), None)

    for block in read_table(file, encoding, set(map(plain_name, schema))):
        if not len(block.lines):
            continue
        columns = _columns(block, schema, name)
        cells = block.read(list(columns.values()))
        records = pl.DataFrame(
            {own: typed(cells[found], schema[own], block) for own, found in columns.items()}
        )
        unread = (
            pl.when(
                records[own].is_null() & ~is_missing(pl.col(found).cast(pl.String).str.strip_chars())
            ).then(pl.lit(f"its {own} is unreadable"))
            for own, found in columns.items()
        )
        untimed = pl.when(records["time"].is_null()).then(pl.lit("it has no time"))
        reasons = cells.select(pl.coalesce(FAULT, *unread, untimed)).to_series()
        bad = reasons.is_not_null().arg_true()
        rejected = {"source": [name] * len(bad), "line": block.lines[bad], "reason": reasons[bad]}
        raw = block.raw(bad) if len(bad) else pl.Series(dtype=pl.String)
        yield Batch(records.filter(reasons.is_null()), pl.DataFrame(rejected | {"raw": raw}, REJECTED))


def _columns(block: Block, schema: pl.Schema, file: str) -> dict[str, str]:
    """The file's name for each of the schema's columns."""
    there = block.columns(schema.names())
    by_plain_name = {plain_name(each): each for each in reversed(there)}
    found = {own: own if own in there else by_plain_name.get(plain_name(own), "") for own in schema}
    if missing := [own for own, each in found.items() if not each]:
        problem = f'no column "{missing[0]}" among {listed(there)}. The pipeline needs: {", ".join(schema)}.'
        raise InputError(problem, file=file, line=block.header_line)
    return found
