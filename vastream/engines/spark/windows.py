"""Windows that executors read from the archive and put in order, so that no record reaches the driver."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from math import inf

import polars as pl

from vastream.core.windows import Window, window_start
from vastream.engines.order import Order, once_each
from vastream.engines.spark.dataset import SparkDataset, by_target
from vastream.engines.spark.session import Session, session
from vastream.stores.encoding import micros, moment
from vastream.stores.layout import MAX_RECORDS, within
from vastream.stores.protocols import Block, Depot, SharedArchive

# One job looks through so many records for the windows that they lie in.
_SURVEYED_ROWS = 32 * MAX_RECORDS
# Of each partition, to find even cuts.
_SAMPLE = 256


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
        spark = session()
        shares = _shares(spark, blocks, partitions(sum(each.rows for each in blocks)))
        counts = shares.map(partial(_sizes, depot=depot, start=since, end=reached, length=length)).collect()
        for first, rows in pl.concat(counts).group_by("window_start").sum().sort("window_start").iter_rows():
            window = Window.containing(first, length)
            span = max(since, micros(window.start)), micros(window.end)
            held = [each for each in blocks if each.last >= span[0] and each.first < span[1]]
            count = partitions(rows)
            records = _shares(spark, held, count).map(partial(_read, depot=depot, start=span[0], end=span[1]))
            yield window, _ordered(records, order, count)


def _shares(spark: Session, blocks: Sequence[Block], count: int) -> SparkDataset[Sequence[Block]]:
    count = min(count, len(blocks))
    return SparkDataset.of(spark, [blocks[share::count] for share in range(count)])


def _read(blocks: Sequence[Block], depot: Depot, start: int, end: int) -> pl.DataFrame:
    return within(depot.get(blocks), "time", start, end)


def _sizes(blocks: Sequence[Block], depot: Depot, start: int, end: int, length: timedelta) -> pl.DataFrame:
    return within(depot.get(blocks, ["time"]), "time", start, end).group_by(window_start(length)).len()


def _ordered(records: SparkDataset[pl.DataFrame], order: Order, count: int) -> SparkDataset[pl.DataFrame]:
    """Cut into `count` ranges of the first column of the order."""
    if count == 1:
        return records.map(order.applied).cache()
    lead = order.columns[0]
    if lead not in order.key:
        # Repeats of one key may fall into different ranges, so they have to meet first.
        by_key = records.exchange(
            lambda part: by_target(part, part.select(order.key).hash_rows() % count, count), count
        )
        records = by_key.map(lambda pieces: once_each(_joined(pieces), order.key))
    records = records.cache()
    samples = records.map(
        lambda part: part[lead].drop_nulls().sort().gather_every(part.height // _SAMPLE + 1)
    )
    sample = pl.concat(samples.collect()).sort()
    cuts = sample.gather([len(sample) * each // count for each in range(1, count) if len(sample)])

    def by_range(part: pl.DataFrame) -> dict[int, pl.DataFrame]:
        return by_target(part, cuts.search_sorted(part[lead], "right"), count)

    return records.exchange(by_range, count).map(lambda pieces: order.applied(_joined(pieces))).cache()


def _joined(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(pieces, how="diagonal_relaxed")
