"""Puts a whole file into a stream at once, past its log, and analyses it."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from vastream.core.config import login
from vastream.core.errors import InputError
from vastream.core.pipeline import Tables
from vastream.core.records import REJECTED, Batch
from vastream.engines.runs import warm_hot
from vastream.engines.spool import Spool
from vastream.engines.steps import Engine, open_engine
from vastream.engines.stream import Decision, Live, Stream, flat, now
from vastream.engines.tally import Tally
from vastream.engines.versions import OnProgress, add_version, draft_version, fill, point
from vastream.stores.protocols import DAWN, DUSK, KEPT_REJECTED
from vastream.tasks.admitting import conformed, unknown, unseen
from vastream.tasks.jobs import Job, start_job
from vastream.tasks.replay import replay_together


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
