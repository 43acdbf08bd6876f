"""The inspect workflow of a pipeline: takes in what is new, and reports on a range."""

from datetime import datetime
from functools import partial
from typing import Any

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.windows import Window
from vastream.core.wording import between, counted
from vastream.core.workflow import Outcome, Task, Workflow
from vastream.engines.cursor import Document
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.history import require_records, windows, windows_touching
from vastream.tasks.streams import Stream, create_stream, list_streams
from vastream.tasks.workflows import plain
from vastream.tasks.workflows.forms import STREAM, range_fields
from vastream.tasks.workflows.intake import take_in
from vastream.tasks.workflows.playbook import Context, Playbook, chosen_stream, settled
from vastream.tasks.workflows.reporting import about, finish_report, section_tasks

EVERY_SECONDS = 3_600
USUAL_WINDOWS, MAX_WINDOWS = 48, 2_000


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
            tuple(each.name for each in sections),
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


def _analyse(pipeline: Pipeline[Any], context: Context) -> Outcome:
    """Takes in what the source and the log have, analyses the windows that close, and settles the range."""
    params, unasked = context.params, context.call.cause == "scheduled"
    if pipeline.source and not (params.get("stream") or list_streams(pipeline.name, awaiting=True)):
        create_stream(pipeline.name, pipeline.name)
    if unasked and not list_streams(pipeline.name, awaiting=True):
        return Outcome("There is no stream yet.", skipped=True)
    stream = chosen_stream(params, pipeline.name)
    remarks = take_in(stream, context.progress)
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
