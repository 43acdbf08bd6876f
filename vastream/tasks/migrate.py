"""Copies the streams of an embedded home into the lab's stores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from vastream.core.config import deployment, home
from vastream.core.deployment import Deployment
from vastream.core.errors import InputError, VastreamError
from vastream.core.records import Batch
from vastream.engines.cursor import Cursor
from vastream.engines.meter import METRICS_VERSION
from vastream.engines.runs import result_schema, warm_hot
from vastream.engines.stream import About, StoredVersion, Stream
from vastream.stores.catalog import open_archive, remove_stores, stream_names
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.streams import metrics, stream_in, undisturbed

_INSTANT = timedelta(microseconds=1)
# In the copy: the original's first version, which tells one stream from another of its name.
_ORIGIN = "migrated"


@dataclass(frozen=True)
class Migrated:
    stream: str
    # copied, or already there.
    outcome: str
    records: int
    versions: int
    windows: int


def migrate(
    names: Sequence[str] = (), progress: Callable[[str], object] = lambda _: None
) -> Iterator[Migrated]:
    """Copy the named streams, or all. The home is left as it is.

    A copy appears only when it is whole and has been counted again, so after a failure it is safe to repeat.
    """
    laptop, lab = (deployment().all_of(profile) for profile in ("laptop", "lab"))
    known = [name for name in stream_names(laptop) if open_archive(name, laptop).document("about")]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f'{home()} has no stream "{unknown[0]}". It has: {", ".join(known) or "none"}.')
    for name in names or known:
        about = About.model_validate_json(open_archive(name, laptop).document("about") or "")
        source = stream_in(laptop, name, about)
        with undisturbed(source):
            copied = _make_room(source, lab)
            target = stream_in(lab, name, about)
            if not copied:
                _copy(source, target, progress)
        yield Migrated(
            name, "already there" if copied else "copied", target.cursor().records, *_extent(target)
        )


def _origin(stream: Stream) -> str:
    return f'"{stream.version(1).created.isoformat()}"'


def _make_room(source: Stream, lab: Deployment) -> bool:
    """Clear a broken copy, or a stream that never had a record. Tells whether it is there already."""
    there = open_archive(source.name, lab)
    if about := there.document("about"):
        if there.document(_ORIGIN) == _origin(source):
            return True
        other = stream_in(lab, source.name, About.model_validate_json(about))
        if there.document("cursor") or other.log.waiting(""):
            cure = "Name the other streams, or delete it with: VASTREAM_PROFILE=lab vastream streams delete"
            raise InputError(f'the lab has another stream "{source.name}". {cure} {source.name}')
        with undisturbed(other):
            remove_stores(source.name, lab)
    elif source.name in stream_names(lab):
        remove_stores(source.name, lab)
    return False


def _copy(source: Stream, target: Stream, progress: Callable[[str], object]) -> None:
    documents = source.archive.documents("")
    target.archive.swap(_ORIGIN, None, _origin(source))
    progress(f"{source.name}: records")
    if "cursor" in documents:
        # A position means nothing in another log. What was still waiting goes into the new one.
        cursor = source.cursor()
        batches = (Batch(frame) for frame in source.archive.records(DAWN, DUSK))
        last = Batch(source.pipeline.schema.to_frame(), source.archive.rejected())
        moved = cursor.but(position="").model_dump_json()
        target.archive.append("cursor", ((batch, moved) for each in (batches, [last]) for batch in each))
    position = source.read("cursor", Cursor).position
    while entry := source.log.read(position):
        target.log.append(entry.batch)
        position = entry.position
    for version in source.all("version", StoredVersion):
        _copy_version(source, target, version, progress)
    for (time,), rows in metrics(source).group_by("time"):
        target.series.put(
            METRICS_VERSION, time, {"metrics": rows.select("metric", "value", window_start="time")}
        )
    for key in documents.keys() - {"about", "cursor"}:
        if key.startswith("report/"):
            target.archive.put_table(key, source.archive.table(key))
        target.archive.write(key, documents[key])
    if (_count(source), _extent(source)) != (_count(target), _extent(target)):
        raise VastreamError(
            f'the copy of stream "{source.name}" is not whole, and was not put to use. Try again.'
        )
    target.log.waiting("")
    target.archive.write("about", documents["about"])
    warm_hot(target, target.live())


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


def _count(stream: Stream) -> int:
    return sum(frame.height for frame in stream.archive.records(DAWN, DUSK))


def _extent(stream: Stream) -> tuple[int, int]:
    """How many versions it has, and how many windows in all of them."""
    versions = stream.all("version", StoredVersion)
    return len(versions), sum(len(stream.archive.windows(each.number, DAWN, DUSK)) for each in versions)
