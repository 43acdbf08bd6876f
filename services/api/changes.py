"""What has happened since a mark. The mark is all that a listener needs, so it outlasts a restart."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from services.api.alerts import Alert
from services.api.paging import Instant, Token
from vastream.core.config import home
from vastream.stores.protocols import DAWN
from vastream.tasks import history
from vastream.tasks.alerts.episodes import ENDED, Episode, episodes, news
from vastream.tasks.moments import kept
from vastream.tasks.streams import list_streams, open_stream

# Of each stream, for a listener that has been away.
MISSED_WINDOWS = 1_000


class WindowUpdate(BaseModel):
    stream: str
    version: int
    start: datetime
    end: datetime


class AlertUpdate(BaseModel):
    change: Literal["fired", "acknowledged", "resolved"]
    alert: Alert


class Mark(Token):
    # The start of each stream's newest window.
    windows: dict[str, Instant]
    # The time and id of the last episode to which this happened.
    fired: tuple[Instant, str] = DAWN, ""
    acknowledged: tuple[Instant, str] = DAWN, ""
    # Only the id, since an episode ends in the time of its records, which has no order across rules.
    resolved: str = ""

    @classmethod
    def now(cls, stream: str) -> "Mark":
        mark = cls(windows=_newest_windows(stream))
        for _ in mark.alerts(stream):
            pass
        return mark

    def updates(self, stream: str, look: float) -> Iterator[tuple[str, BaseModel]]:
        """Of one stream or all, each with the name of its event. The mark moves on with each.

        All who give the same `look` share one round of the streams.
        """
        yield from (("window", each) for each in self.new_windows(stream, look))
        yield from (("alert", each) for each in self.alerts(stream))

    def new_windows(self, only: str, look: float) -> Iterator[WindowUpdate]:
        for name, newest in _shared_look(home(), only, look).items():
            if newest > (told := self.windows.get(name, DAWN)):
                version = (stream := open_stream(name)).live()
                for each in history.windows(stream, version, told, last=MISSED_WINDOWS):
                    if each.start > told:
                        self.windows[name] = each.start
                        yield WindowUpdate(stream=name, version=version, start=each.start, end=each.end)
            # It may have been deleted and made again, with earlier times. A shared look can also be stale.
            elif newest < told and _newest_windows(name).get(name, DAWN) < told:
                del self.windows[name]

    def alerts(self, stream: str) -> Iterator[AlertUpdate]:
        found, ended = _episodes(home(), news())
        for change in ("fired", "acknowledged"):
            happened = (((time, each.id), each) for each in found if (time := getattr(each, change)))
            for place, each in sorted(it for it in happened if it[0] > getattr(self, change)):
                setattr(self, change, place)
                yield from _told(change, each, stream)
        ids = [each.id for each in ended]
        for each in ended[ids.index(self.resolved) + 1 if self.resolved in ids else 0 :]:
            self.resolved = each.id
            yield from _told("resolved", each, stream)


def _told(change: str, episode: Episode, stream: str) -> Iterator[AlertUpdate]:
    if stream in ("", episode.stream):
        yield AlertUpdate.model_validate({"change": change, "alert": episode})


def _newest_windows(only: str) -> dict[str, datetime]:
    streams = (open_stream(name) for name in list_streams() if only in ("", name))
    return {it.name: window.start for it in streams for window in history.windows(it, it.live(), last=1)}


@kept
def _shared_look(_: Path, only: str, __: float) -> dict[str, datetime]:
    return _newest_windows(only)


@lru_cache(maxsize=1)
def _episodes(_: Path, changes: int) -> tuple[Sequence[Episode], Sequence[Episode]]:
    """All of them, and the ended ones in the order in which they ended."""
    while True:
        found = episodes(), ENDED.all()
        # Half of what was written meanwhile would move a mark past the other half.
        if changes == (changes := news()):
            return found
