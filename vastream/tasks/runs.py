"""Launches, follows and decides the runs of workflows: on Airflow if it is configured, else in the queue."""

import logging
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import PurePosixPath
from threading import Event
from time import sleep

from vastream.core.config import deployment, login
from vastream.core.errors import InputError, Unreachable, VastreamError
from vastream.engines.stream import now
from vastream.tasks.labels import MAX_AUTHOR_CHARACTERS, signed
from vastream.tasks.reports import report as stored_report
from vastream.tasks.runners.airflow import AirflowRunner
from vastream.tasks.runners.queue import Queue
from vastream.tasks.runners.runs import BUSY, OPEN, Run, Runner, TaskRun
from vastream.tasks.streams import open_stream
from vastream.tasks.workflows.catalog import catalog, parameters, refuse_early, workflow
from vastream.tasks.workflows.forms import MAX_CHARACTERS
from vastream.tasks.workflows.inspecting import EVERY_SECONDS
from vastream.tasks.workflows.reporting import REPORT

__all__ = [
    "BUSY",
    "OPEN",
    "Run",
    "TaskRun",
    "cancel",
    "decide",
    "follow",
    "keep_schedule",
    "launch",
    "log",
    "report",
    "run",
    "runs",
    "whole_id",
]

_LOOK_SECONDS, _UNANSWERED_LOOKS = 1, 5

logger = logging.getLogger(__name__)


def launch(name: str, given: Mapping[str, object] | None = None, by: str | None = None) -> Run:
    """Start a run, or join an equal one that is under way. What is plainly wrong is refused at once."""
    params = parameters(found := workflow(name), given or {})
    refuse_early(found, params)
    return _runner().launch(found, params, (login() if by is None else by.strip())[:MAX_AUTHOR_CHARACTERS])


def runs(name: str | None = None, limit: int = 50) -> list[Run]:
    """Of one workflow or all, newest first. Only `run` is sure to give a run's tasks."""
    return _runner().runs(name, limit)


def run(id: str) -> Run:
    return _runner().run(id)


def whole_id(text: str) -> str:
    """An id may be typed without its workflow, if one of the latest runs alone has that ending."""
    found = [] if "/" in text else [each.id for each in runs() if each.id.endswith(f"/{text}")]
    return found[0] if len(found) == 1 else text


def follow(id: str, tell: Callable[[Run], object] = lambda _: None) -> Run:
    """Wait until a run has ended, or waits for a person. A busy Airflow may leave some looks unanswered."""
    unanswered = 0
    while True:
        try:
            found, unanswered = run(id), 0
        except Unreachable:
            if (unanswered := unanswered + 1) > _UNANSWERED_LOOKS:
                raise
            sleep(_LOOK_SECONDS)
            continue
        tell(found)
        if found.state not in BUSY:
            return found
        sleep(_LOOK_SECONDS if deployment().uses_airflow() else 0.1)


def log(id: str, task: str) -> str:
    return _runner().log(id, run(id).task(task))


def report(id: str) -> str:
    """As one HTML document."""
    if REPORT not in (found := run(id)).links:
        raise InputError(f"run {id} has written no report{' yet' * (found.state in BUSY)}.")
    address = PurePosixPath(found.links[REPORT])
    return stored_report(open_stream(address.parent.name), address.stem)


def cancel(id: str, by: str = "") -> None:
    _runner().cancel(id, by or login())


def decide(id: str, *, approve: bool, who: str, why: str = "") -> None:
    if len(why) > MAX_CHARACTERS:
        raise InputError(f"the reason is too long. Keep it to {MAX_CHARACTERS:,} characters.")
    _runner().decide(id, approve, signed("a decision", who), why.strip())


def keep_schedule(stop: Event) -> None:
    """Without Airflow, start the scheduled workflows that are due, each hour until stopped."""
    while not stop.wait(EVERY_SECONDS):
        try:
            start_due()
        except VastreamError as error:
            logger.error("cannot start the scheduled workflows: %s", error)


def start_due() -> list[Run]:
    queue, started = Queue(), []
    for each in () if deployment().uses_airflow() else catalog().workflows:
        if each.every_seconds:
            since = now() - timedelta(seconds=each.every_seconds - EVERY_SECONDS / 2)
            if not any(
                run.cause == "scheduled" and run.created > since for run in queue.runs(each.name, 100)
            ):
                started.append(queue.launch(each, {}, "", "scheduled"))
    return started


def _runner() -> Runner:
    where = deployment()
    return AirflowRunner(where.airflow) if where.uses_airflow() else Queue()
