"""Readings that came, or were revised, after their window was analysed.

Results never change, so these are kept beside them, and stand in for them until a replay has checked them.
"""

from datetime import datetime

import polars as pl

from vastream.core.records import TIME
from vastream.engines.stream import Stream, now
from vastream.stores.protocols import DUSK, Where

# In the archive, under a version that no settings have, and by the time at which they came.
REVISIONS_VERSION, REVISIONS = 0, "revisions"


def keep_revisions(stream: Stream, records: pl.DataFrame) -> None:
    if records.height:
        time, epoch = now(), pl.lit(stream.cursor().epoch, pl.Int64)
        rows = records.select(stream.pipeline.schema.names()).with_columns(
            epoch=epoch, window_start=pl.lit(time, TIME)
        )
        stream.archive.put_results(REVISIONS_VERSION, time, {REVISIONS: rows})
        stream.amend()


def revisions(stream: Stream, start: datetime, end: datetime, where: Where) -> pl.DataFrame:
    """The last for each key. An import begins an epoch, and has analysed those before it."""
    schema = stream.pipeline.schema
    if (found := stream.archive.results(REVISIONS_VERSION, REVISIONS, start, DUSK, where)) is None:
        return schema.to_frame()
    found = found.filter(pl.col("time").is_between(start, end, closed="left"), epoch=stream.cursor().epoch)
    return found.unique(stream.pipeline.key, keep="last").select(schema.names())
