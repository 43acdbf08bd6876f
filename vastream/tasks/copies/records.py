"""Copies a stream's records.

The archive gives them by time, not as they came, so the new ones need not be the last. But the cursor counts
them. Each segment holds a range of time, and the mark has the count up to its end. Where the count shows
that some came out of order, the last segments are written again, as far back as it takes to find them all.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl

from vastream.engines.cursor import Cursor
from vastream.engines.order import once_each
from vastream.engines.stream import Stream
from vastream.stores.encoding import micros, moment
from vastream.stores.protocols import DAWN, DUSK
from vastream.tables import writing
from vastream.tables.table import Table
from vastream.tasks.copies.columns import grown, kinds
from vastream.tasks.copies.keeping import Progress, Source

# Half of what a segment may have, since a piece is in memory in two forms.
PIECE_ROWS, PIECE_BYTES = writing.SEGMENT_ROWS // 2, writing.SEGMENT_BYTES // 2
# The newest segments shrink by this factor, down to so many rows, so that being a little late costs little.
TAPER, TAIL_ROWS = 8, 8_192


class Seam(NamedTuple):
    """The end of a segment."""

    # In microseconds.
    time: int
    # How many records the cursor counts before that time, with repeats, and how many rows they make.
    records: int
    rows: int
    # The cursor's count when it was written.
    erased: int = 0


def records_source(stream: Stream, progress: Progress) -> Source:
    cursor, pipeline = stream.cursor(), stream.pipeline
    return Source(
        kinds(pipeline.schema),
        (pipeline.together, "time") if pipeline.together else ("time",),
        origin=history_of(stream, cursor.first),
        extent=(cursor.records, cursor.erased),
        extend=partial(_extend, stream, cursor, progress),
    )


def history_of(stream: Stream, first: datetime | None) -> object:
    """Differs for a new stream of the same name, and once its oldest records have expired."""
    return stream.version(1).created.isoformat(), first


def _extend(
    stream: Stream, cursor: Cursor, progress: Progress, table: Table, place: Any
) -> tuple[Table, Any]:
    wanted, seams = cursor.records, [Seam(*each) for each in place or ()]
    seams = _sound(
        stream, [it for it in seams if it.time <= micros(cursor.unerased_until(it.erased))], wanted
    )
    start = reached = seams[-1] if seams else Seam(micros(DAWN), 0, 0)
    table = writing.head(table, _ends(table).index(start.rows))

    def read() -> Iterator[pl.DataFrame]:
        done = 0
        for frame in stream.archive.records(moment(start.time), DUSK):
            yield frame
            progress(min((done := done + frame.height) / max(wanted - start.records, 1), 1))

    identity = list(dict.fromkeys(["time", *stream.pipeline.key]))
    for piece in _pieces(read()):
        table = grown(table, [once_each(piece, identity)])
        after = piece["time"][-1] + timedelta(microseconds=1)
        seams.append(reached := Seam(micros(after), reached.records + piece.height, table.rows))
    # The cursor goes on counting what has expired. And a seam is gone once its two sides are merged.
    expired, ends = max(wanted - reached.records, 0), _ends(table)
    return table, [
        [time, records + expired, rows, cursor.erased] for time, records, rows, _ in seams if rows in ends
    ]


def _sound(stream: Stream, seams: list[Seam], wanted: int) -> list[Seam]:
    """Those before which nothing has come since."""
    later, end = 0, DUSK
    while seams:
        start = moment(seams[-1].time)
        later += sum(frame.height for frame in stream.archive.records(start, end))
        # A record that comes just now may hide a late one. Then the next look finds the count short.
        if seams[-1].records + later >= wanted:
            break
        seams, end = seams[:-1], start
    return seams


def _pieces(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """One for each segment. Like the frames, they are in order and share no time."""
    held: list[pl.DataFrame] = []
    rows, size = 0, 0.0
    for frame in frames:
        if rows >= PIECE_ROWS or size >= PIECE_BYTES:
            yield pl.concat(held, how="diagonal_relaxed")
            held, rows, size = [], 0, 0
        held.append(frame)
        rows, size = rows + frame.height, size + frame.estimated_size()
    if held:
        yield from _tapering(pl.concat(held, how="diagonal_relaxed"))


def _tapering(rest: pl.DataFrame) -> Iterator[pl.DataFrame]:
    while rest.height > TAIL_ROWS:
        times = rest["time"].to_physical()
        if not (cut := int((times < times[-rest.height // TAPER]).sum())):
            break
        yield rest[:cut]
        rest = rest[cut:]
    yield rest


def _ends(table: Table) -> list[int]:
    """How many rows come before each segment, and then the number of all."""
    return list(accumulate(map(sum, table.manifest.segments.values()), initial=0))
