"""Sections and comparisons that suit any pipeline, made from its tables alone."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl
import polars.selectors as cs

from vastream.core.wording import between, counted
from vastream.reports import charts
from vastream.reports.page import MAX_ROWS, table
from vastream.tasks.history import portions, records, results
from vastream.tasks.moments import totals
from vastream.tasks.streams import Stream
from vastream.tasks.workflows.playbook import Context, Section

MAX_CHARTS = 4
_STAMPS = ("window_start", "window_end")


def total_title(stream: Stream, name: str, column: str) -> str:
    kind = stream.pipeline.results[name].get(column)
    if kind is None or kind == pl.Boolean:
        return "Rows" if kind is None else f"Rows with {column}"
    return f"{'Mean' if kind.is_float() else 'Total'} {column}"


def changes(stream: Stream, version: int, live: int, start: datetime, end: datetime) -> dict[str, int]:
    found = {}
    for name in stream.pipeline.results:
        old, new = (
            pl.concat(
                [
                    pl.Series(dtype=pl.UInt64),
                    *(part.hash_rows() for part in portions(stream, each, name, start, end)),
                ]
            )
            for each in (live, version)
        )
        found[f"rows of {name} gained"] = int((~new.is_in(old.implode())).sum())
        found[f"rows of {name} lost"] = int((~old.is_in(new.implode())).sum())
    return found


def old_and_new(context: Context, title: str, measure: pl.Expr) -> str:
    """A chart of some measure of the `summary` table, under the live version and under the candidate."""
    found = [
        results(context.stream, version, "summary", context.start, context.end).select(
            pl.col("window_start").alias("Time (UTC)"), measure, side=pl.lit(side)
        )
        for side, version in context.sides.items()
    ]
    return charts.lines(title, pl.concat(found))


def _results(context: Context) -> Iterator[str]:
    """Charts each table over the range, and lists its newest rows."""
    stream = context.stream
    for name in stream.pipeline.results:
        found = totals(stream, context.version, name, context.start, context.end)
        yield f"{name}: {counted(int(found['(rows)'].sum()), 'row')} in {counted(found.height, 'window')}."
        for column in (found.columns[2:] or ["(rows)"])[:MAX_CHARTS] if found.height else ():
            title = total_title(stream, name, column)
            yield charts.lines(
                f"{title} in {name}",
                found.select(pl.col("window_start").alias("Time (UTC)"), pl.col(column).alias(title)),
            )
        yield table(f"{name} in the last window", context.last.table(name).drop(_STAMPS))


def _window(context: Context) -> Iterator[str]:
    """Lists the window's results beside the settings that made them."""
    yield f"The results of {between(context.start, context.end)}."
    for name in context.stream.pipeline.results:
        rows = context.last.table(name).drop(_STAMPS)
        labels, numbers = (rows.select(each).columns for each in (cs.string(), cs.numeric()))
        if labels and numbers and rows.height:
            largest = rows.sort(numbers[0], descending=True, nulls_last=True).head(MAX_ROWS // 2)
            yield charts.bars(f"{numbers[0]} by {labels[0]}", largest[labels[0], numbers[0]])
        yield table(name, rows)
    yield table("Settings", context.last.settings.table(), most=200)


def _records(context: Context) -> Iterator[str]:
    """Shows the raw records behind the window."""
    schema, first, count = context.stream.pipeline.schema, None, 0
    for block in records(context.stream, context.start, context.end):
        first, count = block if first is None else first, count + block.height
    yield f"The window has {counted(count, 'record')}."
    if first is not None:
        yield table("The first of them", first[schema.names()].head(MAX_ROWS))


def _side_by_side(context: Context) -> Iterator[str]:
    """Charts each table under the live version and under the candidate."""
    stream, candidate = context.stream, context.call.ids["candidate"]
    yield f"Version {candidate} beside the live version {context.version}."
    for name in stream.pipeline.results:
        found = [
            totals(stream, version, name, context.start, context.end).with_columns(
                pl.lit(side).alias("(side)")
            )
            for side, version in context.sides.items()
        ]
        both = pl.concat(found, how="diagonal_relaxed")
        for column in (both.columns[2:-1] or ["(rows)"])[:MAX_CHARTS] if both.height else ():
            title = total_title(stream, name, column)
            rows = both.select(
                pl.col("window_start").alias("Time (UTC)"), pl.col(column).alias(title), "(side)"
            )
            yield charts.lines(f"{title} in {name}", rows)


INSPECT = (Section("results", "Results", _results),)
EXPLAIN = (Section("results", "Results and settings", _window), Section("records", "Records", _records))
COMPARE = (Section("compare", "Old and new", _side_by_side),)
