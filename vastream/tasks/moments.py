"""Where a page stands: one window of one version of a stream. What is read is kept for the next click."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import wraps
from threading import RLock
from typing import Any, ParamSpec, TypeVar, cast

import polars as pl
import polars.selectors as cs
from cachetools.func import ttl_cache

from vastream.core.pipeline import Tables
from vastream.core.records import TIME
from vastream.core.windows import Window
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.history import portions, results
from vastream.tasks.streams import Stream, open_stream

P = ParamSpec("P")
R = TypeVar("R")

_TOTALLED = 500
# A live page never comes back to the windows that it has left behind.
KEPT_SECONDS = 90


def kept(read: Callable[P, R]) -> Callable[P, R]:
    """Keep the last few answers a while. Panels ask at the same time, so one reads while the others wait."""
    cached: Callable[..., R] = ttl_cache(32, KEPT_SECONDS)(read)
    lock = RLock()

    @wraps(read)
    def answer(*args: P.args, **kwargs: P.kwargs) -> R:
        with lock:
            return cached(*args, **kwargs)

    return answer


@dataclass(frozen=True)
class Moment:
    stream: Stream = field(compare=False)
    settings: Any = field(compare=False)
    # The stream's `Status.edition`. Equal moments have equal results.
    edition: str
    version: int
    window: Window

    @property
    def given(self) -> Tables:
        return _given(self.stream.name, self.edition, self.version)

    def at(self, time: datetime) -> "Moment":
        return replace(self, window=Window.containing(time, self.settings.window))

    def since(self, windows: int) -> datetime:
        """The start of a period of this many windows that ends with this one."""
        start: datetime = self.window.end - min(self.settings.window * windows, self.window.end - DAWN)
        return start

    def table(self, name: str, windows: int = 1, **where: Sequence[object]) -> pl.DataFrame:
        """A result table over the period that ends here, with the wanted values of some columns."""
        return _table(self, name, windows, tuple((column, tuple(each)) for column, each in where.items()))


def moment_at(stream: str, edition: str, version: int, time: datetime) -> Moment:
    opened, settings = _opened(stream, edition, version)
    return Moment(opened, settings, edition, version, Window.containing(time, settings.window))


@kept
def timeline(
    stream: str, revision: str, version: int, activity: tuple[str, str] | None, breadth: str | None
) -> pl.DataFrame:
    """Each window's `start`, `activity` and `breadth`, from a table of one row a window, at a revision.

    Without such a table and column, the newest windows' activity is the first table's first total.
    """
    opened = open_stream(stream)
    if activity:
        found = results(opened, version, activity[0])
        return found.select(start="window_start", activity=activity[1], breadth=breadth or 1)
    starts = pl.DataFrame({"start": opened.archive.windows(version, DAWN, DUSK, None)}, {"start": TIME})
    since = starts["start"].tail(_TOTALLED).first() or DAWN
    found = totals(opened, version, next(iter(opened.pipeline.results)), cast(datetime, since), DUSK)
    first = found[:, min(found.width - 1, 2)] if found.height else pl.Series([], dtype=pl.Float64)
    known = pl.col("start").replace_strict(
        found.get_column("window_start", default=starts["start"].clear()), first.abs(), default=0
    )
    return starts.with_columns(activity=known.cast(pl.Float64).fill_nan(0).fill_null(0), breadth=1)


def totals(stream: Stream, version: int, name: str, start: datetime, end: datetime) -> pl.DataFrame:
    """For each window with rows in a table: how many, each count's sum, and each other number's mean."""
    numbers = [cs.integer().sum(), cs.boolean().sum(), cs.float().mean()]
    found = [
        each.group_by("window_start", maintain_order=True).agg(pl.len().alias("(rows)"), *numbers)
        for each in portions(stream, version, name, start, end)
    ]
    return pl.concat(found) if found else pl.DataFrame(schema={"window_start": TIME, "(rows)": pl.UInt32})


def locate(timeline: pl.DataFrame, time: datetime | None, *, arriving: bool) -> int:
    """The row of the last window that starts by `time`.

    Without a time it is the newest, or, on a stream at rest, the newest in which something happened
    while the stream still had over half of its breadth.
    """
    if time:
        return max(int((timeline["start"] <= time).sum()) - 1, 0)
    broad = 2 * pl.col("breadth") > pl.max("breadth")
    active = timeline.select(pl.arg_where(broad & (pl.col("activity") > 0))).to_series()
    return timeline.height - 1 if arriving or active.is_empty() else int(active[-1])


@kept
def _opened(stream: str, edition: str, version: int) -> tuple[Stream, Any]:
    opened = open_stream(stream)
    return opened, opened.settings(version)


@kept
def _given(stream: str, edition: str, version: int) -> Tables:
    return open_stream(stream).given(version)


@kept
def _table(
    moment: Moment, name: str, windows: int, where: tuple[tuple[str, tuple[object, ...]], ...]
) -> pl.DataFrame:
    return results(moment.stream, moment.version, name, moment.since(windows), moment.window.end, dict(where))
