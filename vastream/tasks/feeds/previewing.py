"""Tries a feed before it is added."""

from concurrent.futures import CancelledError
from contextlib import suppress
from datetime import timedelta
from threading import Event, Timer

import polars as pl

from vastream.core.records import POSTS, READINGS, Batch
from vastream.sources.feeds import Line
from vastream.sources.feeds.messages import joined
from vastream.tasks.feeds.listing import Subscription
from vastream.tasks.workspace import load_pipeline

PREVIEW_RECORDS, PREVIEW_SECONDS = 10, 15.0
_PREVIEW_HISTORY = timedelta(hours=6)


def preview(subscription: Subscription) -> Batch:
    """The first records that it would bring. Nothing is stored."""
    feed, stop = subscription.feed, Event()
    if getattr(feed, "history", timedelta()) > _PREVIEW_HISTORY:
        feed = feed.changed({"history": _PREVIEW_HISTORY})
    line, found = Line(subscription.name, load_pipeline(subscription.pipeline), stop, True), list[Batch]()
    (timer := Timer(PREVIEW_SECONDS, stop.set)).start()
    try:
        with suppress(CancelledError):
            for haul in feed.hauls({}, line):
                found += filter(None, [haul.batch])
                if sum(each.records.height for each in found) >= PREVIEW_RECORDS:
                    break
    finally:
        timer.cancel()
    whole = joined(found, line)
    return Batch(
        whole.records.sort("time", maintain_order=True).tail(PREVIEW_RECORDS),
        whole.rejected.tail(PREVIEW_RECORDS),
    )


def shown_columns(records: pl.DataFrame) -> list[str]:
    """Those by which a person tells whether they were read right."""
    usual = {
        tuple(POSTS): ["time", "author", "text"],
        tuple(READINGS): ["time", "station", "attribute", "value", "unit"],
    }
    return [each for each in usual.get(tuple(records.columns), records.columns) if records[each].count()]
