"""How rows are cut into blocks, so that a read decodes few blocks and few rows that it does not want."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import polars as pl

from vastream.stores.encoding import from_arrow, to_arrow_slices
from vastream.stores.protocols import Where, matches, matching

# Small blocks are merged as they gather, this many of one level into one of the next, until they are full.
FAN_IN = 8
FULL_RECORDS, MAX_RECORDS = 4_096, 32_768
# A result's place among those of its window.
ROW = "_row"

_HOUR = 3_600_000_000


class Slice(NamedTuple):
    rows: int
    # The bounds of its first column, as "COLUMN=VALUE".
    low: str
    high: str
    data: bytes


class Slicing(NamedTuple):
    """A table of more than `above` rows is sorted by its first column and cut into slices."""

    above: int
    rows: int

    def slices(self, numbered: pl.DataFrame) -> list[Slice]:
        """Of a table that begins with `ROW`. None if it is to be kept whole."""
        key = numbered.columns[1]
        if numbered.height <= self.above or numbered[key].dtype != pl.String or numbered[key].has_nulls():
            return []
        table = numbered.sort(key)
        groups = table.group_by(pl.int_range(pl.len()).alias("_slice") // self.rows, maintain_order=True)
        bounds = groups.agg(_rows=pl.len(), _low=pl.first(key), _high=pl.last(key)).iter_rows()
        return [
            Slice(rows, f"{key}={low}", f"{key}={high}", data)
            for (_, rows, low, high), data in zip(bounds, to_arrow_slices(table, self.rows), strict=True)
        ]


def slice_filter(where: Where) -> Callable[[str | None, str | None], bool]:
    """Tells from a block's bounds, if it has any, whether it may hold a wanted row."""
    keys = {column: sorted(f"{column}={value}" for value in values) for column, values in where.items()}

    def may_match(low: str | None, high: str | None) -> bool:
        if low is None or high is None or (wanted := keys.get(low.partition("=")[0])) is None:
            return True
        return bisect_left(wanted, low) < bisect_right(wanted, high)

    return may_match


def results_in(blocks: Iterable[bytes], start: int, end: int, where: Where) -> pl.DataFrame:
    rows = within(matching(from_arrow(blocks), where), "window_start", start, end)
    return rows.sort("window_start", ROW).drop(ROW)


def full_blocks(records: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """One misdated record would stretch a block over every range, so strays get blocks of their own."""
    for block in records.sort("time").iter_slices(MAX_RECORDS):
        times = block["time"].to_physical()
        low, high = times[len(times) // 4], times[len(times) * 3 // 4]
        margin = 3 * (high - low) + _HOUR
        first, last = (times < low - margin).sum(), (times <= high + margin).sum()
        yield from (part for part in (block[:first], block[first:last], block[last:]) if part.height)


def without(records: pl.DataFrame, start: int, end: int, where: Where) -> pl.DataFrame:
    return records.remove(
        pl.col("time").to_physical().is_between(start, end, closed="left"), matches(records, where)
    )


def within(rows: pl.DataFrame, column: str, start: int, end: int) -> pl.DataFrame:
    return rows.filter(pl.col(column).to_physical().is_between(start, end, closed="left"))
