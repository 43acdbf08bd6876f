"""Runs a workflow in this process, by the queue's own rules."""

from secrets import token_hex

from vastream.core.workflow import answer
from vastream.engines.stream import now
from vastream.tasks.reports import report
from vastream.tasks.runners.course import Course
from vastream.tasks.runners.runs import Run
from vastream.tasks.streams import open_stream
from vastream.tasks.workflows.catalog import parameters, perform, workflow
from vastream.tasks.workflows.playbook import report_key


def drive(name, given=(), *, approve=False, cause="manual", twice=False):
    """With `twice`, each task is repeated, as by a retry, and must hand on the same."""
    found = workflow(name)
    run = Run(
        id=f"{name}/{token_hex(4)}",
        params=parameters(found, dict(given)),
        by="Bo",
        cause=cause,
        created=now(),
    )
    course = Course.begin(run, found)
    while ready := course.ready(heavy=True) + course.ready(heavy=False):
        outcome = perform(call := course.call(ready[0]))
        if twice:
            again = perform(call)
            assert (again.ids, again.items, again.start, again.question) == (
                outcome.ids,
                outcome.items,
                outcome.start,
                outcome.question,
            )
        course = course.ended(ready[0].name, "skipped" if outcome.skipped else "done", outcome)
        if approve and course.run.state == "waiting":
            course = course.ended("approve", "done", answer(True, "Ada", "It is better"))
    return course.run


def report_of(run):
    return report(open_stream(run.stream), report_key(run.id))
