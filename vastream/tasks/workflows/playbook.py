"""What a pipeline may add to its workflows: the sections of its reports, and how its marks judge it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from urllib.parse import urlencode

import polars as pl

from vastream.core.errors import InputError
from vastream.core.pipeline import Tables
from vastream.core.records import TIME
from vastream.core.workflow import Call, Field, Outcome, Values, Workflow
from vastream.engines.versions import OnProgress
from vastream.tasks.history import windows_touching
from vastream.tasks.moments import Moment, moment_at
from vastream.tasks.status import status
from vastream.tasks.streams import Stream, list_streams, open_stream

# How `right` a version has each thing that was marked at a `time`, from 0 to 1. A row without a `mark` is
# only presumed.
GRADES = pl.Schema({"time": TIME, "mark": pl.Int64(), "right": pl.Float64(), "weight": pl.Float64()})


def chosen_stream(params: Values, pipeline: str | None) -> Stream:
    if not (name := params.get("stream") or next(iter(list_streams(pipeline, awaiting=True)), None)):
        raise InputError(
            f"there is no {pipeline + ' ' if pipeline else ''}stream yet. Add data, or start the demo."
        )
    return open_stream(name, pipeline)


def settled(stream: Stream, version: int, start: datetime, end: datetime) -> Values:
    """The ids that `Context` reads."""
    return {"stream": stream.name, "version": version, "start": start.isoformat(), "end": end.isoformat()}


def report_key(run: str) -> str:
    return sha256(run.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Context:
    """One task of one run. Its first task has settled the stream, the version and the range."""

    workflow: Workflow
    call: Call
    # The parameters that were given, checked, with times as times.
    params: Values
    progress: OnProgress

    @property
    def key(self) -> str:
        """Of this run, for whatever it stores."""
        return report_key(self.call.run)

    @cached_property
    def stream(self) -> Stream:
        return open_stream(self.call.ids["stream"])

    @property
    def version(self) -> int:
        """The one that was live when the run began."""
        return int(self.call.ids["version"])

    @property
    def start(self) -> datetime:
        return datetime.fromisoformat(self.call.ids["start"])

    @property
    def end(self) -> datetime:
        return datetime.fromisoformat(self.call.ids["end"])

    @cached_property
    def last(self) -> Moment:
        """The range's last window."""
        window = windows_touching(self.stream, self.version, self.start, self.end)[-1]
        return moment_at(self.stream.name, status(self.stream).edition, self.version, window.start)

    @property
    def period(self) -> int:
        """The range in windows, for what looks back from the `last`."""
        return int(-((self.start - self.last.window.end) // self.last.settings.window))

    @property
    def sides(self) -> dict[str, int]:
        """Once a refine run has chosen: the live version and the candidate, by their titles."""
        candidate = self.call.ids["candidate"]
        return {f"Version {self.version} (live)": self.version, f"Version {candidate}": candidate}

    def address(self, **view: object) -> str:
        """Of the stream's page."""
        query = {"stream": self.stream.name} | {key: value for key, value in view.items() if value}
        return f"/{self.stream.pipeline.name}?{urlencode(query)}"


@dataclass(frozen=True)
class Section:
    """A task that writes one section of a report."""

    name: str
    title: str
    # Gives paragraphs, and the charts and tables of `vastream.reports`. The first paragraph sums it up.
    write: Callable[[Context], Iterable[str]]


@dataclass(frozen=True)
class Subject:
    """What the explain workflow is about, such as an event."""

    field: Field
    # The one asked for, else the most notable up to a time: its id and the start of its window.
    find: Callable[[Moment, str], tuple[str, datetime]]


@dataclass(frozen=True)
class Proposal:
    """A task that may give the candidates of a refine run new tables, such as a model."""

    name: str
    title: str
    fields: tuple[Field, ...]
    make: Callable[[Context], Tables]


@dataclass(frozen=True)
class Watch:
    """A task of the inspect workflow that may start a refine run, by giving its parameters."""

    name: str
    title: str
    look: Callable[[Context], Outcome]


@dataclass(frozen=True)
class Playbook:
    """A pipeline's file may define `playbook`. What it leaves out is done in a way that suits any."""

    inspect: tuple[Section, ...] = ()
    inspect_fields: tuple[Field, ...] = ()
    watch: Watch | None = None
    explain: tuple[Section, ...] = ()
    subject: Subject | None = None
    proposal: Proposal | None = None
    # (stream, version, live version, start, end) -> `GRADES`. Without rows, nothing was marked.
    grade: Callable[[Stream, int, int, datetime, datetime], pl.DataFrame] | None = None
    # With the same arguments: how many of each thing the version changes.
    changes: Callable[[Stream, int, int, datetime, datetime], dict[str, int]] | None = None
    # On the chosen candidate, which is `ids["candidate"]`.
    compare: tuple[Section, ...] = ()
    # How to make marks, for when there are none.
    how_to_mark: str = "This pipeline has no marks."
