"""Copies a standing query's answer. Any change writes it all again."""

import polars as pl

from vastream.tasks.copies.columns import grown, kinds
from vastream.tasks.copies.keeping import Source
from vastream.tasks.standing.queries import answer_of, catch_up


def answer_source(name: str) -> Source:
    found, rows = catch_up(name), answer_of(name)
    assert rows is not None
    rows = _storable(rows)
    return Source(
        kinds(rows.schema),
        (),
        origin=(found.added, found.changed),
        extent=None,
        extend=lambda table, _: (grown(table, [rows]), None),
    )


def answer_columns(name: str) -> dict[str, str]:
    """It has none before its first answer."""
    return {} if (rows := answer_of(name)) is None else kinds(_storable(rows).schema)


def _storable(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(map(_narrowed, rows.select(pl.col(pl.Int128))))


def _narrowed(sums: pl.Series) -> pl.Series:
    whole = sums.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == sums.null_count() else sums.cast(pl.Float64)
