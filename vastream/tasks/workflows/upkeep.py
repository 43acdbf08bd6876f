"""The workflows of all streams alike: rollback, and maintenance."""

from datetime import timedelta

from vastream.core.config import deployment
from vastream.core.errors import InputError
from vastream.core.wording import counted
from vastream.core.workflow import Field, Outcome, Task, Workflow
from vastream.engines import ageing
from vastream.engines.stream import MOMENT, Decision, now, version_lock
from vastream.tasks import refine
from vastream.tasks.reports import expire_reports
from vastream.tasks.streams import list_streams, open_stream
from vastream.tasks.workflows.forms import WHY
from vastream.tasks.workflows.playbook import Context
from vastream.tasks.workflows.reporting import DASHBOARD, about

# No run will come back to a replay that has lain so long.
_ABANDONED = timedelta(days=1)
_UNDONE = Field(
    "version", "Version", "Only if this is still the live one. Empty: whichever is.", "integer", 1, 10**6
)


def _roll_back(context: Context) -> Outcome:
    """Catches the version that was live before up with the stream, and makes it live again."""
    if "stream" not in context.params:
        raise InputError(f"name the stream to roll back. The streams are: {', '.join(list_streams())}.")
    stream, call = open_stream(context.params["stream"]), context.call
    version = next((each.version for each in refine.decisions(stream) if each.run == call.run), None)
    if version is None:
        decision = Decision(kind="rollback", who=call.by, why=context.params.get("why", ""), run=call.run)
        version = refine.rollback(
            stream, context.progress, expected=context.params.get("version"), decision=decision
        )
    links = {DASHBOARD: f"/{stream.pipeline.name}?stream={stream.name}&phase=refine"}
    return Outcome(f"Version {version} was made live again.", {"stream": stream.name}, links=links)


def _streams(context: Context) -> Outcome:
    """Lists the streams."""
    names = sorted(list_streams())
    return Outcome(f"{counted(len(names), 'stream')}.", items=list(names), skipped=not names)


def _age(context: Context) -> Outcome:
    """Forgets the records and results that are older than their retention, and frees their space."""
    ageing.age(stream := open_stream(context.call.item), deployment().retention, tidy=True)
    first = stream.cursor().first
    return Outcome(
        f"{stream.name} has records" + (f" from {first:%Y-%m-%d %H:%M} UTC on." if first else " no more.")
    )


def _tidy(context: Context) -> Outcome:
    """Forgets old reports, but for those behind a promotion, and what abandoned replays have left."""
    stream, age = open_stream(context.call.item), deployment().retention.reports
    kept = {each.report for each in refine.decisions(stream)}
    reports = expire_reports(stream, now() - age, kept) if age else 0
    left = [
        each.number
        for each in refine.versions(stream)
        if each.state in ("planned", "interrupted") and now() - each.created > _ABANDONED
    ]
    for version in left:
        with stream.archive.lock(version_lock(version), MOMENT):
            if stream.version(version).state != "ready":
                stream.update_version(version, state="cancelled")
                stream.forget(version)
    return Outcome(
        f"{stream.name}: forgot {counted(reports, 'report')} and {counted(len(left), 'abandoned replay')}."
    )


ROLLBACK = Workflow(
    "rollback",
    "Roll back",
    "Undoes a stream's last promotion, in one step.",
    (Field("stream", "Stream", "The stream to roll back."), _UNDONE, WHY),
    (Task("roll_back", "Roll back", about(_roll_back), work=_roll_back),),
)
MAINTENANCE = Workflow(
    "maintenance",
    "Maintenance",
    "Ageing and retention, each day, for every stream.",
    (),
    (
        Task("streams", "List the streams", about(_streams), heavy=True, work=_streams),
        Task("age", "Age the stores", about(_age), ("streams",), "streams", heavy=True, work=_age),
        Task("tidy", "Forget old reports", about(_tidy), ("age",), "streams", heavy=True, work=_tidy),
    ),
    every_seconds=86_400,
)
