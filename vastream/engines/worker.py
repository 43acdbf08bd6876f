"""The stream worker: log -> archive -> closed windows -> results."""

import logging
from contextlib import suppress
from datetime import datetime
from threading import Event
from time import monotonic

from vastream.core.errors import VastreamError
from vastream.core.settings import StreamSettings
from vastream.engines.cursor import Cursor
from vastream.engines.runs import advance, warm_hot
from vastream.engines.steps import Engine, open_engine
from vastream.engines.stream import MOMENT, Stream, Trouble, now
from vastream.stores.protocols import DUSK, Busy, Entry

POLL_SECONDS = 0.2
# With nothing new, this often it still looks whether the hot store was lost or a window has ended.
REVIEW_SECONDS = 5.0
MAX_RETRY_SECONDS = 60.0

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, stream: Stream, stop: Event, engine: Engine | None = None) -> None:
        self._stream, self._stop, self._engine = stream, stop, engine or open_engine()
        self._heard = monotonic()

    def run(self) -> None:
        """Work until stopped. While the stream has another worker, wait to take over from it."""
        while not self._stop.is_set():
            with suppress(Busy), self._stream.archive.lock("worker", MOMENT):
                self._work()
            self._stop.wait(1)

    def turn(self) -> bool:
        """Finish the closed windows, then take in one entry. Tells whether there may be more to do.

        Nothing is taken in while a closed window is unfinished. So a window holds exactly the records
        that were archived when it closed, however often the worker dies before finishing it.
        """
        stream = self._stream
        with stream.turn():
            version, cursor = stream.live(), stream.cursor()
            settings = stream.settings(version)
            for _ in advance(stream, version, self._engine, cursor.horizon(settings)):
                if self._stop.is_set():
                    return False
            if entry := stream.log.read(cursor.position):
                self._take_in(entry, cursor, stream.checkpoint(version).analysed)
                stream.log.trim(entry.position)
                return True
            stream.log.trim(cursor.position)
            warm_hot(stream, version)
            return self._come_to_rest(cursor, settings)

    def _take_in(self, entry: Entry, cursor: Cursor, analysed: datetime) -> None:
        cursor = cursor.counting(entry.batch, now()).arrived(entry.batch.records, analysed, self._limit())
        moved = cursor.but(position=entry.position).model_dump_json()
        self._stream.archive.append("cursor", [(entry.batch, moved)])
        if entry.batch.records.height:
            self._heard = monotonic()

    def _come_to_rest(self, cursor: Cursor, settings: StreamSettings) -> bool:
        """After the idle time, close the last windows if they have ended."""
        if not cursor.streaming or monotonic() - self._heard < settings.idle.total_seconds():
            return False
        rested = cursor.rested(self._stream.archive.records(cursor.head(), self._limit()), self._limit())
        if rested.rest == cursor.rest and rested.horizon(settings) == cursor.horizon(settings):
            return False
        self._stream.write("cursor", rested)
        return True

    def _limit(self) -> datetime:
        return DUSK if self._stream.simulated else now()

    def _work(self) -> None:
        self._heard, retry = monotonic(), 1.0
        while not self._stop.is_set():
            try:
                more = self.turn()
                self._report(None)
                retry = 1.0
                if not more:
                    idle = self._stream.settings().idle.total_seconds()
                    self._pause(min(REVIEW_SECONDS, idle / 2), wake_on_entry=True)
            except Exception as error:
                with suppress(VastreamError):
                    self._report(error)
                self._pause(retry, wake_on_entry=False)
                retry = min(2 * retry, MAX_RETRY_SECONDS)

    def _pause(self, seconds: float, *, wake_on_entry: bool) -> None:
        """Wait, but not past a promotion."""
        stream, deadline = self._stream, monotonic() + seconds
        try:
            version, position = stream.live(), stream.cursor().position
            while not self._stop.wait(POLL_SECONDS) and monotonic() < deadline:
                if stream.live() != version or (wake_on_entry and stream.log.read(position)):
                    return
        except VastreamError:
            self._stop.wait(deadline - monotonic())

    def _report(self, error: Exception | None) -> None:
        if error:
            message = str(error) or type(error).__name__
            logger.error("stream %s: %s", self._stream.name, message)
            self._stream.write("trouble", Trouble(error=message, time=now()))
        elif self._stream.read("trouble", Trouble).error:
            self._stream.write("trouble", Trouble())
