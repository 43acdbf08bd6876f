"""How far a stream has come: its place in the log, its counts, and which windows that closes."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Self

import polars as pl
from pydantic import BaseModel, ConfigDict, field_validator

from vastream.core.records import Batch
from vastream.core.settings import StreamSettings
from vastream.core.windows import Window
from vastream.engines.spool import time_range
from vastream.stores.protocols import DAWN, DUSK

# The stream's clock is the median time of this many last arrivals, so up to FEW cannot move it.
FEW = 5
RECENT = 2 * FEW + 1
# When a stream falls silent, records this far ahead of all the others are taken to be misdated.
FAR = timedelta(days=1)
MAX_SOURCES = 100


class Document(BaseModel):
    """A small value that the archive keeps as JSON."""

    model_config = ConfigDict(frozen=True)

    @field_validator("*")
    @classmethod
    def _in_utc(cls, value: object) -> object:
        """Times leave in the standard UTC, not in pydantic's own class of zone."""
        return value.astimezone(UTC) if isinstance(value, datetime) else value

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Cursor(Document):
    position: str = ""
    records: int = 0
    late: int = 0
    rejected: int = 0
    sources: dict[str, int] = {}
    first: datetime | None = None
    last: datetime | None = None
    # By the wall clock, when records last came, and whether they came through the log.
    active: datetime | None = None
    streaming: bool = False
    # The times of the last records to arrive.
    recent: tuple[datetime, ...] = ()
    # While the stream is at rest, the window that holds this time is closed, and all before it.
    rest: datetime | None = None
    # No window closes that ends after this: the wall clock, for records of the real world.
    limit: datetime = DUSK
    # Counts the imports that added to windows already analysed, and so outdated every checkpoint.
    epoch: int = 0

    def horizon(self, settings: StreamSettings) -> datetime:
        """Windows that end by this time are closed."""
        time = self._clock() - settings.lateness
        if self.rest:
            time = max(time, Window.containing(self.rest, settings.window).end)
        return Window.containing(min(time, self.limit), settings.window).start

    def counting(self, batch: Batch, now: datetime) -> Self:
        """With a batch added to the totals."""
        records = batch.records
        counted = self.but(rejected=self.rejected + batch.rejected.height, active=now)
        if records.is_empty():
            return counted
        first, last = time_range(records)
        sources = dict(self.sources)
        if "source" in records.columns:
            for source, count in records["source"].drop_nulls().value_counts().sort("source").iter_rows():
                if source in sources or len(sources) < MAX_SOURCES:
                    sources[str(source)] = sources.get(source, 0) + count
        return counted.but(
            records=self.records + records.height,
            sources=sources,
            first=min(first, self.first or first),
            last=max(last, self.last or last),
        )

    def arrived(self, records: pl.DataFrame, analysed: datetime, limit: datetime) -> Self:
        """With the clock moved by records from the log, when windows up to `analysed` are done."""
        return self.but(
            late=self.late + int((records["time"] < analysed).sum()),
            recent=(*self.recent, *records["time"].tail(RECENT))[-RECENT:],
            rest=None if records.height else self.rest,
            limit=limit,
            streaming=True,
        )

    def head(self) -> datetime:
        """The latest time that nothing has contradicted."""
        return max([self._clock(), *self.recent[-1:]])

    def rested(self, ahead: Iterable[pl.DataFrame], limit: datetime) -> Self:
        """At rest on the last of the records `ahead` of the head that follow it without a long gap."""
        rest = self.head()
        for records in ahead:
            times = records["time"]
            gaps = (times - times.shift(fill_value=rest) > FAR).arg_true()
            near = times.head(gaps[0]) if len(gaps) else times
            rest = near[-1] if len(near) else rest
            if len(gaps):
                break
        return self.but(rest=rest, limit=limit)

    def _clock(self) -> datetime:
        return sorted(self.recent)[-FEW - 1] if len(self.recent) > FEW else DAWN
