"""How a worker gets at what is new in the log."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Protocol

from vastream.engines.meter import Meter
from vastream.engines.stream import Stream
from vastream.engines.tally import Tally


@dataclass(frozen=True)
class Arrival:
    tally: Tally
    # Where reading goes on after it.
    position: str
    # Archives its records together with the cursor's document, all or nothing.
    archive: Callable[[str], None]
    # As in a log's entry.
    caught_up: bool = False


class Intake(Protocol):
    def next(self, position: str) -> Arrival | None:
        """What follows a position, if any of it is at hand."""

    def ready(self, position: str) -> bool:
        """Whether `next` is worth asking."""

    def silent(self, position: str) -> bool:
        """Whether it is the log that has no more, when `next` has given nothing."""

    def close(self) -> None:
        """Drop whatever is under way. It may be used again."""


class DirectIntake:
    """Reads the log in this process."""

    def __init__(self, stream: Stream, meter: Meter) -> None:
        self._log, self._archive, self._meter = stream.log, stream.archive, meter

    def next(self, position: str) -> Arrival | None:
        began = monotonic()
        if (entry := self._log.read(position)) is None:
            return None
        self._meter.add("parsing_seconds", monotonic() - began)
        return Arrival(
            Tally.of(entry.batch, entry.lanes),
            entry.position,
            lambda cursor: self._archive.append("cursor", [(entry.batch, cursor)]),
            entry.caught_up,
        )

    def ready(self, position: str) -> bool:
        return self._log.waiting(position) > 0

    def silent(self, position: str) -> bool:
        return True

    def close(self) -> None:
        pass
