"""Copies the station list that a version was given."""

from vastream.core.records import STATIONS
from vastream.engines.stream import Stream
from vastream.tasks.copies.columns import grown, kinds
from vastream.tasks.copies.keeping import Progress, Source

NAME = "stations"


def has_stations(stream: Stream) -> bool:
    return NAME in stream.pipeline.given and NAME not in (*stream.pipeline.results, *stream.pipeline.series)


def stations_source(stream: Stream, version: int | None, _: Progress) -> Source:
    number = version or stream.live()
    return Source(
        kinds(STATIONS),
        (),
        origin=stream.version(number).given.get(NAME),
        extent=None,
        extend=lambda table, _: (grown(table, [stream.given(number).get(NAME, STATIONS.to_frame())]), None),
    )
