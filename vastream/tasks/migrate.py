"""Copies the streams of an embedded home into the lab's stores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from vastream.core.config import deployment, home
from vastream.core.deployment import Deployment
from vastream.core.errors import InputError
from vastream.engines.runs import warm_hot
from vastream.engines.stream import About, StoredVersion, Stream
from vastream.stores.catalog import open_archive, remove_stores, stream_names
from vastream.tasks.streams import stream_in, undisturbed
from vastream.tasks.transfer import ORIGIN, copy_stream, count_windows, origin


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
                copy_stream(source, target, progress)
                warm_hot(target, target.live())
        versions = target.all("version", StoredVersion)
        outcome, windows = "already there" if copied else "copied", count_windows(target, versions)
        yield Migrated(name, outcome, target.cursor().records, len(versions), windows)


def _make_room(source: Stream, lab: Deployment) -> bool:
    """Clear a broken copy, or a stream that never had a record. Tells whether it is there already."""
    there = open_archive(source.name, lab)
    if about := there.document("about"):
        if there.document(ORIGIN) == origin(source):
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
