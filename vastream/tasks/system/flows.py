"""How each stream is doing. What cannot be read of one is left out, and the rest is told."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from vastream.core.config import deployment
from vastream.core.deployment import EMBEDDED
from vastream.core.errors import VastreamError
from vastream.engines.cursor import Cursor
from vastream.engines.meter import behind
from vastream.engines.stream import WORKER, Trouble, now
from vastream.tasks.status import metrics
from vastream.tasks.streams import open_stream
from vastream.tasks.system.pace import HOUR, Pace

T = TypeVar("T")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Flow:
    """None stands for what cannot be told."""

    name: str
    # live, at rest, imported, empty, no worker, stuck, or unreadable.
    state: str = "unreadable"
    error: str = ""
    pipeline: str = ""
    simulated: bool = False
    worker_alive: bool | None = None
    cursor: Cursor | None = None
    # Batches in the embedded log, or messages in Kafka.
    waiting: int | None = None
    # Seconds from its newest record to now. Only while records of the real world are coming.
    lag: float | None = None
    pace: Pace | None = None


def attempt(look: Callable[[], T], problems: list[str]) -> T | None:
    """None if it fails, and then `problems` says why."""
    try:
        return look()
    except (VastreamError, OSError) as error:
        problems.append(str(error))
    except Exception as error:
        # Not above this level, since it would be told again with each look.
        logger.debug("a figure failed", exc_info=True)
        problems.append(f"{type(error).__name__}: {(str(error).splitlines() or [''])[0][:200]}")
    return None


def flow(name: str, away: Mapping[str, str], disk: str = "") -> Flow:
    """`away` tells why each of some servers is not to be asked, and `disk` why the home cannot be written."""
    problems: list[str] = []
    return attempt(lambda: _flow(name, away, disk), problems) or Flow(name, error=problems[0])


def _flow(name: str, away: Mapping[str, str], disk: str) -> Flow:
    stream, time = open_stream(name), now()
    cursor, alive = stream.cursor(), stream.archive.held(WORKER)
    # Without room, its worker cannot even note its trouble.
    is_blocked = cursor.streaming and deployment().form("archive") == EMBEDDED
    trouble = (disk if is_blocked else "") or stream.read("trouble", Trouble).error
    problems = [trouble] if trouble else []

    def asking(role: str, look: Callable[[], T]) -> T | None:
        return None if deployment().form(role) in away else attempt(look, problems)

    waiting = asking("log", lambda: stream.log.waiting(cursor.position))
    pace = asking("series", lambda: Pace.of(metrics(stream, time - HOUR), time))
    is_coming = bool(waiting) or (cursor.streaming and cursor.rest is None)
    if trouble:
        state = "stuck"
    elif is_coming:
        state = "live" if alive else "no worker"
    else:
        state = "at rest" if cursor.streaming else "imported" if cursor.last else "empty"
    return Flow(
        name,
        state,
        next(iter(problems), ""),
        stream.pipeline.name,
        stream.simulated,
        alive,
        cursor,
        waiting,
        behind(cursor, time) if is_coming and cursor.last and not stream.simulated else None,
        pace,
    )
