"""A stream as frames and figures, for notebooks and scripts. docs/python.md describes it."""

from collections.abc import Collection, Iterable
from datetime import date
from typing import TYPE_CHECKING, Any

import polars as pl

from vastream.core.windows import parse_time
from vastream.engines.runs import result_schema
from vastream.tasks.browsing import Span
from vastream.tasks.rivers.cleaned import CLEANED
from vastream.tasks.rivers.stored import check_stations
from vastream.tasks.streams import open_stream
from vastream.tasks.workspace import workspace_module

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# A datetime, a date, or ISO 8601. It is in UTC unless it names its zone.
Time = date | str | None


class StreamReader:
    """What `vastream.stream` gives. Each call reads what is stored by then.

    A range includes its start and excludes its end.
    """

    def __init__(self, name: str, version: int | None = None) -> None:
        self.name, self._stream, self._version = name, open_stream(name), version
        self._span()

    def __repr__(self) -> str:
        return f"<stream {self.name} of the {self._stream.pipeline.name} pipeline>"

    def records(self, start: Time = None, end: Time = None) -> pl.DataFrame:
        """The raw posts, readings or other records, in time order."""
        return _joined(self._span(start, end).records(), self._stream.pipeline.schema)

    def results(self, table: str, start: Time = None, end: Time = None) -> pl.DataFrame:
        """Any of the pipeline's result tables, over the windows that start in the range."""
        return self._span(start, end).results(table)

    def events(
        self, start: Time = None, end: Time = None, *, words: str = "", region: str = ""
    ) -> pl.DataFrame:
        """A row for each window in which an event was seen. A region is a country or a box."""
        found = list(self._span(start, end).events(words, region))
        return _joined(found, result_schema(self._stream, "events"))

    def posts(self, event: str, start: Time = None, end: Time = None) -> pl.DataFrame:
        """Those of the event with this `event_id`."""
        return _joined(self._span(start, end).posts(event), self._stream.pipeline.schema)

    def stations(self, at: Time = None, *, status: str | Collection[str] = ()) -> pl.DataFrame:
        """Each station's place, status and values, worst first, by default in the newest window."""
        return self._span().stations(_time("at", at), _several(status))

    def readings(
        self, start: Time = None, end: Time = None, *, station: str | Collection[str] = ()
    ) -> pl.DataFrame:
        """Each reading with its flag, and the value that stands in for a failed or missing one."""
        found = _joined(self._span(start, end).readings(_several(station)), CLEANED)
        check_stations(self._stream, set(_several(station)) - set(found["station"].unique()))
        return found

    def figure(self, name: str, **view: object) -> "Figure":
        """A chart of the stream's page. `view` has what the page's address would, such as `at`."""
        return _charts().figure(self._stream, name, self._address(view))

    def figures(self, **view: object) -> dict[str, str]:
        """The name and title of each chart that has something to show."""
        return dict(_charts().titles(self._stream, self._address(view)))

    def _span(self, start: Time = None, end: Time = None) -> Span:
        return Span.of(self._stream, self._version, _time("start", start), _time("end", end))

    def _address(self, view: dict[str, Any]) -> dict[str, str]:
        view = {"version": self._version} | view | {"stream": self.name, "at": _time("at", view.get("at"))}
        return {key: ",".join(map(str, _several(it))) for key, it in view.items() if it is not None}


def _charts() -> Any:
    return workspace_module("dashboards.figures")


def _time(name: str, given: Time) -> Any:
    return None if given is None else parse_time(name, str(given))


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Collection) and not isinstance(given, str) else [given]


def _joined(frames: Iterable[pl.DataFrame], schema: pl.Schema) -> pl.DataFrame:
    return pl.concat([schema.to_frame(), *frames])
