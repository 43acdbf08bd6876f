"""Stores one feed's hauls: first its records, then the place that they reach."""

import logging
from datetime import datetime, timedelta

import polars as pl

from vastream.core.records import STATIONS, Batch
from vastream.engines.stream import Stream, now
from vastream.sources.feeds import Haul
from vastream.tasks.deleted import note_deleted
from vastream.tasks.feeds.gate import Gate
from vastream.tasks.feeds.listing import Progress, Subscription, progress_of

KEPT_SILENCES = 50
# While nothing else changes, its progress is written only this often.
_QUIET = timedelta(seconds=30)

logger = logging.getLogger(__name__)


class Tap:
    def __init__(self, subscription: Subscription, stream: Stream) -> None:
        self._subscription, self._stream = subscription, stream
        self._gate = Gate(stream, repeats=subscription.feed.repeats)
        self.progress = self._saved = progress_of(subscription)

    def take(self, haul: Haul) -> Batch:
        """Gives what was new in it."""
        if haul.stations is not None:
            _add_stations(self._stream, haul.stations)
        new = self._gate.let_in(haul.batch) if haul.batch else Batch(pl.DataFrame())
        note_deleted(self._stream.name, haul.deleted, haul.departed)
        before, time = self.progress, now()
        self.progress = before.but(
            place=dict(haul.place),
            records=before.records + new.records.height,
            rejected=before.rejected + new.rejected.height,
            heard=time if haul.batch or haul.connected else before.heard,
            warning=haul.warning,
        )
        if new.records.height:
            self.note(received=time, silences=_with_silence(before, time), error="", failures=0)
        else:
            self.note()
        return new

    def note(self, **changes: object) -> None:
        after, before = self.progress.but(**changes), self._saved
        self.progress = after
        is_stale = after.heard and (not before.heard or after.heard - before.heard > _QUIET)
        if is_stale or after.but(heard=None, due=None) != before.but(heard=None, due=None):
            self._stream.archive.write(self._subscription.key, after.model_dump_json())
            self._saved = after
        if after.error != before.error:
            level = logging.WARNING if after.error else logging.INFO
            about = {"feed": self._subscription.name}
            logger.log(
                level, "feed %s: %s", about["feed"], after.error or "it is going on again.", extra=about
            )
            self._stream.announce()


def _with_silence(progress: Progress, time: datetime) -> tuple[tuple[datetime, datetime], ...]:
    found = [*progress.silences, *([(progress.received, time)] if progress.received else [])]
    return tuple(sorted(sorted(found, key=lambda each: each[0] - each[1])[:KEPT_SILENCES]))


def _add_stations(stream: Stream, stations: pl.DataFrame) -> None:
    """To the live version's list. Those that it has stay as they are, with what the user knows of them."""
    with stream.turn():
        known = stream.given().get("stations", STATIONS.to_frame())
        if (new := stations.join(known, "station", "anti")).height:
            stream.update_version(stream.live(), given=stream.giving({"stations": pl.concat([known, new])}))
