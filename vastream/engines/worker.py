"""The stream worker: log -> archive -> closed windows -> results."""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from math import inf
from threading import Event
from time import monotonic

import polars as pl

from vastream.core.config import deployment
from vastream.core.errors import Unreachable, VastreamError
from vastream.core.settings import StreamSettings
from vastream.core.wording import stamp
from vastream.engines.ageing import age
from vastream.engines.cursor import Cursor
from vastream.engines.intake import Arrival
from vastream.engines.meter import METRICS, METRICS_VERSION, Meter, behind
from vastream.engines.runs import advance, warm_hot
from vastream.engines.steps import Engine, open_engine
from vastream.engines.stream import MOMENT, WORKER, Stream, Trouble, now
from vastream.stores.protocols import DUSK, Busy

POLL_SECONDS = 0.2
# After it has caught up with a steady feed, so that it does not archive a few records at a time.
LINGER_SECONDS = 0.5
# With nothing new, this often it still looks whether the hot store was lost or a window has ended.
REVIEW_SECONDS = 5.0
MAX_RETRY_SECONDS = 60.0
CATCH_UP_SECONDS = 1_800.0
METRICS_SECONDS, AGEING_SECONDS = 10.0, 3_600.0

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, stream: Stream, stop: Event, engine: Engine | None = None) -> None:
        self._stream, self._stop, self._engine = stream, stop, engine or open_engine()
        self._meter = Meter()
        self._intake = self._engine.intake(stream, self._meter)
        self._heard = self._metered = monotonic()
        self._aged = -inf
        self._may_linger = False
        self._told: str | None = None

    def run(self) -> None:
        """Work until stopped. While the stream has another worker, wait to take over from it."""
        while not self._stop.is_set():
            try:
                with self._stream.archive.lock(WORKER, MOMENT, fence=False) as mine, closing(self._intake):
                    self._work(mine)
            except Busy:
                pass
            except VastreamError as error:
                self._tell(str(error))
            self._stop.wait(1)

    def catch_up(self, beat: Callable[[], object]) -> bool:
        """Take in all that waits and close what has ended, as a batch job. False if a worker has it."""
        with suppress(Busy), self._stream.archive.lock(WORKER, MOMENT, fence=False), closing(self._intake):
            # The feed may never rest, and an intake may take a while to start.
            deadline = monotonic() + CATCH_UP_SECONDS
            while monotonic() < deadline:
                beat()
                if self.turn():
                    continue
                if self._stream.log.waiting(self._stream.cursor().position):
                    self._stop.wait(POLL_SECONDS)
                elif self._heard == -inf:
                    break
                else:
                    self._heard = -inf
            return True
        return False

    def turn(self) -> bool:
        """Finish the closed windows, then take in one arrival. Tells whether there may be more to do.

        Nothing is taken in while a closed window is unfinished. So a window holds exactly the records
        that were archived when it closed, however often the worker dies before finishing it.
        """
        stream = self._stream
        with stream.turn():
            version, cursor, analysed = stream.live(), stream.cursor(), False
            settings = stream.settings(version)
            for done in advance(stream, [version], self._engine, cursor.horizon(settings), meter=self._meter):
                analysed, start = True, stamp(done.start)
                self._log(logging.INFO, f"analysed the window from {start}", window=start, version=version)
                if self._stop.is_set():
                    return False
            if arrival := self._intake.next(cursor.position):
                self._take_in(arrival, cursor, stream.checkpoint(version).analysed, settings)
            stream.log.trim((arrival or cursor).position)
            if not arrival or (analysed and arrival.caught_up):
                warm_hot(stream, version)
            return bool(arrival) or self._come_to_rest(cursor, settings)

    def _take_in(
        self, arrival: Arrival, cursor: Cursor, analysed: datetime, settings: StreamSettings
    ) -> None:
        moved = cursor.arrived(arrival.tally, now(), analysed, self._limit(), settings.idle)
        with self._meter.timing("archiving"):
            arrival.archive(moved.but(position=arrival.position).model_dump_json())
        self._stream.announce()
        self._meter.add("records", arrival.tally.records)
        self._may_linger = arrival.caught_up and moved.horizon(settings) == cursor.horizon(settings)
        if arrival.tally.records:
            self._heard = monotonic()

    def _come_to_rest(self, cursor: Cursor, settings: StreamSettings) -> bool:
        """After the idle time, close the last windows if they have ended."""
        if not cursor.streaming or monotonic() - self._heard < settings.idle.total_seconds():
            return False
        rested = cursor.rested(self._stream.archive.records(cursor.head(), self._limit()), self._limit())
        if rested.rest == cursor.rest and rested.horizon(settings) == cursor.horizon(settings):
            return False
        if not self._intake.silent(cursor.position):
            return False
        self._stream.write("cursor", rested)
        return True

    def _limit(self) -> datetime:
        return DUSK if self._stream.simulated else now()

    def _work(self, mine: Callable[[], bool]) -> None:
        self._heard, retry = monotonic(), 1.0
        while not self._stop.is_set() and mine():
            try:
                self._may_linger = False
                more = self.turn()
                # An intake that is only starting again has shown nothing yet.
                if more or not (self._told and self._stream.log.waiting(self._stream.cursor().position)):
                    self._report(None)
                    retry = 1.0
                self._keep_house()
                if not more:
                    idle = self._stream.settings().idle.total_seconds()
                    self._pause(min(REVIEW_SECONDS, idle / 2), wake_on_entry=True)
                elif self._may_linger:
                    self._stop.wait(LINGER_SECONDS)
            except Exception as error:
                self._intake.close()
                with suppress(VastreamError):
                    self._report(error)
                self._pause(retry, wake_on_entry=False)
                retry = min(
                    2 * retry, REVIEW_SECONDS if isinstance(error, Unreachable) else MAX_RETRY_SECONDS
                )
                # While a server is away, the feed's silence says nothing.
                self._heard = monotonic()

    def _pause(self, seconds: float, *, wake_on_entry: bool) -> None:
        """Wait, but not past a promotion."""
        stream, deadline = self._stream, monotonic() + seconds
        try:
            version, position = stream.live(), stream.cursor().position
            while not self._stop.wait(POLL_SECONDS) and monotonic() < deadline:
                if stream.live() != version or (wake_on_entry and self._intake.ready(position)):
                    return
        except VastreamError:
            if wake_on_entry:
                raise
            self._stop.wait(deadline - monotonic())

    def _keep_house(self) -> None:
        """The stream itself needs none of this, so a failure here does not stop it."""
        stream = self._stream
        try:
            if (seconds := monotonic() - self._metered) > METRICS_SECONDS:
                self._metered, sums = monotonic(), self._meter.take()
                if sums:
                    cursor, time = stream.cursor(), now()
                    sums |= {"seconds": seconds, "waiting": stream.log.waiting(cursor.position)}
                    if sums.get("records") and not stream.simulated:
                        sums["lag"] = behind(cursor, time)
                    rows = pl.DataFrame([(*each, time) for each in sums.items()], METRICS, orient="row")
                    stream.series.put(METRICS_VERSION, time, {"metrics": rows})
            if monotonic() - self._aged > AGEING_SECONDS:
                self._aged = monotonic()
                age(stream, deployment().retention)
        except VastreamError as error:
            self._log(logging.WARNING, str(error))

    def _report(self, error: Exception | None) -> None:
        message = (str(error) or type(error).__name__) if error else None
        self._tell(message)
        if message:
            self._stream.write("trouble", Trouble(error=message, time=now()))
        elif self._stream.read("trouble", Trouble).error:
            self._stream.write("trouble", Trouble())

    def _tell(self, message: str | None) -> None:
        """Each trouble once, however long it lasts."""
        if message != self._told:
            self._log(logging.ERROR if message else logging.WARNING, message or "it is going on again.")
        self._told = message

    def _log(self, level: int, message: str, **extra: object) -> None:
        name = self._stream.name
        logger.log(level, "stream %s: %s", name, message, extra={"stream": name, **extra})
