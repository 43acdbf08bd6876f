"""Runs the query of each screen in the background, for as long as the screen asks after it."""

import logging
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from threading import Event, Lock, Thread
from time import monotonic

import polars as pl

from vastream.core.errors import InputError, VastreamError
from vastream.sql.online.step import Step
from vastream.tasks.sql.library import checked, remember
from vastream.tasks.sql.query import Query

MAX_RUNNING, MAX_SECONDS, MAX_ROWS = 4, 600, 100_000
# A browser may let a hidden tab ask only once a minute.
SILENCE_SECONDS: float = 90
KEPT_ANSWERS = 16
BUSY = ("running", "stopping")
# Of the steps before the last, only so much is kept.
TRAIL_STEPS, TRAIL_ROWS = 100, 500
_WATCH_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Job:
    def __init__(self, text: str, error: float | None, seconds: float | None, before: "Job | None") -> None:
        """It begins when the job `before` has ended, so that a screen never has two at work."""
        self.text, self.error, self.seconds = text, error, seconds
        self._run = Query(text, copying=self._copying).online(
            error=error, seconds=seconds, most_rows=MAX_ROWS
        )
        # The earlier ones have only their first rows. Replaced whole, so that readers need no lock.
        self.steps: tuple[Step, ...] = ()
        # Of a stream's table, while it is being copied.
        self.copied: float | None = None
        self.problem: VastreamError | None = None
        self.done, self._before, self._stopped = Event(), before, ""
        self.asked = self._started = monotonic()
        self._finished: float | None = None
        for work in (self._work, self._watch):
            Thread(target=work, name="sql", daemon=True).start()

    @property
    def state(self) -> str:
        """It is "running" or "stopping", and then why it ended.

        That is "exact", "error", "time", "failed", or who stopped it: "stopped", "abandoned", "overdue".
        """
        if not self.done.is_set():
            return "stopping" if self._stopped else "running"
        if self.problem:
            return "failed"
        return self._stopped if self._run.ended in ("cancelled", "") else self._run.ended

    @property
    def read(self) -> float:
        return self._run.read

    @property
    def elapsed(self) -> float:
        return (self._finished or monotonic()) - self._started

    def stop(self, why: str = "stopped") -> None:
        self._stopped = self._stopped or why
        self._run.cancel()

    def _copying(self, share: float) -> None:
        self.copied = share if share < 1 else None
        if self._stopped:
            raise CancelledError

    def _work(self) -> None:
        try:
            if self._before:
                self._before.done.wait()
                self._before = None
            for step in () if self._stopped else self._run:
                earlier = self.steps[:-1] if len(self.steps) < TRAIL_STEPS else self.steps[:-1:2]
                self.steps = (*earlier, *map(_first_rows, self.steps[-1:]), step)
        except VastreamError as error:
            self.problem = error.with_traceback(None)
        except Exception as error:
            logger.exception("a query failed")
            self.problem = VastreamError(f"it failed ({type(error).__name__}). The server's log has more.")
        finally:
            self._finished = monotonic()
            self.done.set()

    def _watch(self) -> None:
        while not self.done.wait(_WATCH_SECONDS):
            if monotonic() - self.asked > SILENCE_SECONDS:
                self.stop("abandoned")
            elif self.elapsed > MAX_SECONDS:
                self.stop("overdue")


def _first_rows(step: Step) -> Step:
    def first(frame: pl.DataFrame) -> pl.DataFrame:
        # A slice would keep all the rows in memory.
        return frame[list(range(TRAIL_ROWS))] if frame.height > TRAIL_ROWS else frame

    notes = first(step.notes.to_frame()).to_series()
    return replace(step, rows=first(step.rows), low=first(step.low), high=first(step.high), notes=notes)


_jobs: dict[str, Job] = {}
_lock = Lock()


def start(screen: str, text: str, error: float | None = None, seconds: float | None = None) -> Job:
    """In place of the screen's last."""
    text = checked(text)
    if error is not None and not 0 < error < 1:
        raise InputError("the error to stop at must be above 0% and below 100%.")
    if seconds is not None and not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"the time limit must be above 0 and at most {MAX_SECONDS} seconds.")
    with _lock:
        if sum(not each.done.is_set() for name, each in _jobs.items() if name != screen) >= MAX_RUNNING:
            raise VastreamError(f"{MAX_RUNNING} queries are running, which is the limit. Try again soon.")
        if before := _jobs.get(screen):
            before.stop()
        job = _jobs[screen] = Job(text, error, seconds, before)
        ended = sorted((it for it in _jobs if _jobs[it].done.is_set()), key=lambda it: -_jobs[it].asked)
        for name in ended[KEPT_ANSWERS:]:
            del _jobs[name]
    # The query runs all the same. Reading the history tells what is wrong with it.
    with suppress(VastreamError):
        remember(text)
    return job


def job_of(screen: str) -> Job | None:
    """Asking keeps it running."""
    if job := _jobs.get(screen):
        job.asked = monotonic()
    return job
