"""Blocks of records and results in a SQLite table, merged as they gather."""

from collections.abc import Callable, Iterable
from sqlite3 import Connection

import polars as pl

from vastream.stores.encoding import from_arrow, from_parquet, to_arrow, to_parquet
from vastream.stores.layout import (
    FAN_IN,
    FULL_RECORDS,
    MAX_RECORDS,
    ROW,
    Slicing,
    full_blocks,
    results_in,
    slice_filter,
    within,
    without,
)
from vastream.stores.protocols import Where

# `shelf` is "records" or "VERSION/TABLE". `first` and `last` are times: of records, or of windows' starts.
# A full block has no `level`. A slice of a large table has its first column's bounds, as "COLUMN=VALUE".
SCHEMA = """
CREATE TABLE blocks (shelf TEXT, first INT, last INT, rows INT, level INT, low TEXT, high TEXT, data BLOB);
CREATE INDEX by_first ON blocks (shelf, first, last, rows);
CREATE INDEX by_last ON blocks (shelf, last, first, low, high);
CREATE INDEX by_level ON blocks (shelf, level) WHERE level IS NOT NULL
"""
FULL_RESULT_BYTES = 128_000

_INSERT = "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_OVERLAP = "FROM blocks INDEXED BY by_last WHERE shelf = ? AND last >= ? AND first < ?"


def add_records(db: Connection, records: pl.DataFrame, level: int = 0) -> None:
    if records.height >= FULL_RECORDS:
        for part in full_blocks(records):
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
    return (within(from_parquet(blocks), "time", start, end).sort("time") if blocks else pl.DataFrame()), end


def remove_records(db: Connection, start: int, end: int, where: Where) -> None:
    """Each block keeps its bounds, which still hold."""
    for (rowid,) in db.execute(f"SELECT rowid {_OVERLAP}", ("records", start, end)).fetchall():
        records = from_parquet(db.execute("SELECT data FROM blocks WHERE rowid = ?", [rowid]).fetchone())
        if (rest := without(records, start, end, where)).is_empty():
            db.execute("DELETE FROM blocks WHERE rowid = ?", [rowid])
        elif rest.height < records.height:
            db.execute(
                "UPDATE blocks SET rows = ?, data = ? WHERE rowid = ?", (rest.height, to_parquet(rest), rowid)
            )


def add_results(db: Connection, shelf: str, table: pl.DataFrame, slicing: Slicing) -> None:
    """Add one window's rows."""
    table = table.with_row_index(ROW)
    if slices := slicing.slices(table):
        start = table["window_start"].to_physical()[0]
        db.executemany(_INSERT, [(shelf, start, start, rows, None, *rest) for rows, *rest in slices])
    else:
        _add_whole(db, shelf, table, 0)


def remove_results(db: Connection, shelf: str, start: int) -> None:
    """Remove one window's rows."""
    db.execute("DELETE FROM blocks WHERE shelf = ? AND first = ? AND last = first", (shelf, start))
    for rowid, data in db.execute(f"SELECT rowid, data {_OVERLAP}", (shelf, start, start + 1)).fetchall():
        db.execute("DELETE FROM blocks WHERE rowid = ?", [rowid])
        _add_whole(db, shelf, from_arrow([data]).filter(pl.col("window_start").to_physical() != start), 0)


def read_results(db: Connection, shelf: str, start: int, end: int, where: Where) -> pl.DataFrame | None:
    may_match = slice_filter(where)
    found = db.execute(f"SELECT rowid, low, high {_OVERLAP}", (shelf, start, end))
    if not (wanted := [rowid for rowid, low, high in found if may_match(low, high)]):
        return None
    blocks = (db.execute("SELECT data FROM blocks WHERE rowid = ?", [i]).fetchone()[0] for i in wanted)
    return results_in(blocks, start, end, where)


def expire(db: Connection, shelves: str, before: int) -> None:
    """Remove what is older than a time from the shelves that match a pattern."""
    db.execute("DELETE FROM blocks WHERE shelf GLOB ? AND last < ?", (shelves, before))
    mixed = "FROM blocks WHERE shelf GLOB ? AND first < ?"
    found = db.execute(f"SELECT shelf, data {mixed}", (shelves, before)).fetchall()
    db.execute(f"DELETE {mixed}", (shelves, before))
    for shelf, data in found:
        if shelf == "records":
            add_records(db, from_parquet([data]).filter(pl.col("time").to_physical() >= before))
        else:
            _add_whole(
                db, shelf, from_arrow([data]).filter(pl.col("window_start").to_physical() >= before), 0
            )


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
