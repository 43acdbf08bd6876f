"""All figures of the system at one moment. However many pages and scrapes ask, they are gathered once."""

import shutil
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from math import inf
from threading import Lock, Thread
from time import monotonic
from typing import TypeVar

import psutil

from vastream.core.config import deployment, home
from vastream.core.disk import nearest
from vastream.engines.stream import now
from vastream.stores.catalog import stream_names
from vastream.tasks import health, runs
from vastream.tasks.alerts import episodes
from vastream.tasks.feeds.listing import Standing, standings
from vastream.tasks.system.ailments import disk_trouble
from vastream.tasks.system.flows import Flow, attempt, flow
from vastream.tasks.system.sizes import Size, sizes

T = TypeVar("T")

FRESH_SECONDS, SLOW_SECONDS = 3.0, 15.0
# Well within the 10 s that Prometheus gives a scrape.
PATIENCE_SECONDS = 4.0
COUNTED_RUNS = 200


@dataclass(frozen=True)
class Machine:
    """The disk of the home, and this process."""

    disk_free: int
    disk_total: int
    memory: int
    threads: int
    files: int
    cpu_seconds: float
    started: float


@dataclass(frozen=True)
class Alerting:
    open: int
    undelivered: int


@dataclass(frozen=True)
class Figures:
    """A part that cannot be read is empty or None, and has its reason in `problems`."""

    time: datetime
    flows: list[Flow]
    feeds: list[Standing]
    servers: list[health.Finding]
    sizes: list[Size]
    # How many are queued, running, and waiting for a person.
    runs: dict[str, int] | None
    alerts: Alerting | None
    machine: Machine | None
    # By part, each of which is here: empty if all is well.
    problems: dict[str, str]


def figures() -> Figures:
    """At most a few seconds old, unless a server hangs: then they are the last that could be gathered."""
    with _asking:
        latest = _latest(home(), deployment())
        coming = latest.coming()
    with suppress(TimeoutError):
        return coming.result(max(latest.began + PATIENCE_SECONDS - monotonic(), 0))
    return latest.figures or coming.result()


def gather() -> Figures:
    problems = {"disk": disk_trouble()}

    def part(name: str, look: Callable[[], T], server: str = "") -> T | None:
        failed = [away[server]] if server in away else []
        found = None if failed else attempt(look, failed)
        problems[name] = next(iter(failed), "")
        return found

    away: dict[str, str] = {}
    servers = part("servers", health.servers) or []
    away |= {each.check: each.detail for each in servers if each.state != "ok"}
    archive, slowly = deployment().form("archive"), (home(), deployment(), monotonic() // SLOW_SECONDS)
    return Figures(
        now(),
        [flow(name, away, problems["disk"]) for name in part("streams", stream_names, archive) or ()],
        part("feeds", standings, archive) or [],
        servers,
        part("sizes", lambda: _sizes(slowly)) or [],
        part("runs", lambda: _runs(slowly, ascii(runs.runs(limit=1))), "airflow"),
        part("alerts", _alerting),
        part("machine", _machine),
        problems,
    )


class _Latest:
    def __init__(self) -> None:
        self.figures: Figures | None = None
        self.began, self._ended = -inf, -inf
        self._coming: Future[Figures] | None = None

    def coming(self) -> Future[Figures]:
        if not self._coming or (self._coming.done() and monotonic() - self._ended >= FRESH_SECONDS):
            self._coming, self.began = Future(), monotonic()
            Thread(target=self._gather, args=[self._coming], name="figures", daemon=True).start()
        return self._coming

    def _gather(self, coming: Future[Figures]) -> None:
        try:
            self.figures, self._ended = gather(), monotonic()
            coming.set_result(self.figures)
        except Exception as error:
            coming.set_exception(error)


_asking = Lock()


@lru_cache(maxsize=1)
def _latest(*_: object) -> _Latest:
    return _Latest()


@lru_cache(maxsize=1)
def _sizes(_: object) -> list[Size]:
    return sizes()


@lru_cache(maxsize=1)
def _runs(*_: object) -> dict[str, int]:
    states = Counter[str](each.state for each in runs.runs(limit=COUNTED_RUNS))
    return {each: states[each] for each in runs.OPEN}


def _alerting() -> Alerting:
    return Alerting(episodes.OPEN.count(), episodes.undelivered())


def _machine() -> Machine:
    disk = shutil.disk_usage(nearest(home()))
    with (process := psutil.Process()).oneshot():
        return Machine(
            disk.free,
            disk.total,
            process.memory_info().rss,
            process.num_threads(),
            process.num_handles() if psutil.WINDOWS else process.num_fds(),
            sum(process.cpu_times()[:2]),
            process.create_time(),
        )
