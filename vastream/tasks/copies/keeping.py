"""Keeps a copy up to date. Its mark is committed with its segments, so no row is lost or doubled."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from time import time
from typing import Any

from vastream.core.config import deployment
from vastream.stores.catalog import streams_folder
from vastream.tables import writing
from vastream.tables.column import Damaged
from vastream.tables.table import MANIFEST, Table, open_table

# A chart that is being drawn may still read a segment that has just been merged or written again.
GRACE_SECONDS = 60
UNUSED_SECONDS = 3_600
_OUTDATED = ".outdated"

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Source:
    """What is copied, as it stands at one moment."""

    # Each one's type, by name.
    columns: dict[str, str]
    partition_by: tuple[str, ...]
    # When this differs, the copy starts over.
    origin: object
    # When this differs, there is more to copy.
    extent: object
    # (the table, the place that it had reached, or None) -> (a draft with the rest, its place, for JSON)
    extend: Callable[[Table, Any], tuple[Table, Any]]

    def mark(self) -> dict[str, str]:
        origin = self.columns, self.partition_by, self.origin
        return {"origin": digest(origin), "extent": digest(self.extent)}


def current(folder: Path, look: Callable[[], Source]) -> Table:
    table, had = _opened(folder)
    if table and look().mark().items() <= had.items():
        return table
    with writing.locked(folder, GRACE_SECONDS):
        # Both again, since another may have done the work meanwhile.
        (table, had), mark = _opened(folder), (source := look()).mark()
        if table and mark.items() <= had.items():
            return table
        if not table or had.get("origin") != mark["origin"]:
            table, had = writing.empty(folder, source.columns, source.partition_by), {}
        table, place = source.extend(table, had.get("place"))
        return writing.commit(table, {**mark, "place": place})


def forget_oldest(parent: Path, kept: int) -> None:
    """Of the copies in a folder, those that were written longest ago."""
    # Another may be forgetting them too.
    with suppress(FileNotFoundError):
        for manifest in sorted(parent.glob(f"*/{MANIFEST}"), key=lambda it: -it.stat().st_mtime)[kept:]:
            _forget(manifest.parent)


def copies_folder(stream: str) -> Path:
    """Among the stream's own files, so that they go when it does."""
    return streams_folder(deployment()) / stream / "tables"


def outdate(stream: str) -> None:
    """Its copies may hold what has just been erased."""
    if copies_folder(stream).is_dir():
        (copies_folder(stream) / _OUTDATED).touch()


def forget_outdated(stream: str) -> None:
    """A copy is brought up to date when it is opened. One that nobody opens has to go."""
    with suppress(FileNotFoundError):
        before = min((copies_folder(stream) / _OUTDATED).stat().st_mtime, time() - UNUSED_SECONDS)
        for manifest in list(copies_folder(stream).rglob(MANIFEST)):
            if manifest.stat().st_mtime < before:
                _forget(manifest.parent)


def _forget(folder: Path) -> None:
    with writing.locked(folder):
        writing.drop(folder)


def digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:24]


def _opened(folder: Path) -> tuple[Table | None, dict[str, Any]]:
    """With its mark. A damaged copy is as good as none."""
    with suppress(Damaged):
        if (table := open_table(folder)) and isinstance(table.manifest.mark, dict):
            return table, table.manifest.mark
    return None, {}
