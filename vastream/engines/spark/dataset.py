"""A `Dataset` as an RDD with one value in each partition. Frames travel between processes as Arrow."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar
from uuid import uuid4

import numpy as np
import polars as pl
from pyspark import StorageLevel

from vastream.core.dataset import Dataset, Partial, R, S, Sketch, T
from vastream.core.errors import VastreamError
from vastream.engines.spark.session import Session

P = TypeVar("P")

# Beyond this many, summaries are first combined on executors, so that the driver's load is bounded.
MOST_SUMMARIES = 8


class SparkDataset(Dataset[T]):
    def __init__(self, session: Session, rdd: Any, count: int, sources: tuple[object, ...] = ()) -> None:
        # `sources` are kept, since a cache lasts as long as its dataset does.
        self.session, self._rdd, self.count, self._sources = session, rdd, count, sources

    @staticmethod
    def of(session: Session, parts: Sequence[P]) -> "SparkDataset[P]":
        with session.explained():
            return SparkDataset(session, session.context.parallelize(parts, len(parts)), len(parts))

    def map(self, f: Callable[[T], S]) -> "SparkDataset[S]":
        return self._derived(lambda rdd: rdd.map(f))

    def zip(self, other: "Dataset[S]") -> "SparkDataset[tuple[T, S]]":
        if not isinstance(other, SparkDataset) or other.count != self.count:
            raise ValueError("only datasets derived from the same one can be zipped")
        with self.session.explained():
            return SparkDataset(self.session, self._rdd.zip(other._rdd), self.count, (self, other))

    def cache(self) -> "SparkDataset[T]":
        cached: SparkDataset[T] = self._derived(
            lambda rdd: rdd.map(_same).persist(StorageLevel.MEMORY_AND_DISK)
        )
        weakref.finalize(cached, self.session.released.append, cached._rdd).atexit = False
        return cached

    def copies(self, key: Callable[[T], pl.Series]) -> "SparkDataset[pl.Series]":
        keys = self.map(key).exchange(partial(_keys_by_hash, count=self.count))
        return keys.exchange(_counts_by_origin).map(_in_place)

    def exchange(self, split: Callable[[T], Mapping[int, P]], count: int = 0) -> "SparkDataset[list[P]]":
        """Send pieces to the partitions that `split` names. Each gets them in the order of their senders."""
        count = count or self.count
        if count == self.count == 1:
            return self.map(lambda part: list(split(part).values()))

        def sent(sender: int, parts: Iterator[T]) -> Iterator[tuple[int, tuple[int, P]]]:
            return ((target, (sender, piece)) for part in parts for target, piece in split(part).items())

        def received(pieces: Iterator[tuple[int, tuple[int, P]]]) -> list[list[P]]:
            by_sender = dict(each for _, each in pieces)
            return [[by_sender[sender] for sender in sorted(by_sender)]]

        return self._derived(
            lambda rdd: rdd.mapPartitionsWithIndex(sent).partitionBy(count, _same).mapPartitions(received),
            count,
        )

    def sketch(self, sketch: Sketch[T, R]) -> "SparkProgress[R]":
        return SparkProgress(self.map(sketch.create), sketch.combine)

    def collect(self, partitions: Sequence[int] | None = None, group: str | None = None) -> list[T]:
        """One job."""
        with self.session.explained():
            self.session.context.setLocalProperty("spark.jobGroup.id", group)
            if partitions is None:
                return list(self._rdd.collect())
            return list(self.session.context.runJob(self._rdd, _same, list(partitions)))

    def numbered(self) -> "SparkDataset[tuple[int, T]]":
        return self._derived(
            lambda rdd: rdd.mapPartitionsWithIndex(lambda at, parts: ((at, part) for part in parts))
        )

    def _derived(self, change: Callable[[Any], Any], count: int = 0) -> "SparkDataset[Any]":
        with self.session.explained():
            return SparkDataset(self.session, change(self._rdd), count or self.count, (self,))


class SparkProgress(Generic[R]):
    """Its jobs run when it is asked: one for the whole answer, or one for each wave of partial ones."""

    def __init__(self, summaries: SparkDataset[R], combine: Callable[[Sequence[R]], R]) -> None:
        self._summaries, self._combine = summaries, combine
        self._group, self._cancelled = uuid4().hex, False
        self._answer: list[R] = []

    def __iter__(self) -> Iterator[Partial[R]]:
        so_far, count, wave = self._combine([]), self._summaries.count, self._summaries.session.slots()
        with suppress(CancelledError):
            for first in range(0, count, wave):
                summaries = self._run(self._summaries, range(first, min(first + wave, count)))
                for done, summary in enumerate(summaries, start=first + 1):
                    if self._cancelled:
                        return
                    so_far = self._combine([so_far, summary])
                    yield Partial(so_far, done / count)
            self._answer = [so_far]

    def result(self) -> R:
        summaries, count = self._summaries, self._summaries.count
        if self._cancelled or not self._answer:
            if count > MOST_SUMMARIES:
                summaries = (
                    summaries.numbered()
                    .exchange(lambda each: {each[0] * MOST_SUMMARIES // count: each[1]}, MOST_SUMMARIES)
                    .map(self._combine)
                )
            self._answer = [self._combine(self._run(summaries))]
        return self._answer[0]

    def cancel(self) -> None:
        self._cancelled = True
        with self._summaries.session.explained():
            self._summaries.session.context.cancelJobGroup(self._group)

    def _run(self, summaries: SparkDataset[R], partitions: Sequence[int] | None = None) -> list[R]:
        try:
            if not self._cancelled:
                return summaries.collect(partitions, self._group)
        except VastreamError:
            if not self._cancelled:
                raise
        raise CancelledError


def by_target(rows: pl.DataFrame, targets: pl.Series, count: int) -> dict[int, pl.DataFrame]:
    """A piece for every partition, so that each knows the columns even if it gets no row."""
    pieces = rows.with_columns(_target=targets).partition_by("_target", as_dict=True, include_key=False)
    return {target: pieces.get((target,), rows.clear()) for target in range(count)}


def _same(value: P) -> P:
    return value


def _keys_by_hash(keys: pl.Series, count: int) -> dict[int, pl.DataFrame]:
    return by_target(keys.to_frame("key").with_row_index("row"), keys.hash() % count, count)


def _counts_by_origin(pieces: list[pl.DataFrame]) -> dict[int, pl.DataFrame]:
    rows = pl.concat(piece.with_columns(origin=origin) for origin, piece in enumerate(pieces))
    copies = pl.when(pl.col("key").is_first_distinct()).then(pl.len().over("key")).otherwise(0)
    return by_target(rows.select("row", copies=copies), rows["origin"], len(pieces))


def _in_place(pieces: list[pl.DataFrame]) -> pl.Series:
    rows = pl.concat(pieces)
    copies = np.zeros(rows.height, np.uint32)
    copies[rows["row"].to_numpy()] = rows["copies"].to_numpy()
    return pl.Series("copies", copies)
