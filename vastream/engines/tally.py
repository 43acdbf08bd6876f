"""What a stream's cursor needs to know of some records. It is small, so executors can send it instead."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, zip_longest

import polars as pl

from vastream.core.records import Batch
from vastream.engines.spool import time_range

# A lane's clock is the median time of this many last arrivals, so up to FEW cannot move it.
FEW = 5
RECENT = 2 * FEW + 1
MAX_SOURCES = 100


@dataclass(frozen=True)
class Tally:
    records: int = 0
    rejected: int = 0
    # The earliest and the latest time, unless there is no record.
    extremes: tuple[datetime, ...] = ()
    sources: Counter[str] = field(default_factory=Counter)
    # For each lane of the log, the times of its last records.
    recent: tuple[tuple[datetime, ...], ...] = ()
    # How many records each second since the epoch has. Windows are whole seconds, so this tells the late.
    seconds: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, batch: Batch, lanes: Sequence[int] = ()) -> "Tally":
        """`lanes` is as in a log's entry. Without it, only the totals are taken."""
        records, times = batch.records, batch.records["time"]
        sources = (
            records["source"].drop_nulls().cast(pl.String)
            if "source" in records.schema
            else pl.Series("source")
        )
        return cls(
            records.height,
            batch.rejected.height,
            time_range(records) if records.height else (),
            Counter(dict(sources.value_counts().sort("source").head(2 * MAX_SOURCES).iter_rows())),
            tuple(
                tuple(times[end - count : end].tail(RECENT))
                for count, end in zip(lanes, accumulate(lanes), strict=True)
            ),
            Counter(dict(times.dt.epoch("s").value_counts().iter_rows() if lanes else ())),
        )

    def then(self, later: "Tally") -> "Tally":
        times = (*self.extremes, *later.extremes)
        lanes = zip_longest(self.recent, later.recent, fillvalue=())
        return Tally(
            self.records + later.records,
            self.rejected + later.rejected,
            (min(times), max(times)) if times else (),
            self.sources + later.sources,
            tuple((*before, *after)[-RECENT:] for before, after in lanes),
            self.seconds + later.seconds,
        )

    def before(self, time: datetime) -> int:
        limit = time.timestamp()
        return sum(count for second, count in self.seconds.items() if second < limit)
