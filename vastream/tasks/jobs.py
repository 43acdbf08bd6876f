"""An import in the background, which any process can follow and cancel through the archive."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack
from datetime import datetime
from threading import Thread
from time import monotonic
from typing import Literal
from uuid import uuid4

from vastream.core.errors import InputError, VastreamError
from vastream.engines.cursor import Document
from vastream.engines.stream import MOMENT, Stream, now
from vastream.engines.versions import OnProgress

REPORT_SECONDS = 0.25

logger = logging.getLogger(__name__)


class Job(Document):
    id: str
    started: datetime
    # The version that is live when it is done.
    version: int | None = None
    state: Literal["running", "done", "failed", "cancelled", "interrupted"] = "running"
    fraction: float = 0.0
    error: str | None = None


def job(stream: Stream, id: str) -> Job:
    """A job as it stands now."""
    if stream.archive.document(f"job/{id}") is None:
        raise InputError(f'stream "{stream.name}" has no job "{id}".')
    found = stream.read(f"job/{id}", Job)
    if found.state == "running" and not stream.archive.held(f"job-{found.id}"):
        # Read again: it may have ended well between the two looks.
        found = stream.read(f"job/{id}", Job)
        return found.but(state="interrupted") if found.state == "running" else found
    return found


def jobs(stream: Stream) -> list[Job]:
    """Newest first."""
    found = sorted(stream.all("job", Job), key=lambda each: each.started, reverse=True)
    return [job(stream, each.id) if each.state == "running" else each for each in found]


def cancel(stream: Stream, id: str) -> None:
    """Ask a job to stop after the window in hand."""
    stream.archive.write(f"cancel/{job(stream, id).id}", "{}")


def start_job(stream: Stream, work: Callable[[OnProgress], int]) -> Job:
    """Run `work`, which gives a version's number, on a thread of this process."""
    started = Job(id=uuid4().hex[:12], started=now())
    key, reported = f"job/{started.id}", 0.0

    def report(fraction: float) -> None:
        nonlocal reported
        if stream.archive.document(f"cancel/{started.id}"):
            raise CancelledError
        if monotonic() - reported > REPORT_SECONDS:
            stream.write(key, started.but(fraction=fraction))
            reported = monotonic()

    def run(alive: ExitStack) -> None:
        with alive:
            try:
                ended = started.but(version=work(report), state="done", fraction=1.0)
            except CancelledError:
                ended = started.but(state="cancelled")
            except Exception as error:
                if not isinstance(error, VastreamError):
                    logger.exception("an import into stream %s failed", stream.name)
                ended = started.but(state="failed", error=str(error) or type(error).__name__)
            stream.write(key, ended)

    with ExitStack() as alive:
        alive.enter_context(stream.archive.lock(f"job-{started.id}", MOMENT, fence=False))
        stream.write(key, started)
        Thread(target=run, args=[alive.pop_all()], name=f"import-{started.id}", daemon=True).start()
    return started
