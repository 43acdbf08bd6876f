"""Rids the stores of the posts that their authors have deleted.

A deletion names no time, so the whole archive has to be searched. That is done for many at once, and the
more seldom the longer it takes. The few posts that results and reports quote are erased sooner.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from threading import Event
from time import monotonic

import polars as pl
from filelock import FileLock, Timeout

from vastream.core.errors import VastreamError
from vastream.engines.runs import archived, warm_hot
from vastream.engines.spool import time_range
from vastream.engines.stream import StoredVersion, Stream
from vastream.stores.catalog import stream_names
from vastream.stores.protocols import DAWN, DUSK
from vastream.stores.register import private_folder, transaction
from vastream.tasks.copies.keeping import forget_outdated, outdate
from vastream.tasks.deleted import DELETIONS, deletions, is_among
from vastream.tasks.history import portions
from vastream.tasks.ingest import waiting
from vastream.tasks.reports import unquote
from vastream.tasks.streams import open_stream

LOOK_SECONDS = 5.0
# Each kind of search rests so many times as long as it took.
_QUOTES_REST, _RECORDS_REST = 20, 100
_INSTANT = timedelta(microseconds=1)


def erasing() -> FileLock:
    return FileLock(private_folder() / "locks" / "erasing")


def keep_erasing(stop: Event) -> None:
    due: defaultdict[object, float] = defaultdict(float)
    while not stop.wait(LOOK_SECONDS):
        for name in stream_names():
            if DELETIONS.count(f"{name}/"):
                for search, rest in ((erase_quotes, _QUOTES_REST), (erase_records, _RECORDS_REST)):
                    if (began := monotonic()) > due[name, search]:
                        with suppress(Timeout), erasing().acquire(0):
                            search(open_stream(name), stop.is_set)
                        due[name, search] = monotonic() + rest * (monotonic() - began)
            forget_outdated(name)


def erase_records(stream: Stream, is_over: Callable[[], bool] = bool) -> None:
    gone = is_among(found := deletions(stream.name))
    # The log is read first, so that no post slips from it into the archive unseen.
    coming = pl.concat(
        [stream.pipeline.schema.to_frame(), *(it.records.filter(gone) for it in waiting(stream))]
    )
    for records in stream.archive.records(DAWN, DUSK):
        if is_over():
            return
        if (hits := records.filter(gone)).height:
            first, last = time_range(hits)
            with stream.turn():
                cursor = stream.cursor().erasing(hits.height, first).model_dump_json()
                stream.archive.remove_records(first, last + _INSTANT, {"id": hits["id"]}, "cursor", cursor)
            outdate(stream.name)
            stream.announce()
    erase_quotes(stream)
    ids, authors = set(coming["id"]), set(coming["author"])
    with transaction():
        for each in found:
            if ids.isdisjoint(each.ids) and authors.isdisjoint(each.authors):
                DELETIONS.remove(each.key)


def erase_quotes(stream: Stream, is_over: Callable[[], bool] = bool) -> None:
    if not (quotes := stream.pipeline.quotes):
        return
    gone = is_among(deletions(stream.name))
    for version in (each.number for each in stream.all("version", StoredVersion) if not is_over()):
        parts = [each.filter(gone) for each in portions(stream, version, quotes.tables[0], DAWN, DUSK, 256)]
        if not any(each.height for each in parts):
            continue
        # Reports first, since they are found by these texts.
        unquote(stream, (hits := pl.concat(parts))["text"].unique().to_list())
        for start in hits["window_start"].unique():
            with stream.turn():
                first, *others = (
                    archived(stream, version, it, start, start + _INSTANT) for it in quotes.tables
                )
                tables = dict(zip(quotes.tables, [first.filter(~gone), *others], strict=True))
                stream.archive.put_results(version, start, quotes.again(tables))
        with stream.turn(), suppress(VastreamError):
            stream.hot.expire()
            warm_hot(stream, stream.live())
        outdate(stream.name)
        stream.amend()
