"""Reads what a stream has stored. A range includes its start and excludes its end; None leaves it open."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import polars as pl

from vastream.core.errors import InputError, VastreamError
from vastream.core.windows import Window
from vastream.engines.order import once_each
from vastream.engines.runs import result_schema
from vastream.engines.stream import Stream
from vastream.stores.protocols import DAWN, DUSK, HOT_WINDOWS, Where, matching
from vastream.tasks.deleted import deletions, is_among


def windows(
    stream: Stream,
    version: int,
    start: datetime | None = None,
    end: datetime | None = None,
    last: int | None = None,
) -> list[Window]:
    """The analysed windows that start in a range, oldest first: all, or the `last` few."""
    length = stream.settings(version).window
    starts = stream.archive.windows(version, start or DAWN, end or DUSK, last)
    return [Window(each, each + length) for each in starts]


def results(
    stream: Stream,
    version: int,
    table: str,
    start: datetime | None = None,
    end: datetime | None = None,
    where: Where | None = None,
    columns: Sequence[str] | None = None,
) -> pl.DataFrame:
    """A table over the windows that start in a range, oldest first, each in the pipeline's order.

    `where` gives the values wanted of some columns. In a large table, the first column is the fast one.
    """
    if table not in (known := [*stream.pipeline.results, *stream.pipeline.series]):
        raise InputError(f'there is no table "{table}". The tables are: {", ".join(known)}.')
    schema, start, end, where = result_schema(stream, table), start or DAWN, end or DUSK, where or {}
    if unknown := {*where, *(columns or ())} - set(schema):
        raise InputError(f'table {table} has no column "{min(unknown)}". It has: {", ".join(schema)}.')
    if table in stream.pipeline.series:
        rows = stream.series.points(version, table, start, end, where)
    elif (rows := _hot(stream, version, table, start, end)) is not None:
        rows = matching(rows, where)
    else:
        rows = stream.archive.results(version, table, start, end, where)
    if rows is None or rows.schema != schema:
        # Stored before the pipeline gained a column, perhaps.
        rows = pl.concat([schema.to_frame(), *([] if rows is None else [rows])], how="diagonal_relaxed")
    return rows[list(columns)] if columns else rows


def records(
    stream: Stream, start: datetime | None = None, end: datetime | None = None
) -> Iterator[pl.DataFrame]:
    """The raw records of a range, late ones too, in time order and in blocks, so that one can stop early.

    Records with the same key and time are given once, and deleted posts not at all.
    """
    gone = is_among(found) if (found := deletions(stream.name)) else pl.lit(False)
    for block in (each.remove(gone) for each in stream.archive.records(start or DAWN, end or DUSK)):
        yield once_each(block, list(dict.fromkeys(["time", *stream.pipeline.key]))).sort(
            "time", maintain_order=True
        )


def require_records(stream: Stream, start: datetime | None, end: datetime | None) -> None:
    if start and end and end <= start:
        raise InputError("the range is empty, since it stops before its end. For one day, end at the next.")
    if next(stream.archive.records(start or DAWN, end or DUSK), None) is None:
        cursor = stream.cursor()
        held = (
            f" It runs from {cursor.first:%Y-%m-%d %H:%M} to {cursor.last:%Y-%m-%d %H:%M} UTC."
            if cursor.first
            else ""
        )
        raise InputError(f'stream "{stream.name}" has no records in that range. Choose a wider one.{held}')


def windows_touching(stream: Stream, version: int, start: datetime, end: datetime) -> list[Window]:
    """As `windows`, with the one that only reaches into the range."""
    return windows(stream, version, Window.containing(start, stream.settings(version).window).start, end)


def results_touching(
    stream: Stream, version: int, table: str, start: datetime, end: datetime, where: Where | None = None
) -> pl.DataFrame:
    """As `results`, with the window that only reaches into the range."""
    first = Window.containing(start, stream.settings(version).window).start
    return results(stream, version, table, first, end, where)


def portions(
    stream: Stream, version: int, table: str, start: datetime, end: datetime, size: int = 16
) -> Iterator[pl.DataFrame]:
    """A table over the windows that touch a range, so many at a time."""
    found = windows_touching(stream, version, start, end)
    for some in (found[at : at + size] for at in range(0, len(found), size)):
        yield results(stream, version, table, some[0].start, some[-1].end)


def _hot(stream: Stream, version: int, table: str, start: datetime, end: datetime) -> pl.DataFrame | None:
    starts = stream.archive.windows(version, start, end, last=HOT_WINDOWS + 1)
    if len(starts) <= HOT_WINDOWS:
        with suppress(VastreamError):
            return stream.hot.get(version, table, starts)
    return None
