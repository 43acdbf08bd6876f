"""A `Dataset` as an RDD with one small seed in each partition, and a function from that to the value."""

import pickle
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar
from uuid import uuid4

import numpy as np
import polars as pl
from pyspark import TaskContext, cloudpickle

from vastream.core.dataset import Dataset, Partial, R, S, Sketch, T
from vastream.core.errors import VastreamError
from vastream.engines.spark.resident import Resident, forget_others
from vastream.engines.spark.session import Session

P = TypeVar("P")

# Beyond this many, summaries are first combined on executors, so that the driver's load is bounded.
MOST_SUMMARIES = 8
# What is larger is sent to each executor once, and read only by a task that needs it.
_BROADCAST_BYTES = 200_000


class SparkDataset(Dataset[T]):
    def __init__(
        self, session: Session, seeds: Any, count: int, value: Callable[[Any], T], held: tuple[object, ...]
    ) -> None:
        self.session, self.count, self._seeds, self._value = session, count, seeds, value
        # Caches and broadcasts last as long as something holds them.
        self._held = held

    @staticmethod
    def of(session: Session, parts: Sequence[P]) -> "SparkDataset[P]":
        parcels = [_Parcel(session, part) for part in parts]
        openers = [each.open for each in parcels]
        with session.explained():
            # Persisted, so that Spark prefers the executor that has had the partition before.
            seeds = session.context.parallelize(list(range(len(parts))), len(parts)).persist()
        return SparkDataset(session, seeds, len(parts), lambda index: openers[index](), tuple(parcels))

    def map(self, f: Callable[[T], S]) -> "SparkDataset[S]":
        parcel, value = _Parcel(self.session, f), self._value
        opened = parcel.open
        return SparkDataset(
            self.session, self._seeds, self.count, lambda seed: opened()(value(seed)), (self, parcel)
        )

    def zip(self, other: "Dataset[S]") -> "SparkDataset[tuple[T, S]]":
        if not isinstance(other, SparkDataset) or other.count != self.count:
            raise ValueError("only datasets derived from the same one can be zipped")
        ours, theirs, same = self._value, other._value, self._seeds is other._seeds
        with self.session.explained():
            seeds = self._seeds if same else self._seeds.zip(other._seeds)

        def both(seed: Any) -> tuple[T, S]:
            return (ours(seed), theirs(seed)) if same else (ours(seed[0]), theirs(seed[1]))

        return SparkDataset(self.session, seeds, self.count, both, (self, other))

    def cache(self) -> "SparkDataset[T]":
        cached = SparkDataset(self.session, self._seeds, self.count, self._value, (self,))
        cached._value = Resident(self.session.new_cache(cached), self._value)
        return cached

    def copies(self, key: Callable[[T], pl.Series]) -> "SparkDataset[pl.Series]":
        keys = self.map(key)._exchange(partial(_keys_by_hash, count=self.count), self.count)
        return keys._exchange(_counts_by_origin, self.count, kept=True).map(_in_place)

    def sketch(self, sketch: Sketch[T, R]) -> "SparkProgress[R]":
        return SparkProgress(self.map(sketch.create), sketch.combine)

    def grouped(self, count: int) -> "SparkDataset[list[T]]":
        """Neighbouring partitions together."""
        before = self.count
        return self._exchange(lambda part: {TaskContext.get().partitionId() * count // before: part}, count)

    def collect(self, partitions: Sequence[int] | None = None, group: str | None = None) -> list[T]:
        """One job."""
        context = self.session.context
        with self.session.explained():
            context.setLocalProperty("spark.jobGroup.id", group)
            rdd = self._rdd()
            return list(rdd.collect() if partitions is None else context.runJob(rdd, _same, list(partitions)))

    def _rdd(self) -> Any:
        (needed, newest), value = self.session.needed_caches(), self._value

        def compute(seed: object) -> T:
            forget_others(needed, newest)
            return value(seed)

        return self._seeds.map(compute)

    def _exchange(
        self, split: Callable[[T], Mapping[int, P]], count: int, *, kept: bool = False
    ) -> "SparkDataset[list[P]]":
        """Shuffle pieces to the partitions that `split` names. Each gets them in their senders' order."""
        if count == self.count == 1:
            return self.map(lambda part: list(split(part).values()))

        def send(sender: int, parts: Iterator[T]) -> Iterator[tuple[int, tuple[int, P]]]:
            return ((target, (sender, piece)) for part in parts for target, piece in split(part).items())

        def receive(pieces: Iterator[tuple[int, tuple[int, P]]]) -> list[list[P]]:
            by_sender = dict(each for _, each in pieces)
            return [[by_sender[sender] for sender in sorted(by_sender)]]

        with self.session.explained():
            seeds = self._rdd().mapPartitionsWithIndex(send).partitionBy(count, _same).mapPartitions(receive)
            received = SparkDataset(self.session, seeds.persist() if kept else seeds, count, _same, (self,))
        if kept:
            weakref.finalize(received, self.session.released.append, seeds.unpersist).atexit = False
        return received


class _Parcel:
    """A value for executors. They get only `open`, and a broadcast ends when the parcel does."""

    def __init__(self, session: Session, value: object) -> None:
        data = cloudpickle.dumps(value)
        self.open: Callable[[], Any] = partial(pickle.loads, data)
        if len(data) > _BROADCAST_BYTES:
            with session.explained():
                broadcast = session.context.broadcast(data)
            self.open = lambda: pickle.loads(broadcast.value)
            weakref.finalize(self, session.released.append, broadcast.destroy).atexit = False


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
                summaries = summaries.grouped(MOST_SUMMARIES).map(self._combine)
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


def _by_target(rows: pl.DataFrame, targets: pl.Series, count: int) -> dict[int, pl.DataFrame]:
    """A piece for every partition, so that each knows the columns even if it gets no row."""
    pieces = rows.with_columns(_target=targets).partition_by("_target", as_dict=True, include_key=False)
    return {target: pieces.get((target,), rows.clear()) for target in range(count)}


def _same(value: P) -> P:
    return value


def _keys_by_hash(keys: pl.Series, count: int) -> dict[int, pl.DataFrame]:
    return _by_target(keys.to_frame("key").with_row_index("row"), keys.hash() % count, count)


def _counts_by_origin(pieces: list[pl.DataFrame]) -> dict[int, pl.DataFrame]:
    rows = pl.concat(piece.with_columns(origin=origin) for origin, piece in enumerate(pieces))
    copies = pl.when(pl.col("key").is_first_distinct()).then(pl.len().over("key")).otherwise(0)
    return _by_target(rows.select("row", copies=copies), rows["origin"], len(pieces))


def _in_place(pieces: list[pl.DataFrame]) -> pl.Series:
    rows = pl.concat(pieces)
    copies = np.zeros(rows.height, np.uint32)
    copies[rows["row"].to_numpy()] = rows["copies"].to_numpy()
    return pl.Series("copies", copies)
