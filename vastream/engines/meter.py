"""A worker's own figures: where its time goes, and how far behind it is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from threading import Lock
from time import monotonic
from typing import TypeVar

import polars as pl

from vastream.core.records import TIME
from vastream.engines.cursor import Cursor
from vastream.stores.protocols import DAWN

T = TypeVar("T")

# They are kept in the series store, under a version that no settings have.
METRICS_VERSION = 0
METRICS = pl.Schema({"metric": pl.String(), "value": pl.Float64(), "window_start": TIME})
STAGES = ("parsing", "archiving", "analysing", "storing")


def behind(cursor: Cursor, time: datetime) -> float:
    """How many seconds the newest record that has been taken in lies before a time."""
    newest = cursor.head() if cursor.head() > DAWN else cursor.last or time
    return max((time - newest).total_seconds(), 0.0)


class Meter:
    """Sums that any thread may add to."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._lock = Lock()

    def add(self, metric: str, amount: float) -> None:
        with self._lock:
            self._sums[metric] += amount

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began = monotonic()
        yield
        self.add(f"{stage}_seconds", monotonic() - began)

    def timed(self, stage: str, items: Iterable[T]) -> Iterator[T]:
        """Counts the time that each item takes to come."""
        began = monotonic()
        for item in items:
            self.add(f"{stage}_seconds", monotonic() - began)
            yield item
            began = monotonic()

    def take(self) -> dict[str, float]:
        """The sums since the last time."""
        with self._lock:
            sums, self._sums = self._sums, defaultdict(float)
        return dict(sums)
