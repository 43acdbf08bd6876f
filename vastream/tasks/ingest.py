"""Puts records into a stream's log, for its worker."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from threading import Event

import polars as pl

from vastream.core.records import RECEIVED, REJECTED, Batch
from vastream.engines.spool import Spool
from vastream.engines.stream import Stream
from vastream.stores.protocols import DAWN, KEPT_REJECTED
from vastream.tasks.admitting import conformed
from vastream.tasks.patience import patiently

MAX_ENTRY_RECORDS = 100_000


def append(stream: Stream, batches: Iterable[Batch], stop: Event | None = None) -> None:
    """Add batches to the stream's log, for its worker. With `stop`, it waits while the log is unreachable."""
    for batch in batches:
        batch = conformed(stream, batch)
        rejected = batch.rejected
        for offset in range(0, batch.records.height or min(rejected.height, 1), MAX_ENTRY_RECORDS):
            add = partial(stream.log.append, Batch(batch.records.slice(offset, MAX_ENTRY_RECORDS), rejected))
            patiently(add, stop) if stop else add()
            rejected = rejected.clear()


def send(stream: Stream, batches: Iterable[Batch], stop: Event | None = None) -> None:
    """Add records of any order to the log, in time order, so that none of them makes another late."""
    with Spool() as spool:
        rejected = REJECTED.to_frame()
        for batch in batches:
            batch = conformed(stream, batch)
            spool.add(batch.records)
            rejected = pl.concat([rejected, batch.rejected], rechunk=False)
        nothing = stream.pipeline.schema.to_frame()
        append(stream, (Batch(nothing, each) for each in rejected.iter_slices(KEPT_REJECTED)), stop)
        # Of two revisions of a record, the later stays behind the earlier.
        order = ["time", *([RECEIVED] if stream.pipeline.revisable else [])]
        append(stream, (Batch(frame.sort(order, maintain_order=True)) for frame in spool.drain()), stop)


def waiting(stream: Stream) -> Iterator[Batch]:
    """What the log holds and the archive did not. Whoever then reads the archive has missed nothing."""
    position = stream.cursor().position
    while entry := stream.log.read(position):
        yield entry.batch
        position = entry.position


def newest_time(stream: Stream) -> datetime:
    """That of the last record, whether it is archived or still in the log."""
    pending = [time for batch in waiting(stream) for time in batch.records["time"].top_k(1)]
    return max([*pending, stream.cursor().last or DAWN])
