"""Copies what a version has found. Its windows come in order, and do not change while it is the same."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import polars as pl

from vastream.core.config import deployment
from vastream.engines.ageing import oldest_kept
from vastream.engines.runs import result_schema
from vastream.engines.stream import AMENDED, Live, Stream
from vastream.stores.protocols import DAWN, DUSK
from vastream.tables.table import Table
from vastream.tasks.copies.columns import grown, kinds
from vastream.tasks.copies.keeping import Progress, Source
from vastream.tasks.copies.records import history_of
from vastream.tasks.history import results

# As many windows are read at once as have about this many rows, up to a limit.
_PORTION_ROWS, _PORTION_WINDOWS = 200_000, 256
_INSTANT = timedelta(microseconds=1)

# The rows of a version's windows that start in a range.
Read = Callable[[int, datetime, datetime], Iterable[pl.DataFrame]]


def results_source(stream: Stream, version: int | None, name: str, progress: Progress) -> Source:
    def read(version: int, start: datetime, end: datetime) -> list[pl.DataFrame]:
        return [results(stream, version, name, start, end)]

    schema = result_schema(stream, name)
    if name not in stream.pipeline.series:
        quotes = stream.pipeline.quotes
        amended = stream.archive.document(AMENDED) if quotes and name in quotes.tables else None
        return by_window(stream, version, schema, ("window_start",), read, progress, amended)
    # Points may expire before their windows do. The copy follows that day by day.
    expired = oldest_kept(stream, deployment().retention.series).date()
    return by_window(stream, version, schema, (schema.names()[0], "window_start"), read, progress, expired)


def by_window(
    stream: Stream,
    version: int | None,
    schema: pl.Schema,
    partition_by: tuple[str, ...],
    read: Read,
    progress: Progress,
    origin: object = None,
) -> Source:
    """Without a version, it is of whichever is live."""
    live, cursor = stream.read("live", Live), stream.cursor()
    number = version or live.version
    # A version that is not live may be analysed again from its beginning, and then becomes live anew.
    filled = live.decision if number == live.version else stream.checkpoint(number)
    settled = history_of(stream, cursor.first), cursor.epoch, stream.archive.document(f"version/{number}")
    return Source(
        kinds(schema),
        partition_by,
        origin=(settled, filled, origin),
        extent=stream.archive.windows(number, DAWN, DUSK, last=1),
        extend=partial(_extend, stream, number, read, progress),
    )


def _extend(
    stream: Stream, version: int, read: Read, progress: Progress, table: Table, place: Any
) -> tuple[Table, Any]:
    """The place is the start of the last window."""
    starts = stream.archive.windows(
        version, datetime.fromisoformat(place) + _INSTANT if place else DAWN, DUSK
    )

    def frames() -> Iterator[pl.DataFrame]:
        done, count = 0, 1
        while some := starts[done : done + count]:
            rows = 0
            for frame in read(version, some[0], some[-1] + _INSTANT):
                yield frame
                rows += frame.height
            progress((done := done + len(some)) / len(starts))
            count = min(2 * count, _PORTION_WINDOWS) if rows < _PORTION_ROWS else max(count // 2, 1)

    return grown(table, frames()), starts[-1].isoformat() if starts else place
