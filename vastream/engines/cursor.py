"""How far a stream has come: its place in the log, its counts, and which windows that closes."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from typing import Self

import polars as pl
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from vastream.core.errors import Damaged
from vastream.core.settings import StreamSettings
from vastream.core.windows import Window
from vastream.engines.tally import FEW, MAX_SOURCES, RECENT, Tally
from vastream.stores.protocols import DAWN, DUSK

# When a stream falls silent, records this far ahead of all the others are taken to be misdated.
FAR = timedelta(days=1)
# A lane is left out of the clock only after it has missed this many arrivals, however slowly they came.
_MISSED_ARRIVALS = 4
_KEPT_ERASURES = 16


class Document(BaseModel):
    """A small value that the archive keeps as JSON."""

    model_config = ConfigDict(frozen=True)

    @field_validator("*")
    @classmethod
    def _in_utc(cls, value: object) -> object:
        """Times leave in the standard UTC, not in pydantic's own class of zone."""
        return value.astimezone(UTC) if isinstance(value, datetime) else value

    @classmethod
    def parsed(cls, stored: str, stream: str) -> Self:
        try:
            return cls.model_validate_json(stored)
        except ValidationError:
            cause, cure = f"its {cls.__name__} is unreadable", "For the way to mend it, run: vastream doctor"
            raise Damaged(f'the archive of stream "{stream}"', cause, cure) from None

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Lane(Document):
    """A partition of the log. Each has its own clock, since one may be read far ahead of another."""

    # The times of its last records.
    recent: tuple[datetime, ...] = ()
    # How long it has had none while other lanes had, as a share of the idle time.
    quiet: float = 0.0

    def clock(self) -> datetime:
        return sorted(self.recent)[-FEW - 1] if len(self.recent) > FEW else DAWN

    def after(self, times: tuple[datetime, ...], waited: float) -> "Lane":
        if times:
            return Lane(recent=(*self.recent, *times)[-RECENT:])
        return self.but(quiet=min(self.quiet + min(waited, 1 / _MISSED_ARRIVALS), 1))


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
    lanes: tuple[Lane, ...] = ()
    # While the stream is at rest, the window that holds this time is closed, and all before it.
    rest: datetime | None = None
    # No window closes that ends after this: the wall clock, for records of the real world.
    limit: datetime = DUSK
    # Counts the imports that added to windows already analysed, and so outdated every checkpoint.
    epoch: int = 0
    # How many records have been erased, and some earlier such counts, each with the earliest time
    # of any record erased since. So a copy can tell how much of it is still right.
    erased: int = 0
    erasures: tuple[tuple[int, datetime], ...] = ()

    def horizon(self, settings: StreamSettings) -> datetime:
        """Windows that end by this time are closed."""
        time = self._clock() - settings.lateness
        if self.rest:
            time = max(time, Window.containing(self.rest, settings.window).end)
        return Window.containing(min(time, self.limit), settings.window).start

    def counting(self, tally: Tally, now: datetime) -> Self:
        """With some records added to the totals."""
        sources = dict(self.sources)
        for source, count in sorted(tally.sources.items()):
            if source in sources or len(sources) < MAX_SOURCES:
                sources[source] = sources.get(source, 0) + count
        times = [each for each in (self.first, self.last, *tally.extremes) if each]
        return self.but(
            records=self.records + tally.records,
            rejected=self.rejected + tally.rejected,
            active=now,
            sources=sources,
            first=min(times, default=None),
            last=max(times, default=None),
        )

    def arrived(
        self, tally: Tally, now: datetime, analysed: datetime, limit: datetime, idle: timedelta
    ) -> Self:
        """With records from the log counted and the clocks moved, when windows up to `analysed` are done."""
        waited = (now - (self.active or now)) / idle if tally.records else 0
        # When a silent stream resumes, any lane may be the first to be heard.
        lanes = [lane.but(quiet=0.0) for lane in self.lanes] if waited >= 1 else self.lanes
        return self.counting(tally, now).but(
            late=self.late + tally.before(analysed),
            lanes=tuple(
                (lane or Lane()).after(times, waited)
                for lane, times in zip_longest(lanes[: len(tally.recent)], tally.recent)
            ),
            rest=None if tally.records else self.rest,
            limit=limit,
            streaming=True,
        )

    def erasing(self, count: int, earliest: datetime) -> Self:
        """With so many records fewer."""
        marks = [*((at, min(time, earliest)) for at, time in self.erasures), (self.erased, earliest)]
        # A count that is left out takes the time of the one before it, which is no later.
        first = {time: at for at, time in reversed(marks)}
        marks = sorted((at, time) for time, at in first.items())
        kept = (marks[0], *marks[1:][-_KEPT_ERASURES:])
        return self.but(records=self.records - count, erased=self.erased + count, erasures=kept)

    def unerased_until(self, erased: int) -> datetime:
        """No record before this time has been erased since the count was `erased`."""
        known = [time for at, time in self.erasures if at <= erased]
        return known[-1] if known and erased < self.erased else DUSK

    def head(self) -> datetime:
        """The latest time that nothing has contradicted."""
        return max([DAWN, *(time for lane in self.lanes for time in (lane.clock(), *lane.recent[-1:]))])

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
        return min((lane.clock() for lane in self.lanes if lane.quiet < 1), default=DAWN)
