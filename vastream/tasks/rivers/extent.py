"""How far readings reach in time, and how long a window of them fits in memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import cast

import polars as pl

from vastream.core.windows import window_start
from vastream.engines.spool import time_range
from vastream.rivers.habits import SERIES
from vastream.rivers.settings import TICK

# Analysis takes about a kilobyte for each reading of a window, or for each series at each of its ticks.
_WINDOW_CELLS = 300_000


@dataclass(frozen=True)
class Extent:
    span: timedelta
    longest_window: timedelta

    @classmethod
    def of(cls, frames: Iterable[pl.DataFrame]) -> "Extent | None":
        series, ticks, count = [], [], 0
        for frame in frames:
            series.append(frame.select(SERIES).hash_rows().unique())
            ticks.append(frame.select(time=window_start(TICK).unique()))
            count += frame.height
        if not count:
            return None
        times = pl.concat(ticks).unique()
        first, last = time_range(times)
        cells = max(pl.concat(series).n_unique(), count / times.height)
        # Where few ticks have readings, as with daily values, a window may span more of them.
        step = cast(timedelta, times["time"].sort().diff().quantile(0.1, "lower") or TICK)
        longest = min(step, timedelta(days=366)) * (_WINDOW_CELLS / cells)
        return cls(last - first, min(max(longest // TICK, 1) * TICK, timedelta(days=366)))
