"""Asks a pipeline's own source for what its stream lacks."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl

from vastream.core.records import Batch
from vastream.core.windows import Window
from vastream.engines.cursor import Document
from vastream.engines.spool import Spool, time_range
from vastream.engines.steps import blamed
from vastream.engines.stream import Stream
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.admitting import conformed, unknown, unseen
from vastream.tasks.ingest import append, send


class Fetched(Document):
    """The time of the newest record that the source had when it was last asked."""

    newest: datetime = DAWN


def fetch(stream: Stream) -> int:
    """Send what the pipeline's source has, from the stream's last record on, and the archive lacks.

    The newest window may still be growing, however old it is, and would close without the rest. So its
    records are held back until the source has gone on or stood still. Gives their number.
    """
    if not (source := stream.pipeline.source):
        return 0
    since, known, newest, held = stream.cursor().last or DAWN, stream.archive.rejected(), DAWN, 0
    with Spool() as spool:
        with blamed(stream.pipeline, "in its source"):
            for batch in (conformed(stream, each) for each in source(since)):
                if (records := batch.records.filter(pl.col("time") >= since)).height:
                    newest = max(newest, time_range(records)[1])
                    spool.add(unseen(stream, records))
                append(stream, [Batch(records.clear(), unknown(batch.rejected, known))])
        still = newest == stream.read("fetched", Fetched).newest
        until = DUSK if still else Window.containing(newest, stream.settings().window).start

        def settled() -> Iterator[Batch]:
            nonlocal held
            for frame in spool.drain():
                held += frame.filter(pl.col("time") >= until).height
                yield Batch(frame.filter(pl.col("time") < until))

        send(stream, settled())
    stream.archive.write("fetched", Fetched(newest=newest).model_dump_json())
    return held
