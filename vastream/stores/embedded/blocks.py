"""How a store lays rows out in blocks, so that a read decodes few blocks and few rows it does not want.

Small blocks are merged as they gather, `FAN_IN` of one level into one of the next, until they are full.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from sqlite3 import Connection
from typing import NamedTuple

import polars as pl

from vastream.stores.embedded.encoding import from_arrow, from_parquet, to_arrow, to_arrow_slices, to_parquet
from vastream.stores.protocols import Where, matching

# `shelf` is "records" or "VERSION/TABLE". `first` and `last` are times: of records, or of windows' starts.
# A full block has no `level`. A slice of a large table has its first column's bounds, as "COLUMN=VALUE".
SCHEMA = """
CREATE TABLE blocks (shelf TEXT, first INT, last INT, rows INT, level INT, low TEXT, high TEXT, data BLOB);
CREATE INDEX by_first ON blocks (shelf, first, last, rows);
CREATE INDEX by_last ON blocks (shelf, last, first, low, high);
CREATE INDEX by_level ON blocks (shelf, level) WHERE level IS NOT NULL
"""
FAN_IN = 8
FULL_RECORDS, MAX_RECORDS = 4_096, 32_768
FULL_RESULT_BYTES = 128_000

_INSERT = "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_OVERLAP = "FROM blocks INDEXED BY by_last WHERE shelf = ? AND last >= ? AND first < ?"
_ROW = "_row"
_HOUR = 3_600_000_000


class Slicing(NamedTuple):
    """A table of more than `above` rows is sorted by its first column and cut into slices."""

    above: int
    rows: int


def add_records(db: Connection, records: pl.DataFrame, level: int = 0) -> None:
    if records.height >= FULL_RECORDS:
        for block in records.sort("time").iter_slices(MAX_RECORDS):
            for part in _strays_apart(block):
                _insert(db, "records", part["time"], None, to_parquet(part))
    elif records.height:
        _insert(db, "records", records["time"], level, to_parquet(records))
        if (merged := _take_level(db, "records", level, from_parquet)) is not None:
            add_records(db, merged, level + 1)


def read_records(db: Connection, start: int, end: int) -> tuple[pl.DataFrame, int]:
    """About one full block's worth of the records from `start` on, and the time at which they stop."""
    rows = 0
    ahead = (
        "SELECT first, rows FROM blocks WHERE shelf = 'records' AND first > ? AND first < ? ORDER BY first"
    )
    for first, count in db.execute(ahead, (start, end)):
        if (rows := rows + count) > 2 * MAX_RECORDS:
            end = first
            break
    blocks = [data for (data,) in db.execute(f"SELECT data {_OVERLAP}", ("records", start, end))]
    return (_within(from_parquet(blocks), "time", start, end).sort("time") if blocks else pl.DataFrame()), end


def add_results(db: Connection, shelf: str, table: pl.DataFrame, slicing: Slicing) -> None:
    """Add one window's rows."""
    table = table.with_row_index(_ROW)
    key = table.columns[1]
    if table.height > slicing.above and table[key].dtype == pl.String and not table[key].has_nulls():
        table, start = table.sort(key), table["window_start"].to_physical()[0]
        slices = table.group_by(pl.int_range(pl.len()).alias("_slice") // slicing.rows, maintain_order=True)
        bounds = slices.agg(_rows=pl.len(), _low=pl.first(key), _high=pl.last(key)).iter_rows()
        for (_, rows, low, high), data in zip(bounds, to_arrow_slices(table, slicing.rows), strict=True):
            db.execute(_INSERT, (shelf, start, start, rows, None, f"{key}={low}", f"{key}={high}", data))
    else:
        _add_whole(db, shelf, table, 0)


def remove_results(db: Connection, shelf: str, start: int) -> None:
    """Remove one window's rows."""
    db.execute("DELETE FROM blocks WHERE shelf = ? AND first = ? AND last = first", (shelf, start))
    for rowid, data in db.execute(f"SELECT rowid, data {_OVERLAP}", (shelf, start, start + 1)).fetchall():
        db.execute("DELETE FROM blocks WHERE rowid = ?", [rowid])
        _add_whole(db, shelf, from_arrow([data]).filter(pl.col("window_start").to_physical() != start), 0)


def read_results(db: Connection, shelf: str, start: int, end: int, where: Where) -> pl.DataFrame | None:
    keys = {column: sorted(f"{column}={value}" for value in values) for column, values in where.items()}
    wanted = [
        rowid
        for rowid, low, high in db.execute(f"SELECT rowid, low, high {_OVERLAP}", (shelf, start, end))
        if low is None or _may_match(low, high, keys)
    ]
    if not wanted:
        return None
    rows = from_arrow(
        db.execute("SELECT data FROM blocks WHERE rowid = ?", [i]).fetchone()[0] for i in wanted
    )
    return _within(matching(rows, where), "window_start", start, end).sort("window_start", _ROW).drop(_ROW)


def _may_match(low: str, high: str, keys: Mapping[str, list[str]]) -> bool:
    wanted = keys.get(low.partition("=")[0])
    return wanted is None or bisect_left(wanted, low) < bisect_right(wanted, high)


def _add_whole(db: Connection, shelf: str, rows: pl.DataFrame, level: int) -> None:
    if rows.height:
        full = rows.estimated_size() >= FULL_RESULT_BYTES
        _insert(db, shelf, rows["window_start"], None if full else level, to_arrow(rows))
        if (merged := _take_level(db, shelf, level, from_arrow)) is not None:
            _add_whole(db, shelf, merged, level + 1)


def _insert(db: Connection, shelf: str, times: pl.Series, level: int | None, data: bytes) -> None:
    times = times.to_physical()
    db.execute(_INSERT, (shelf, times.min(), times.max(), len(times), level, None, None, data))


def _take_level(
    db: Connection, shelf: str, level: int, decode: Callable[[Iterable[bytes]], pl.DataFrame]
) -> pl.DataFrame | None:
    """Remove a level's blocks and give their rows, if there are enough to merge."""
    peers = "FROM blocks INDEXED BY by_level WHERE shelf = ? AND level = ?"
    if db.execute(f"SELECT count(*) {peers}", (shelf, level)).fetchone()[0] < FAN_IN:
        return None
    rows = decode(data for (data,) in db.execute(f"SELECT data {peers}", (shelf, level)))
    db.execute(f"DELETE {peers}", (shelf, level))
    return rows


def _strays_apart(block: pl.DataFrame) -> list[pl.DataFrame]:
    """One misdated record would stretch a sorted block over every range, and every read would decode it."""
    times = block["time"].to_physical()
    low, high = times[len(times) // 4], times[len(times) * 3 // 4]
    margin = 3 * (high - low) + _HOUR
    first, last = (times < low - margin).sum(), (times <= high + margin).sum()
    return [part for part in (block[:first], block[first:last], block[last:]) if part.height]


def _within(rows: pl.DataFrame, column: str, start: int, end: int) -> pl.DataFrame:
    return rows.filter(pl.col(column).to_physical().is_between(start, end, closed="left"))
