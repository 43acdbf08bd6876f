"""A worker's last hour, from the sums that it notes every few seconds."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from vastream.core.records import TIME
from vastream.engines.meter import STAGES
from vastream.engines.worker import METRICS_SECONDS

HOUR = timedelta(hours=1)
_SUMS = ("records", "windows", *(f"{each}_seconds" for each in STAGES))


@dataclass(frozen=True)
class Pace:
    # Records a second, as `rate`, in the minute up to each `time`.
    rates: pl.DataFrame
    # The highest `lag` and `waiting` of each minute, at the `time` of its last note.
    backlog: pl.DataFrame
    # For each minute in which `windows` closed, the seconds that one took in each stage.
    stages: pl.DataFrame

    @classmethod
    def of(cls, metrics: pl.DataFrame, now: datetime) -> "Pace":
        """From `status.metrics`."""
        noted = {it: pl.col("value").filter(metric=it).max() for it in (*_SUMS, "seconds", "lag", "waiting")}
        notes = metrics.group_by("time").agg(**noted).sort("time")
        notes = notes.with_columns(pl.col(_SUMS).fill_null(0), pl.col("seconds").fill_null(METRICS_SECONDS))
        minute = pl.col("time").dt.truncate("1m")
        backlog = notes.group_by(minute.alias("minute")).agg(pl.max("time", "lag", "waiting")).drop("minute")
        # Records are taken in before their window closes, so that time counts towards the next to close.
        closing = pl.when(pl.col("windows") > 0).then(minute).backward_fill()
        each = {it: pl.sum(f"{it}_seconds") / pl.sum("windows") for it in STAGES}
        stages = notes.group_by(closing).agg(pl.sum("windows"), **each).drop_nulls("time")
        return cls(_rates(notes, now), backlog.sort("time"), stages.sort("time"))

    @property
    def rate(self) -> float:
        return float(self.rates["rate"][-1]) if self.rates.height else 0.0

    @property
    def window_seconds(self) -> dict[str, float]:
        """The mean of the hour, by stage. Empty if no window closed."""
        means = ((pl.col(it) * pl.col("windows")).sum() / pl.sum("windows") for it in STAGES)
        return self.stages.select(means).row(0, named=True) if self.stages.height else {}


def _rates(notes: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """Each note's records are spread over the seconds that it covers. An idle worker notes nothing."""
    if notes.is_empty():
        return pl.DataFrame(schema={"time": TIME, "rate": pl.Float64})
    ends, counts = notes["time"].to_physical().to_numpy() / 1e6, notes["records"].to_numpy()
    times = np.maximum.accumulate(np.column_stack([ends - notes["seconds"].to_numpy(), ends]).ravel())
    totals = np.column_stack([counts.cumsum() - counts, counts.cumsum()]).ravel()
    # While the next note is not yet due, the seconds since the last one are unknown, not empty.
    last = ends[-1] if now.timestamp() - ends[-1] < 2 * METRICS_SECONDS else now.timestamp()
    edges = np.unique(np.maximum(last - np.arange(0, HOUR.total_seconds(), 60), times[0]))
    rates = np.diff(np.interp(edges, times, totals)) / np.diff(edges)
    return pl.DataFrame({"time": pl.Series((edges[1:] * 1e6).astype(np.int64)).cast(TIME), "rate": rates})
