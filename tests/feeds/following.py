"""Adds feeds, runs them, and reads what they have stored."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event, Thread

import polars as pl

from tests.feeds.serving import PATIENCE, until
from vastream.engines.worker import Worker
from vastream.sources.feeds import Line
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.feeds.listing import add, draft, progress_of
from vastream.tasks.feeds.running import attempt, follow
from vastream.tasks.feeds.tap import Tap

# No window closes, so that the worker only archives.
_UNANALYSED = {"window": "1d", "lateness": "7d"}


def ago(**span):
    return datetime.now(UTC).replace(microsecond=0) - timedelta(**span)


def added(kind, address, *, name="", pipeline="", settings=_UNANALYSED, **options):
    options = {"address": str(address), **options} if address else options
    add(found := draft(kind, options, name=name, pipeline=pipeline, settings=settings))
    return found


def polled(feed):
    """Once, as just after a restart. Gives its progress."""
    tap = Tap(feed, stream := feed.open())
    attempt(feed, tap, Line(feed.name, stream.pipeline, Event()), lambda: True)
    return tap.progress


@contextmanager
def meanwhile(work):
    (thread := Thread(target=work, args=[stop := Event()], daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join(PATIENCE)
    assert not thread.is_alive()


def followed(feed):
    return meanwhile(partial(follow, feed))


def reaches(feed, condition):
    """Waits until its progress is so, and gives it."""
    return until(lambda: condition(progress := progress_of(feed)) and progress)


def archived(feed):
    worker = Worker(stream := feed.open(), Event())
    until(lambda: not worker.turn())
    schema = stream.pipeline.schema
    parts = [each.select(schema.names()) for each in stream.archive.records(DAWN, DUSK)]
    return pl.concat([schema.to_frame(), *parts]).sort("time", *stream.pipeline.key)


def reasons(feed):
    archived(feed)
    return feed.open().archive.rejected()["reason"].to_list()
