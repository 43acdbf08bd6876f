"""One process of the embedded queue's crew: it takes tasks, one at a time, until it has long had none."""

import os
import sys
import traceback
from concurrent.futures import CancelledError
from functools import partial
from threading import Event, Thread
from time import monotonic, sleep

from vastream.core.errors import VastreamError
from vastream.core.workflow import Outcome
from vastream.engines.stream import now
from vastream.tasks.runners.course import Course
from vastream.tasks.runners.hiring import Member
from vastream.tasks.runners.queue import Queue
from vastream.tasks.runners.runs import TaskRun
from vastream.tasks.workflows.catalog import PASSING, give_way, perform, workflow

IDLE_SECONDS, LOOK_SECONDS, REPORT_SECONDS = 60, 0.05, 0.25
DEAF_SECONDS = 10


def work(member: Member) -> None:
    if member.heavy:
        give_way()
    queue, rested = Queue(), monotonic()
    if not queue.has_hired(member):
        return
    while monotonic() - rested < IDLE_SECONDS and queue.employs(member):
        if taken := queue.take(member):
            _do(queue, *taken)
            rested = monotonic()
        else:
            sleep(LOOK_SECONDS)
            queue.tend()
    queue.leave(member)


def _do(queue: Queue, course: Course, task: TaskRun) -> None:
    id, reported = course.run.id, monotonic()

    def progress(fraction: float) -> None:
        nonlocal reported
        if monotonic() - reported > REPORT_SECONDS:
            reported = monotonic()
            if queue.change(id, lambda found: found.with_task(task.but(fraction=fraction))).cancelling:
                raise CancelledError

    ended = Event()
    if not course.run.switching:
        Thread(target=_end_if_deaf, args=(queue, id, ended), daemon=True).start()
    _write_to(queue, id, task)
    _say(f"{task.title}: try {task.tries}")
    try:
        outcome = perform(course.call(task), progress)
        if outcome.start is not None and (started := course.workflow.task(task.task).starts):
            _say(f"Started {queue.launch(workflow(started), outcome.start, '', 'asset').id}")
        move = partial(Course.ended, state="skipped" if outcome.skipped else "done", outcome=outcome)
    except CancelledError:
        move = partial(Course.ended, state="cancelled", outcome=(outcome := Outcome("Cancelled.")))
    except Exception as error:
        if not isinstance(error, VastreamError):
            traceback.print_exc()
        outcome = Outcome(
            str(error) if isinstance(error, VastreamError) else f"{type(error).__name__}: {error}"
        )
        move = (
            partial(Course.stumbled, why=outcome.said)
            if isinstance(error, PASSING)
            else partial(Course.ended, state="failed", outcome=outcome)
        )
    ended.set()
    _say(outcome.said)
    queue.change(id, lambda found: move(found, task.name))


def _end_if_deaf(queue: Queue, id: str, ended: Event) -> None:
    """A task hears of a cancel only between windows. One that is stuck in a step ends with its process."""
    while not ended.wait(1):
        if queue.cancelling(id) and not ended.wait(DEAF_SECONDS):
            _say("It did not stop when it was cancelled, so its process ends.")
            os._exit(1)


def _write_to(queue: Queue, id: str, task: TaskRun) -> None:
    """Whatever a pipeline or a library prints goes into the task's log."""
    (file := queue.log_file(id, task)).parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())


def _say(line: str) -> None:
    print(f"{now():%Y-%m-%d %H:%M:%S} {line}", flush=True)
