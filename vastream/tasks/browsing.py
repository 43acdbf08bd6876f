"""What the API and notebooks read of a stream: its rows in time order, a stretch of time after another.

So whoever wants only the first rows pays only for those. A range includes its start and excludes its end.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME
from vastream.core.windows import Window, format_duration
from vastream.engines.runs import result_schema
from vastream.events.explain import as_words
from vastream.rivers.statuses import STATUSES
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks import history
from vastream.tasks.events.listing import inside, mentioning
from vastream.tasks.moments import Moment, moment_at
from vastream.tasks.rivers.cleaned import cleaned
from vastream.tasks.rivers.stations import standings
from vastream.tasks.status import status
from vastream.tasks.streams import Stream, list_streams, open_stream

# `analysed` is the end of the newest window that has results.
STREAMS = pl.Schema(
    {
        **dict.fromkeys(("name", "pipeline", "window"), pl.String()),
        **dict.fromkeys(("version", "records", "late", "rejected"), pl.Int64()),
        **dict.fromkeys(("first", "last", "analysed"), TIME),
        **dict.fromkeys(("arriving", "simulated"), pl.Boolean()),
        "error": pl.String(),
    }
)
_MOST_WINDOWS = 256
_INSTANT = timedelta(microseconds=1)


def streams(names: Collection[str] | None = None) -> pl.DataFrame:
    """`STREAMS`, by name."""
    rows = []
    for stream in map(open_stream, sorted(list_streams(awaiting=True) if names is None else names)):
        found, window = status(stream), format_duration(stream.settings().window)
        about = {"name": stream.name, "pipeline": stream.pipeline.name, "window": window}
        rows.append(vars(found) | about | {"analysed": found.newest and found.newest.end})
    return pl.DataFrame([[row[name] for name in STREAMS] for row in rows], STREAMS, orient="row")


@dataclass(frozen=True)
class Span:
    """A range of one version of a stream."""

    stream: Stream
    version: int
    start: datetime = DAWN
    end: datetime = DUSK

    @classmethod
    def of(
        cls,
        stream: Stream,
        version: int | None = None,
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> "Span":
        """By default, all of the live version."""
        if start and end and start >= end:
            raise InputError("end must come after start.")
        number = stream.live() if version is None else stream.version(version).number
        return cls(stream, number, start or DAWN, end or DUSK)

    def records(self) -> Iterator[pl.DataFrame]:
        blocks = history.records(self.stream, self.start, self.end)
        return (each.select(self.stream.pipeline.schema.names()) for each in blocks)

    def results(self, table: str) -> pl.DataFrame:
        return history.results(self.stream, self.version, table, self.start, self.end)

    def events(self, words: str = "", region: str = "") -> Iterator[pl.DataFrame]:
        """A row for each window in which an event was seen. The filters are those of the Events page."""
        self.require("events", "events")
        columns = result_schema(self.stream, "events").names()
        for start, end in self._stretches():
            found = history.results(self.stream, self.version, "events", start, end)
            found = found.filter(inside(region)) if region else found
            if words.strip():
                found = found.with_columns(said=pl.col("keywords").list.join(" "))
                found = mentioning(found, as_words(words) or words.lower().split())
            yield found.select(columns)

    def posts(self, event: str) -> Iterator[pl.DataFrame]:
        stream, version, own = self.stream, self.version, {"event_id": [event]}
        whole_windows = Span(stream, version, self._window(self.start).start, self.end)
        for found in whole_windows.events():
            for start, end in found.filter(event_id=event)["window_start", "window_end"].iter_rows():
                ids = history.results(stream, version, "members", start, end, own)["post_ids"].explode()
                for block in Span(stream, version, max(start, self.start), min(end, self.end)).records():
                    yield block.filter(pl.col("id").is_in(ids.implode()))

    def readings(self, stations: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """Of `CLEANED`, as far as they are analysed."""
        self.require("statuses", "readings")
        for start, end in self._stretches():
            found = cleaned(self.stream, self.version, stations or None, start, end)
            yield found.sort("time", maintain_order=True)

    def moment(self, at: datetime | None) -> Moment:
        """The last analysed window that starts by a time, by default the newest. Else an empty one."""
        found = history.windows(self.stream, self.version, None, at and at + _INSTANT, last=1)
        start = found[0].start if found else DAWN
        return moment_at(self.stream.name, status(self.stream).edition, self.version, start)

    def stations(self, at: datetime | None, statuses: Collection[str] = ()) -> pl.DataFrame:
        """As they stood in the `moment` of a time, worst first."""
        self.require("statuses", "stations")
        if unknown := set(statuses) - set(STATUSES):
            raise InputError(f'there is no status "{min(unknown)}". The statuses are: {", ".join(STATUSES)}.')
        moment = self.moment(at)
        found = standings(moment).filter(pl.col("status").is_in(list(statuses or STATUSES)))
        return found.with_columns(window_start=pl.lit(moment.window.start, TIME))

    def require(self, table: str, what: str) -> None:
        if table not in (pipeline := self.stream.pipeline).results:
            raise InputError(f'stream "{self.stream.name}" has no {what}: its pipeline is {pipeline.name}.')

    def _window(self, time: datetime) -> Window:
        return Window.containing(time, self.stream.settings(self.version).window)

    def _stretches(self) -> Iterator[tuple[datetime, datetime]]:
        """They cover all that is analysed: first one window, and then ever more, however far apart."""
        stream, version = self.stream, self.version
        if not (newest := history.windows(stream, version, last=1)):
            return
        start = max(self.start, self._window(stream.cursor().first or DAWN).start)
        end, count, reach = min(self.end, newest[0].end), 1, newest[0].end - newest[0].start
        while start < end:
            stop = start + min(reach, end - start)
            if beyond := stream.archive.windows(version, start, stop)[count : count + 1]:
                stop = beyond[0]
            yield start, stop
            start, count, reach = stop, min(2 * count, _MOST_WINDOWS), 2 * (stop - start)
