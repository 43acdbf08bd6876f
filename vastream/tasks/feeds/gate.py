"""Lets into a stream only what it does not have yet, so that a feed may give anything twice."""

from datetime import datetime

import polars as pl

from vastream.core.records import REJECTED, Batch
from vastream.engines.order import once_each
from vastream.engines.runs import closed_until
from vastream.engines.spool import time_range
from vastream.engines.stream import Stream, now
from vastream.tasks.admitting import conformed, unknown, unseen
from vastream.tasks.ingest import append, newest_time, waiting
from vastream.tasks.revisions import keep_revisions


class Gate:
    def __init__(self, stream: Stream, *, repeats: bool) -> None:
        """With `repeats`, a rejected record that is known is left out too."""
        self._stream, self._repeats = stream, repeats
        self._newest: datetime | None = None

    def let_in(self, batch: Batch) -> Batch:
        """Gives what was new."""
        stream, batch = self._stream, conformed(self._stream, batch)
        # Until this haul is known to be stored, the stream has to be asked again.
        newest, self._newest = self._newest or newest_time(stream), None
        # What is newer than all before cannot be a repeat, and on a busy feed that is nearly everything.
        doubtful, records = (batch.records.filter((pl.col("time") <= newest) == it) for it in (True, False))
        records, rejected = once_each(records, list({"time", *stream.pipeline.key})), batch.rejected
        if doubtful.height:
            span = pl.col("time").is_between(*time_range(doubtful))
            doubtful = unseen(stream, doubtful, [each.records.filter(span) for each in waiting(stream)])
        if self._repeats and rejected.height:
            pending = [each.rejected.cast(REJECTED) for each in waiting(stream)]
            rejected = unknown(rejected, pl.concat([*pending, stream.archive.rejected()]))
        new = Batch(pl.concat([doubtful, records]).sort("time", maintain_order=True), rejected)
        if stream.pipeline.revisable and new.records.height:
            # The worker may not have got so far yet, and it does not believe a clock that is ahead.
            closing = min(newest, now()) - stream.settings().lateness
            closed = max(closed_until(stream, stream.live()), closing)
            keep_revisions(stream, new.records.filter(pl.col("time") < closed))
        append(stream, [new])
        self._newest = max([newest, *new.records["time"].tail(1)])
        return new
