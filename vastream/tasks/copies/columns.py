"""Polars' many types as the column store's few."""

from collections.abc import Iterable, Mapping
from functools import cache

import polars as pl

from vastream.sources.tables.cells import declared_kind, in_kind
from vastream.tables import writing
from vastream.tables.table import Table


def kinds(schema: Mapping[str, pl.DataType]) -> dict[str, str]:
    return {name: _kind(dtype) for name, dtype in schema.items()}


def grown(table: Table, frames: Iterable[pl.DataFrame]) -> Table:
    """A draft with some more rows. A column that they lack is null."""
    parts = (
        pl.DataFrame({name: _cells(frame, name, kind) for name, kind in table.manifest.columns.items()})
        for frame in frames
        if frame.height
    )
    return writing.grown(table, (each.to_arrow().cast(table.schema) for each in parts))


@cache
def _kind(dtype: pl.DataType) -> str:
    if dtype == pl.Duration:
        return "number"
    # These may not fit an integer, and are ids more often than amounts.
    if dtype in (pl.UInt64, pl.Int128):
        return "text"
    return declared_kind(pl.Series(dtype=dtype)) or "text"


def _cells(frame: pl.DataFrame, name: str, kind: str) -> pl.Series:
    cells = frame.get_column(name, default=None)
    if cells is None:
        cells = pl.repeat(None, frame.height, eager=True)
    elif cells.dtype.is_nested():
        json = cells.alias("_").to_frame().to_struct().struct.json_encode()
        cells = json.str.strip_prefix('{"_":').str.strip_suffix("}").replace("null", None)
    elif cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    elif cells.dtype == pl.Float32:
        # By way of its shortest spelling, so that 0.1 does not become 0.10000000149.
        cells = cells.cast(pl.String)
    return in_kind(kind, cells, None)
