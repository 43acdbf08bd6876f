"""Puts records into a stream: through its log as they happen, or a whole file at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from threading import Event

import polars as pl

from vastream.core.config import login
from vastream.core.errors import InputError
from vastream.core.pipeline import Tables
from vastream.core.records import RECEIVED, REJECTED, TIME, Batch
from vastream.core.windows import Window
from vastream.engines.cursor import Document
from vastream.engines.order import once_each
from vastream.engines.runs import warm_hot
from vastream.engines.spool import Spool, time_range
from vastream.engines.steps import Engine, blamed, open_engine
from vastream.engines.stream import Decision, Live, Stream, flat, now
from vastream.engines.tally import Tally
from vastream.engines.versions import OnProgress, add_version, draft_version, fill, point
from vastream.sources.messages import MAX_RAW_CHARACTERS
from vastream.stores.protocols import DAWN, DUSK, KEPT_REJECTED
from vastream.tasks.jobs import Job, start_job
from vastream.tasks.patience import patiently
from vastream.tasks.replay import replay_together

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


def import_records(
    stream: Stream,
    batches: Iterable[Batch],
    changes: Mapping[str, object] | None = None,
    progress: OnProgress | None = None,
    engine: Engine | None = None,
    given: Tables | None = None,
) -> int:
    """Archive records of any order and age, and analyse the whole stream to its last window.

    Gives the version that is then live, which is as the live one with `changes` and the `given` tables.
    Nothing is stored until every batch has been read, and records that the stream already has are skipped.
    """
    stream.settings().changed(changes or {})
    with Spool() as spool:
        rejected, unkept = REJECTED.to_frame(), 0
        for batch in batches:
            batch = conformed(stream, batch)
            spool.add(batch.records)
            rejected = pl.concat([rejected, batch.rejected])
            rejected, unkept = rejected.tail(KEPT_REJECTED), unkept + max(0, rejected.height - KEPT_REJECTED)
            if progress:
                progress(0.0)
        with stream.turn():
            stream.archive.append("cursor", _additions(stream, spool.drain(), rejected, unkept))
            return _analyse_all(
                stream, changes or {}, stream.giving(given), progress, engine or open_engine()
            )


def start_import(
    stream: Stream,
    batches: Iterable[Batch],
    changes: Mapping[str, object] | None = None,
    given: Tables | None = None,
) -> Job:
    """`import_records` in the background. Bad settings are refused at once."""
    stream.settings().changed(changes or {})
    return start_job(stream, lambda told: import_records(stream, batches, changes, told, given=given))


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


def _additions(
    stream: Stream, frames: Iterable[pl.DataFrame], rejected: pl.DataFrame, unkept: int
) -> Iterator[tuple[Batch, str]]:
    """What is new to the stream, with the cursor after each part."""
    before = cursor = stream.cursor()
    analysed = stream.checkpoint(stream.live()).analysed
    for frame in frames:
        batch = Batch(unseen(stream, frame))
        cursor = cursor.counting(Tally.of(batch), now())
        if (batch.records["time"] < analysed).any():
            cursor = cursor.but(epoch=before.epoch + 1)
        yield batch, cursor.model_dump_json()
    if cursor.first is None:
        raise InputError("there is no record to import.")
    new = unknown(rejected, stream.archive.rejected())
    batch = Batch(stream.pipeline.schema.to_frame(), new)
    cursor = cursor.counting(Tally.of(batch), now())
    # Rejected records beyond those kept cannot be recognised, so they count only if all the others are new.
    total = cursor.rejected + (unkept if new.height == rejected.height else 0)
    yield batch, cursor.but(rejected=total, rest=cursor.last, limit=DUSK, streaming=False).model_dump_json()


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


def _analyse_all(
    stream: Stream,
    changes: Mapping[str, object],
    given: dict[str, str],
    progress: OnProgress | None,
    engine: Engine,
) -> int:
    live, cursor = stream.read("live", Live), stream.cursor()
    settings, checkpoint = stream.settings().changed(changes), stream.checkpoint(live.version)
    unused = not stream.archive.windows(live.version, DAWN, DUSK, last=1)
    if unused:
        stream.update_version(live.version, settings=flat(settings), given=given)
    missed_nothing = checkpoint.analysed == DAWN or (checkpoint.epoch == cursor.epoch and not cursor.late)
    if missed_nothing and (settings, given) == (stream.settings(), stream.version(live.version).given):
        fill(stream, [live.version], engine, progress)
        warm_hot(stream, live.version)
        return live.version
    version = add_version(stream, draft_version(stream, settings, given))
    replay_together(stream, [version], progress, engine)
    why = "An import brought earlier records, or other settings."
    after = Live(version=version, earlier=(*live.earlier, live.version))
    point(stream, after, Decision(kind="import", who=login(), why=why))
    return version
