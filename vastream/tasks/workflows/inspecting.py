"""The inspect and explain workflows of a pipeline."""

from datetime import datetime
from functools import partial
from threading import Event
from time import monotonic, sleep
from typing import Any

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.windows import Window
from vastream.core.wording import between, counted
from vastream.core.workflow import Field, Outcome, Task, Values, Workflow
from vastream.engines.cursor import Document
from vastream.engines.worker import CATCH_UP_SECONDS, Worker
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.history import require_records, windows, windows_touching
from vastream.tasks.ingest import fetch
from vastream.tasks.moments import moment_at
from vastream.tasks.streams import Stream, create_stream, list_streams, open_stream, status
from vastream.tasks.workflows import plain
from vastream.tasks.workflows.forms import STREAM, range_fields
from vastream.tasks.workflows.playbook import Context, Playbook
from vastream.tasks.workflows.reporting import about, finish_report, section_tasks

EVERY_SECONDS = 3_600
USUAL_WINDOWS, MAX_WINDOWS = 48, 2_000
# For a stream's own worker to take in what the source gave.
_WORKER_SECONDS = 120


class Inspected(Document):
    """How far the scheduled runs have come."""

    until: datetime = DAWN


def inspect_workflow(pipeline: Pipeline[Any], playbook: Playbook) -> Workflow:
    name, watch = pipeline.name, playbook.watch
    sections = section_tasks(playbook.inspect or plain.INSPECT, "analyse")
    tasks = [
        Task("analyse", "Analyse the range", about(_analyse), work=partial(_analyse, pipeline)),
        *sections,
        Task(
            "report",
            "Write the report",
            about(_report),
            _names(sections),
            starts=f"{name}_explain",
            work=_report,
        ),
    ]
    if watch:
        tasks.append(
            Task(
                watch.name,
                watch.title,
                about(watch.look),
                ("analyse",),
                starts=f"{name}_refine",
                work=watch.look,
            )
        )
    ends = range_fields(f"the last {USUAL_WINDOWS} windows of the range", "the newest window")
    return Workflow(
        f"{name}_inspect",
        f"Inspect {name}",
        "What is happening? Analyses a range and writes a report. Each hour, it takes what is new.",
        (STREAM, *ends, *playbook.inspect_fields),
        tuple(tasks),
        name,
        EVERY_SECONDS,
    )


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
            _names(sections),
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


def chosen_stream(params: Values, pipeline: str | None) -> Stream:
    if not (name := params.get("stream") or next(iter(list_streams(pipeline, awaiting=True)), None)):
        raise InputError(
            f"there is no {pipeline + ' ' if pipeline else ''}stream yet. Add data, or start the demo."
        )
    return open_stream(name, pipeline)


def settled(stream: Stream, version: int, start: datetime, end: datetime) -> Values:
    """The ids that `Context` reads."""
    return {"stream": stream.name, "version": version, "start": start.isoformat(), "end": end.isoformat()}


def _analyse(pipeline: Pipeline[Any], context: Context) -> Outcome:
    """Takes in what the source and the log have, analyses the windows that close, and settles the range."""
    params, unasked = context.params, context.call.cause == "scheduled"
    if pipeline.source and not (params.get("stream") or list_streams(pipeline.name, awaiting=True)):
        create_stream(pipeline.name, pipeline.name)
    if unasked and not list_streams(pipeline.name, awaiting=True):
        return Outcome("There is no stream yet.", skipped=True)
    stream = chosen_stream(params, pipeline.name)
    remarks = _take_in(stream, context)
    version, start, end = stream.live(), params.get("start"), params.get("end")
    if unasked:
        found = windows(stream, version, stream.read("inspected", Inspected).until, last=MAX_WINDOWS)
        if not found:
            return Outcome(
                "No window has closed since the last scheduled run.", {"stream": stream.name}, skipped=True
            )
    else:
        try:
            found = _asked_for(stream, version, start, end)
        except InputError as error:
            # A backfill goes over every hour, with records or without.
            if context.call.cause != "backfill":
                raise
            return Outcome(str(error), {"stream": stream.name}, skipped=True)
    said = f"{counted(len(found), 'window')}, {between(found[0].start, found[-1].end)}."
    return Outcome(said + remarks, settled(stream, version, found[0].start, found[-1].end))


def _take_in(stream: Stream, context: Context) -> str:
    """Gives remarks on the records that are in no result."""
    # One run at a time, or both would find the same records new.
    with stream.archive.lock("fetching", CATCH_UP_SECONDS, fence=False):
        before, held = stream.cursor(), 0
        _catch_up(stream, context)
        if stream.pipeline.source:
            held = fetch(stream)
            # With nothing else to show, the only window does not wait.
            held = fetch(stream) if held and not _has_any(stream) else held
            _catch_up(stream, context)
    after = stream.cursor()
    counts = {
        "Held back until the next run, since their window may still grow": held,
        "Late, and so only in a replay": after.late - before.late,
        "Set aside": after.rejected - before.rejected,
    }
    return "".join(f" {what}: {counted(count, 'record')}." for what, count in counts.items() if count)


def _has_any(stream: Stream) -> bool:
    cursor = stream.cursor()
    return bool(cursor.records or stream.log.waiting(cursor.position))


def _catch_up(stream: Stream, context: Context) -> None:
    if Worker(stream, Event()).catch_up(partial(context.progress, 0)) or not stream.pipeline.source:
        return
    deadline = monotonic() + _WORKER_SECONDS
    while monotonic() < deadline and _behind(stream):
        context.progress(0)
        sleep(0.2)


def _behind(stream: Stream) -> bool:
    cursor = stream.cursor()
    due = stream.checkpoint(stream.live()).analysed, cursor.horizon(stream.settings())
    return bool(stream.log.waiting(cursor.position)) or next(stream.archive.records(*due), None) is not None


def _asked_for(stream: Stream, version: int, start: datetime | None, end: datetime | None) -> list[Window]:
    require_records(stream, start, end)
    if start:
        found = windows_touching(stream, version, start, end or DUSK)
    else:
        found = windows(stream, version, end=end, last=USUAL_WINDOWS)
    if not found:
        raise InputError("no window of that range has been analysed yet. Choose an earlier range.")
    if len(found) > MAX_WINDOWS:
        raise InputError(
            f"that range has {len(found):,} windows, and a report takes {MAX_WINDOWS:,}. Shorten it."
        )
    return found


def _report(context: Context) -> Outcome:
    """Makes the report whole, and starts the explain workflow on its last window."""
    stream, at = context.stream, context.last.window.start.isoformat()
    links = finish_report(context, context.address(at=at), {})
    if context.call.cause == "scheduled":
        stream.archive.write("inspected", Inspected(until=context.end).model_dump_json())
    return Outcome("The report is ready.", start={"stream": stream.name, "at": at}, links=links)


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


def _names(tasks: list[Task]) -> tuple[str, ...]:
    return tuple(each.name for each in tasks)
