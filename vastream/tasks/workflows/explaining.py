"""The explain workflow of a pipeline: a report on one subject, such as an event, in one window."""

from functools import partial
from typing import Any

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.windows import Window
from vastream.core.wording import between
from vastream.core.workflow import Field, Outcome, Task, Workflow
from vastream.tasks.history import windows
from vastream.tasks.moments import moment_at
from vastream.tasks.status import status
from vastream.tasks.workflows import plain
from vastream.tasks.workflows.forms import STREAM
from vastream.tasks.workflows.playbook import Context, Playbook, chosen_stream, settled
from vastream.tasks.workflows.reporting import about, finish_report, section_tasks


def explain_workflow(pipeline: Pipeline[Any], playbook: Playbook) -> Workflow:
    sections = section_tasks(playbook.explain or plain.EXPLAIN, "find")
    subject = playbook.subject.field.key if playbook.subject else "window"
    tasks = [
        Task("find", f"Find the {subject}", about(_find), work=partial(_find, playbook)),
        *sections,
        Task(
            "report",
            "Write the report",
            about(_explained),
            tuple(each.name for each in sections),
            work=partial(_explained, subject),
        ),
    ]
    at = Field("at", "At", "A time in the window to explain. Empty: the newest.", "time")
    return Workflow(
        f"{pipeline.name}_explain",
        f"Explain {pipeline.name}",
        f"Why this result? Writes a report on one {subject}. It also follows each inspect run.",
        (STREAM, *([playbook.subject.field] if playbook.subject else []), at),
        tuple(tasks),
        pipeline.name,
    )


def _find(playbook: Playbook, context: Context) -> Outcome:
    """Settles what is to be explained, and in which window."""
    stream, at = chosen_stream(context.params, context.workflow.pipeline), context.params.get("at")
    version = stream.live()
    until = Window.containing(at, stream.settings(version).window).end if at else None
    if not (found := windows(stream, version, end=until, last=1)):
        raise InputError(f'stream "{stream.name}" has no analysed window{" by that time" * bool(at)}.')
    moment, subject = moment_at(stream.name, status(stream).edition, version, found[0].start), ""
    if playbook.subject:
        asked = context.params.get(playbook.subject.field.key, "")
        try:
            subject, start = playbook.subject.find(moment, asked)
        except InputError as error:
            if context.call.cause != "asset":
                raise
            return Outcome(str(error), {"stream": stream.name}, skipped=True)
        moment = moment.at(start)
    ids = settled(stream, version, moment.window.start, moment.window.end) | {"subject": subject}
    return Outcome(
        ", ".join(filter(None, (subject, between(moment.window.start, moment.window.end)))) + ".", ids
    )


def _explained(subject: str, context: Context) -> Outcome:
    """Makes the report whole."""
    found = context.call.ids["subject"]
    address = context.address(phase="explain", at=context.start.isoformat(), **{subject: found})
    return Outcome("The report is ready.", links=finish_report(context, address, {subject.title(): found}))
