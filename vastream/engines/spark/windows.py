"""Windows that executors read from the archive and put in order, so that no record reaches the driver."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any

import polars as pl

from vastream.core.windows import Window, window_start
from vastream.engines.order import Order
from vastream.engines.spark.dataset import SparkDataset
from vastream.engines.spark.session import session
from vastream.stores.encoding import micros, moment
from vastream.stores.layout import MAX_RECORDS, within
from vastream.stores.protocols import Block, Depot, SharedArchive

# One job looks through so many records for the windows that they lie in.
_SURVEYED_ROWS = 32 * MAX_RECORDS
# Of each window in each task, to find even cuts.
_SAMPLES = 32


@dataclass(frozen=True)
class _Share:
    """The records of some blocks within a range of time, and within one of the order's first column."""

    blocks: Sequence[Block]
    start: int
    end: int
    low: Any = None
    high: Any = None

    def read(self, depot: Depot, order: Order) -> pl.DataFrame:
        rows = order.applied(within(depot.get(self.blocks), "time", self.start, self.end))
        lead = rows[order.columns[0]]
        first = 0 if self.low is None else lead.search_sorted(self.low, "left")
        return rows[first : len(lead) if self.high is None else lead.search_sorted(self.high, "left")]

    def survey(self, depot: Depot, lead: str, length: timedelta) -> pl.DataFrame:
        """For each window, its size and some evenly spaced values of a column."""
        rows = within(depot.get(self.blocks, list({"time", lead})), "time", self.start, self.end)
        spaced = pl.col(lead).sort().gather(pl.int_range(_SAMPLES) * pl.len() // _SAMPLES)
        return rows.group_by(window_start(length)).agg(rows=pl.len(), sample=spaced)


def archived_windows(
    archive: SharedArchive,
    start: datetime,
    end: datetime,
    length: timedelta,
    order: Order,
    partitions: Callable[[int], int],
) -> Iterator[tuple[Window, SparkDataset[pl.DataFrame]]]:
    """`start` may lie within a window, and `end` does not. `partitions` is given a window's size."""
    reached, depot = micros(start), archive.depot()
    while (since := reached) < micros(end):
        blocks, reached = archive.blocks(since, micros(end), _SURVEYED_ROWS)
        if not blocks:
            continue
        # To the end of a window, so that each is seen whole.
        if reached < micros(end):
            reached = micros(Window.containing(moment(reached - 1), length).end)
            blocks, _ = archive.blocks(since, reached, inf)
        count = min(partitions(sum(each.rows for each in blocks)), len(blocks))
        shares = SparkDataset.of(
            session(), [_Share(blocks[each::count], since, reached) for each in range(count)]
        )
        surveys = shares.map(
            partial(_Share.survey, depot=depot, lead=order.columns[0], length=length)
        ).collect()
        for (first,), survey in (
            pl.concat(surveys).sort("window_start").group_by("window_start", maintain_order=True)
        ):
            window = Window.containing(first, length)
            whole = _during(blocks, max(since, micros(window.start)), micros(window.end))
            yield (
                window,
                _partitioned(whole, _cuts(survey, partitions(int(survey["rows"].sum()))), depot, order),
            )


def _during(blocks: Sequence[Block], start: int, end: int) -> _Share:
    # With no block at all, a share would not know its columns.
    return _Share(
        [each for each in blocks if each.last >= start and each.first < end] or blocks[:1], start, end
    )


def _cuts(survey: pl.DataFrame, count: int) -> list[Any]:
    samples = survey.explode("sample").drop_nulls("sample").sort("sample")
    passed = samples["rows"].cast(pl.Int64).cum_sum()
    return [
        samples["sample"][passed.search_sorted(passed[-1] * each // count)]
        for each in range(1, count)
        if len(passed)
    ]


def _partitioned(whole: _Share, cuts: list[Any], depot: Depot, order: Order) -> SparkDataset[pl.DataFrame]:
    """A range of time lies in a few blocks. For any other, each partition reads all, and keeps its own."""
    by_time = order.columns[0] == "time" and ("time" in order.key or not order.revisable)
    if by_time:
        shares = [
            _during(whole.blocks, *each) for each in pairwise([whole.start, *map(micros, cuts), whole.end])
        ]
    else:
        shares = [
            _Share(whole.blocks, whole.start, whole.end, *each) for each in pairwise([None, *cuts, None])
        ]
    records = SparkDataset.of(session(), shares).map(partial(_Share.read, depot=depot, order=order)).cache()
    if not (by_time and cuts) or "time" in order.key:
        return records
    # Of the records with one key, the earliest counts, and it may be in another partition.
    firsts = records.copies(lambda part: part.select(order.key).hash_rows())
    return records.zip(firsts).map(lambda both: both[0] if both[1].min() else both[0].filter(both[1] > 0))
