"""Finds the events in a set of posts, with or without keeping them."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import chain

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME, Again, Batch
from vastream.core.windows import Window
from vastream.engines.steps import Engine
from vastream.engines.versions import OnProgress
from vastream.events.results import EVENTS, MEMBERS
from vastream.tasks.analyse import analyse
from vastream.tasks.history import results, windows
from vastream.tasks.importing import import_records
from vastream.tasks.streams import open_stream
from vastream.tasks.workspace import load_pipeline

DETECTED = pl.Schema({"window_start": TIME, "window_end": TIME, **EVENTS, **MEMBERS})


def detect_events(
    posts: Iterable[Batch],
    changes: Mapping[str, object] | None = None,
    engine: Engine | None = None,
    again: Again | None = None,
) -> Iterator[pl.DataFrame]:
    """Each window's events as a frame of `DETECTED`, under the default settings with `changes`."""
    pipeline = load_pipeline("events")
    settings = pipeline.settings.changed(changes or {})
    analysed = analyse(pipeline, settings, posts, engine, ("events", "members"), again)
    return (_with_posts(tables["events"], tables["members"]) for _, tables in analysed)


def save_events(
    stream_name: str,
    posts: Iterable[Batch],
    changes: Mapping[str, object],
    engine: Engine | None = None,
    progress: OnProgress | None = None,
) -> Iterator[pl.DataFrame]:
    """Add posts to a stream and analyse it. Gives the events of the windows that the posts span."""
    times: list[datetime] = []
    # Most refusals come by the first batch, and should leave no empty stream behind.
    load_pipeline("events").settings.changed(changes)
    batches = iter(posts)
    if (opening := next(batches, None)) is None:
        raise InputError("there are no posts to save. Check the input.")

    def timed() -> Iterator[Batch]:
        for batch in chain([opening], batches):
            times.extend([*batch.records["time"].bottom_k(1), *batch.records["time"].top_k(1)])
            yield batch

    # The import applies `changes` only once it has read everything, so those of a failed one do not linger.
    stream = open_stream(stream_name, "events", create=True)
    version = import_records(stream, timed(), changes, progress, engine)
    if times:
        first, last = (
            Window.containing(time, stream.settings(version).window) for time in (min(times), max(times))
        )
        for window in windows(stream, version, first.start, last.end):
            events, members = (
                results(stream, version, name, window.start, window.end) for name in ("events", "members")
            )
            yield _with_posts(events, members)


def _with_posts(events: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    return events.join(members.select(MEMBERS.names()), on="event_id", maintain_order="left").select(
        DETECTED.names()
    )
