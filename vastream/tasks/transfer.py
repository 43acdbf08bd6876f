"""Copies a stream from stores of any form into empty ones of any other."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

import polars as pl

from vastream.core.errors import VastreamError
from vastream.core.records import Batch
from vastream.engines.cursor import Cursor
from vastream.engines.meter import METRICS_VERSION
from vastream.engines.runs import result_schema
from vastream.engines.stream import StoredVersion, Stream
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.revisions import REVISIONS, REVISIONS_VERSION
from vastream.tasks.status import metrics

# In the copy: the original's first version, which tells one stream from another of its name.
ORIGIN = "migrated"
_INSTANT = timedelta(microseconds=1)


def origin(stream: Stream) -> str:
    return f'"{stream.version(1).created.isoformat()}"'


def copy_stream(
    source: Stream, target: Stream, progress: Callable[[str], object], metrics_from: datetime = DAWN
) -> None:
    """The caller holds the source's turn. Its feeds and replays may go on.

    The copy can be opened only once it is whole and has been counted again.
    """
    # Before all else, so that no feed's place and no checkpoint is ahead of what is copied.
    documents = source.archive.documents("")
    versions = [
        StoredVersion.model_validate_json(it) for key, it in documents.items() if key.startswith("version/")
    ]
    target.archive.swap(ORIGIN, None, origin(source))
    progress(f"{source.name}: records")
    if "cursor" in documents:
        # A position means nothing in another log. What was still waiting goes into the new one.
        batches = (Batch(frame) for frame in source.archive.records(DAWN, DUSK))
        last = Batch(source.pipeline.schema.to_frame(), source.archive.rejected())
        moved = source.cursor().but(position="").model_dump_json()
        target.archive.append("cursor", ((batch, moved) for each in (batches, [last]) for batch in each))
    _copy_log(source, target)
    _copy_revisions(source, target)
    for version in versions:
        _copy_version(source, target, version, progress)
    for (time,), rows in metrics(source, metrics_from).group_by("time"):
        target.series.put(
            METRICS_VERSION, time, {"metrics": rows.select("metric", "value", window_start="time")}
        )
    for key in documents.keys() - {"about", "cursor"}:
        if key.startswith("report/"):
            target.archive.put_table(key, source.archive.table(key))
        target.archive.write(key, documents[key])
    # A replay that is under way starts afresh in the copy.
    settled = [each for each in versions if each.state == "ready"]
    if len({(_count_records(each), count_windows(each, settled)) for each in (source, target)}) > 1:
        raise VastreamError(
            f'the copy of stream "{source.name}" is not whole, and was not put to use. Try again.'
        )
    target.log.waiting("")
    target.archive.write("about", documents["about"])


def count_windows(stream: Stream, versions: Sequence[StoredVersion]) -> int:
    return sum(len(stream.archive.windows(each.number, DAWN, DUSK)) for each in versions)


def _count_records(stream: Stream) -> int:
    return sum(frame.height for frame in stream.archive.records(DAWN, DUSK))


def _copy_log(source: Stream, target: Stream) -> None:
    """At least what waits now. A feed may never let it run dry."""
    position = source.read("cursor", Cursor).position
    for _ in range(source.log.waiting(position)):
        if (entry := source.log.read(position)) is None:
            break
        records, position = entry.batch.records, entry.position
        # Lanes become one, in which none may run ahead of another.
        merged = records.sort("time", maintain_order=True) if len(entry.lanes) > 1 else records
        target.log.append(Batch(merged, entry.batch.rejected))
        if entry.caught_up:
            break


def _copy_revisions(source: Stream, target: Stream) -> None:
    for time in source.archive.windows(REVISIONS_VERSION, DAWN, DUSK):
        if (
            rows := source.archive.results(REVISIONS_VERSION, REVISIONS, time, time + _INSTANT, {})
        ) is not None:
            target.archive.put_results(REVISIONS_VERSION, time, {REVISIONS: rows})


def _copy_version(
    source: Stream, target: Stream, version: StoredVersion, progress: Callable[[str], object]
) -> None:
    number = version.number
    for key in version.given.values():
        target.archive.put_table(key, source.archive.table(key))
    starts = source.archive.windows(number, DAWN, DUSK)
    for done, start in enumerate(starts):
        progress(f"{source.name}: version {number}, window {done + 1:,} of {len(starts):,}")

        def tables(read: Callable[..., pl.DataFrame | None], names: Sequence[str]) -> dict[str, pl.DataFrame]:
            found = {name: read(number, name, start, start + _INSTANT, {}) for name in names}  # noqa: B023
            return {
                name: result_schema(source, name).to_frame() if each is None else each
                for name, each in found.items()
            }

        if source.pipeline.series:
            target.series.put(number, start, tables(source.series.points, list(source.pipeline.series)))
        target.archive.put_results(
            number, start, tables(source.archive.results, list(source.pipeline.results))
        )
    checkpoint = source.checkpoint(number).model_dump_json()
    target.archive.save_state(number, source.archive.state(number), f"checkpoint/{number}", checkpoint)
