"""Which records a stream takes: those that fit its pipeline, and that it does not have yet."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import RECEIVED, REJECTED, TIME, Batch
from vastream.engines.order import once_each
from vastream.engines.spool import time_range
from vastream.engines.stream import Stream, now
from vastream.sources.messages import MAX_RAW_CHARACTERS
from vastream.stores.protocols import DAWN, DUSK


def conformed(stream: Stream, batch: Batch) -> Batch:
    """In the pipeline's schema, with the records that no window could hold set aside."""
    schema = stream.pipeline.schema
    try:
        records = batch.records.select(schema.names()).cast(schema)
    except pl.exceptions.PolarsError as error:
        problem = str(error).splitlines()[0]
        raise InputError(f"these are no records of the {stream.pipeline.name} pipeline: {problem}") from None
    rejected = batch.rejected
    if not (timed := records["time"].is_between(DAWN, DUSK, closed="left").fill_null(False)).all():
        untimed = records.filter(~timed).select(
            reason=pl.lit("its time is missing or impossible"),
            raw=pl.struct(pl.exclude("time")).struct.json_encode(),
        )
        records, rejected = records.filter(timed), pl.concat([rejected, untimed], how="diagonal")
    if stream.pipeline.revisable:
        records = _stamped(records, stream.pipeline.key)
    return Batch(records, rejected.with_columns(pl.col("raw").str.head(MAX_RAW_CHARACTERS)))


def _stamped(records: pl.DataFrame, key: tuple[str, ...]) -> pl.DataFrame:
    received = pl.lit(now(), TIME)
    if records.select(key).hash_rows().n_unique() < records.height:
        received += pl.duration(microseconds=pl.int_range(pl.len()).over(key))
    return records.with_columns(received.alias(RECEIVED))


def unknown(rejected: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    return rejected.join(known, REJECTED.names(), "anti", nulls_equal=True, maintain_order="left")


def unseen(stream: Stream, records: pl.DataFrame, pending: Sequence[pl.DataFrame] = ()) -> pl.DataFrame:
    """Those that neither the archive has, nor the records that are `pending` in the log."""
    identity = list(dict.fromkeys(["time", *stream.pipeline.key]))
    # A record that may be revised is new if anything in it differs from the one that stands.
    same = stream.pipeline.schema.names() if stream.pipeline.revisable else identity
    records = once_each(records, identity)
    first, last = time_range(records)
    revised = records.clear()
    if pending:
        known = once_each(pl.concat(pending, how="diagonal_relaxed"), identity)
        revised = records.join(known, identity, "semi", nulls_equal=True).join(
            known, same, "anti", nulls_equal=True
        )
        records = records.join(known, identity, "anti", nulls_equal=True)
    for known in stream.archive.records(first, last + timedelta(microseconds=1)):
        records = records.join(once_each(known, identity).select(same), same, "anti", nulls_equal=True)
    return pl.concat([records, revised])
