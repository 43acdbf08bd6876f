"""The local engine: partitions run on threads, which Polars, Arrow and NumPy let work side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from math import ceil
from threading import Event, Lock
from typing import Generic

import numpy as np
import polars as pl

from vastream.core.dataset import Dataset, Partial, R, S, Sketch, T
from vastream.core.windows import Window
from vastream.engines.intake import DirectIntake
from vastream.engines.meter import Meter
from vastream.engines.spool import by_window
from vastream.engines.stream import Stream

# Below this, a further thread costs more than it saves.
MIN_PARTITION_ROWS = 20_000
# Above this, a partition's temporary arrays would dominate the memory in use.
MAX_PARTITION_ROWS = 200_000

CORES = os.cpu_count() or 1
# Twice the cores, so that one window's short tasks need not queue behind the next one's long ones.
_threads = ThreadPoolExecutor(2 * CORES, thread_name_prefix="partition")


def partition_count(rows: int, cores: int) -> int:
    return max(1, min(cores, rows // MIN_PARTITION_ROWS), ceil(rows / MAX_PARTITION_ROWS))


def slices(frame: pl.DataFrame, count: int, together: str | None) -> list[pl.DataFrame]:
    cuts = [frame.height * index // count for index in range(count + 1)]
    if together and frame.height:
        cuts[1:-1] = frame[together].search_sorted(frame[together].gather(cuts[1:-1]), "left")
    return [frame[start:end] for start, end in pairwise(cuts)]


class LocalEngine:
    """Cuts frames into `partitions` slices, or into as many as suit their size."""

    def __init__(self, partitions: int | None = None) -> None:
        self._partitions = partitions

    def dataset(self, frame: pl.DataFrame, together: str | None = None) -> "LocalDataset[pl.DataFrame]":
        return self.over(slices(frame, self._partitions or partition_count(frame.height, CORES), together))

    def over(self, parts: Sequence[T]) -> "LocalDataset[T]":
        return LocalDataset(len(parts), parts.__getitem__)

    def archived(
        self, stream: Stream, start: datetime, end: datetime, length: timedelta
    ) -> Iterator[tuple[Window, pl.DataFrame]]:
        return by_window(stream.archive.records(start, end), length)

    def intake(self, stream: Stream, meter: Meter) -> DirectIntake:
        return DirectIntake(stream, meter)


# The protocol is named as a base: checking it by structure, mypy would unfold `zip`'s tuples for ever.
class LocalDataset(Dataset[T]):
    """A `Dataset` held as the recipe for each of its partitions."""

    def __init__(self, count: int, part: Callable[[int], T]) -> None:
        self._count, self._part = count, part

    def map(self, f: Callable[[T], S]) -> "LocalDataset[S]":
        return LocalDataset(self._count, lambda index: f(self._part(index)))

    def zip(self, other: "Dataset[S]") -> "LocalDataset[tuple[T, S]]":
        if not isinstance(other, LocalDataset) or other._count != self._count:
            raise ValueError("only datasets derived from the same one can be zipped")
        return LocalDataset(self._count, lambda index: (self._part(index), other._part(index)))

    def cache(self) -> "LocalDataset[T]":
        parts = [_Once(partial(self._part, index)) for index in range(self._count)]
        return LocalDataset(self._count, lambda index: parts[index]())

    def copies(self, key: Callable[[T], pl.Series]) -> "LocalDataset[pl.Series]":
        # Computed now: a task that waited for other partitions could hold the last free thread.
        keys = list(_threads.map(lambda index: key(self._part(index)), range(self._count)))
        groups = (
            pl.concat(keys)
            .to_frame("key")
            .with_row_index()
            .group_by("key")
            .agg(pl.col("index").min(), pl.len())
        )
        counts = np.zeros(sum(map(len, keys)), np.uint32)
        counts[groups["index"].to_numpy()] = groups["len"].to_numpy()
        parts = np.split(counts, np.cumsum([len(each) for each in keys])[:-1])
        return LocalDataset(self._count, lambda index: pl.Series("copies", parts[index]))

    def sketch(self, sketch: Sketch[T, R]) -> "LocalProgress[R]":
        summaries = self.map(sketch.create)._part
        return LocalProgress(
            [_threads.submit(summaries, index) for index in range(self._count)], sketch.combine
        )


class LocalProgress(Generic[R]):
    def __init__(self, summaries: list[Future[R]], combine: Callable[[Sequence[R]], R]) -> None:
        self._summaries, self._combine, self._cancelled = summaries, combine, Event()

    def __iter__(self) -> Iterator[Partial[R]]:
        so_far = self._combine([])
        for done, summary in enumerate(as_completed(self._summaries), start=1):
            if self._cancelled.is_set():
                return
            so_far = self._combine([so_far, summary.result()])
            yield Partial(so_far, done / len(self._summaries))

    def result(self) -> R:
        if self._cancelled.is_set():
            raise CancelledError
        return self._combine([summary.result() for summary in self._summaries])

    def cancel(self) -> None:
        self._cancelled.set()
        for summary in self._summaries:
            summary.cancel()


class _Once(Generic[T]):
    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute, self._lock = compute, Lock()
        self._kept: list[T] = []

    def __call__(self) -> T:
        with self._lock:
            if not self._kept:
                self._kept.append(self._compute())
            return self._kept[0]
