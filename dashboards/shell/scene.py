"""From an address to what it shows: a stream, a version and a window, with the page's own parameters."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl
from dash.development.base_component import Component
from flask import Blueprint

from dashboards.shell import following
from dashboards.shell.page import Page
from vastream.core.errors import VastreamError
from vastream.tasks.health import outages
from vastream.tasks.moments import Moment, locate, moment_at, timeline
from vastream.tasks.runs import BUSY
from vastream.tasks.status import Status, fingerprint
from vastream.tasks.streams import Stream
from vastream.tasks.team.notes import NOTES

Query = Mapping[str, str]


@dataclass(frozen=True)
class Scene:
    """Plain data, which goes to the browser and comes back with each panel's request."""

    query: Query
    stream: str
    # As in `Status`.
    edition: str
    revision: str
    live_version: int
    version: int
    start: str
    # The servers that do not answer. Panels are drawn again when one is back.
    away: str = ""
    # Differs when the runs that the page follows do, or the notes.
    work: str = ""

    @classmethod
    def of(cls, query: Query, signs: object) -> "Scene":
        """For an `Overview`. Its panels are drawn again when the `signs` differ."""
        return cls(query, query.get("stream", ""), "", "", 0, 0, "", work=fingerprint(signs))

    @property
    def moment(self) -> Moment:
        return moment_at(self.stream, self.edition, self.version, datetime.fromisoformat(self.start))

    def text(self, name: str) -> str:
        return self.query.get(name, "")

    def number(self, name: str) -> int:
        return whole_number(self.text(name))

    def time(self, name: str) -> datetime | None:
        return parse_time(self.text(name))

    def data(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Overview:
    """A page of all streams, whose scene has no window."""

    path: str
    layout: Callable[[], Component]
    scene: Callable[[Query], Scene]
    notices: Callable[[], list[Component]]
    routes: Blueprint | None = None


@dataclass(frozen=True)
class Position:
    scene: Scene
    # Each window's `start` and `activity`, and the row of the scene's.
    windows: pl.DataFrame
    row: int


def position(page: Page, stream: Stream, status: Status, query: Query) -> Position | None:
    """None until a window has been analysed. A version without results gives way to the live one."""
    for version in (whole_number(query.get("version", "")) or status.version, status.version):
        windows = timeline(stream.name, status.revision, version, page.activity, page.breadth)
        if windows.height:
            row = locate(windows, parse_time(query.get("at", "")), arriving=status.arriving)
            start = windows["start"][row].isoformat()
            away = ",".join(each.name for each in outages())
            scene = Scene(
                query,
                stream.name,
                status.edition,
                status.revision,
                status.version,
                version,
                start,
                away,
                f"{_work(stream)} {NOTES.changes()}",
            )
            return Position(scene, windows, row)
    return None


def _work(stream: Stream) -> str:
    found = following.of_stream(stream)
    with suppress(VastreamError):
        steps = [each.state for run in found[:3] if run.state in BUSY for each in following.filled(run).tasks]
        return fingerprint([(each.id, each.state) for each in found], steps)
    return ""


def whole_number(text: str) -> int:
    """An address may hold anything, so what is no number counts as none.

    >>> whole_number("12"), whole_number("-1"), whole_number("²")
    (12, 0, 0)
    """
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def parse_time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC) if 1000 < time.year < 9000 else None
