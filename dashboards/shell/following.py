"""The runs that pages follow. Every tab asks each second, so answers are kept for a moment."""

import zlib
from collections.abc import Callable, Hashable
from threading import RLock
from time import monotonic
from typing import Any, TypeVar

from vastream.core.config import deployment, home
from vastream.core.errors import VastreamError
from vastream.tasks import runs
from vastream.tasks.runs import BUSY, Run
from vastream.tasks.streams import Stream

T = TypeVar("T")

_QUEUE_SECONDS, _AIRFLOW_SECONDS, _LONG_SECONDS = 0.4, 2.0, 15.0
_NEWEST, _OF_A_WORKFLOW, _KEPT = 10, 40, 200

_answers: dict[Hashable, tuple[float, Any]] = {}
_asking = RLock()


def news() -> int:
    """Differs once one of the newest runs has moved on."""
    try:
        return zlib.crc32(ascii(_kept("news", lambda: runs.runs(limit=_NEWEST))).encode())
    except VastreamError:
        return 1


def recent(workflow: str | None = None) -> list[Run]:
    return _kept(("recent", workflow, news()), lambda: runs.runs(workflow, _OF_A_WORKFLOW), _LONG_SECONDS)


def whole(id: str) -> Run:
    """With its tasks."""
    return _kept(("run", id), lambda: runs.run(id))


def filled(run: Run) -> Run:
    """One of a list, with its tasks."""
    if run.state in BUSY:
        return whole(run.id)
    return (
        run
        if run.tasks
        else _kept(("ended", run.id, run.state), lambda: runs.run(run.id), _LONG_SECONDS * 10)
    )


def of_stream(stream: Stream) -> list[Run]:
    """Its latest refine and rollback runs, newest first. None while Airflow does not answer."""
    try:
        found = [*recent(f"{stream.pipeline.name}_refine"), *recent("rollback")]
        # A run that names no stream finds one with its first task.
        found = [each if each.stream or each.state not in runs.OPEN else filled(each) for each in found]
    except VastreamError:
        return []
    return sorted(
        (each for each in found if each.stream == stream.name), key=lambda each: each.created, reverse=True
    )


def forget() -> None:
    """After a page has changed something itself."""
    with _asking:
        _answers.clear()


def _kept(key: Hashable, ask: Callable[[], T], seconds: float | None = None) -> T:
    """A failure is kept too, so that a server that hangs holds up one beat and not each."""
    key, usual = (home(), key), _AIRFLOW_SECONDS if deployment().uses_airflow() else _QUEUE_SECONDS
    with _asking:
        if monotonic() > _answers.get(key, (-1.0, None))[0]:
            began = monotonic()
            try:
                answer: Any = ask()
            except VastreamError as error:
                answer, seconds = error, usual + 5 * (monotonic() - began)
            _answers.pop(key, None)
            _answers[key] = monotonic() + (seconds or usual), answer
            if len(_answers) > _KEPT:
                del _answers[next(iter(_answers))]
        answer = _answers[key][1]
    if isinstance(answer, VastreamError):
        raise answer.with_traceback(None)
    found: T = answer
    return found
