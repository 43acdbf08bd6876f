"""Opens and lists streams, and says how each is doing."""

import re
import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath

import polars as pl

from vastream.core.config import home
from vastream.core.errors import InputError, VastreamError
from vastream.core.windows import Window
from vastream.engines.stream import (
    MOMENT,
    About,
    Notes,
    StoredVersion,
    Stream,
    Trouble,
    flat,
    now,
    version_lock,
)
from vastream.stores.catalog import open_stores, remove_stores, stream_names
from vastream.stores.protocols import DAWN, DUSK, Busy
from vastream.tasks.workspace import load_pipeline

__all__ = [
    "Status",
    "Stream",
    "delete_stream",
    "list_streams",
    "name_for",
    "notes",
    "open_stream",
    "rejected",
    "set_notes",
    "sources",
    "status",
]


@dataclass(frozen=True)
class Status:
    # `records` includes the late ones, and repeats that came through the log.
    records: int
    late: int
    rejected: int
    version: int
    newest: Window | None
    # The times of the earliest and latest record.
    first: datetime | None
    last: datetime | None
    simulated: bool
    worker_alive: bool
    # A worker has taken records from the log within the idle time.
    arriving: bool
    error: str | None
    # Changes when results, versions, labels or the error do, but not with the counts alone.
    revision: str
    # Changes when a stored window's results may have, but not with a new window.
    edition: str


def open_stream(
    name: str,
    pipeline: str | None = None,
    *,
    create: bool = False,
    simulated: bool = False,
    changes: Mapping[str, object] | None = None,
) -> Stream:
    """A stream, which must be of `pipeline` if that is given.

    With `create`, a missing one is made for `pipeline`, with its default settings and `changes` as version 1.
    """
    stores = open_stores(name)
    stored = stores.archive.document("about") if name in stream_names() else None
    if stored is None:
        if not (create and pipeline):
            known = (
                f"The streams are: {', '.join(names)}." if (names := list_streams()) else "There is none yet."
            )
            raise InputError(f'there is no stream "{name}". {known}')
        settings = flat(load_pipeline(pipeline).settings.changed(changes or {}))
        first = StoredVersion(number=1, settings=settings, created=now())
        stores.archive.swap("version/1", None, first.model_dump_json())
        stores.archive.swap("about", None, About(pipeline=pipeline, simulated=simulated).model_dump_json())
        return open_stream(name, pipeline, create=True, simulated=simulated)
    about = About.model_validate_json(stored)
    if pipeline not in (None, about.pipeline):
        raise InputError(f'stream "{name}" belongs to the {about.pipeline} pipeline. Choose another name.')
    if create and simulated != about.simulated:
        kind = "simulated" if about.simulated else "real"
        raise InputError(f'stream "{name}" holds {kind} records only. Choose another name.')
    return Stream(name, load_pipeline(about.pipeline), about.simulated, *stores)


def list_streams(pipeline: str | None = None) -> list[str]:
    """The names of the streams that can be opened and have taken anything in, most recently active first."""
    active = {}
    for name in stream_names():
        # One damaged stream must not hide the others. Opening it by name tells what is wrong.
        with suppress(VastreamError):
            if open_stores(name).archive.document("cursor"):
                active[name] = open_stream(name, pipeline).cursor().active or DAWN
    return sorted(active, key=active.__getitem__, reverse=True)


def delete_stream(name: str) -> None:
    """Delete its records, results, versions and labels for good. Refused while anything works on it."""
    stream = open_stream(name)
    versions = [version_lock(each.number) for each in stream.all("version", StoredVersion)]
    with ExitStack() as held:
        try:
            for lock in ("worker", "demo", "turn", *versions):
                held.enter_context(stream.archive.lock(lock, MOMENT))
        except Busy:
            raise InputError(
                f'stream "{name}" is in use. Stop vastream serve or the command that has it.'
            ) from None
        remove_stores(name)


def name_for(file: str) -> str:
    """A stream name made from a file's.

    >>> name_for("../Été 2024.jsonl.gz")
    'ete-2024'
    """
    stem = PurePath(file.removesuffix(".gz")).stem
    plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[:64] or f"file-{zlib.crc32(ascii(stem).encode()):08x}"


def status(stream: Stream) -> Status:
    version, cursor = stream.live(), stream.cursor()
    settings, alive = stream.settings(version), stream.held("worker")
    newest = stream.archive.windows(version, DAWN, DUSK, last=1)
    error = stream.read("trouble", Trouble).error
    stored = home(), stream.name, cursor.epoch, sorted(stream.archive.documents("version/"))
    return Status(
        records=cursor.records,
        late=cursor.late,
        rejected=cursor.rejected,
        version=version,
        newest=Window.containing(newest[0], settings.window) if newest else None,
        first=cursor.first,
        last=cursor.last,
        simulated=stream.simulated,
        worker_alive=alive,
        arriving=alive and cursor.streaming and now() - (cursor.active or DAWN) < settings.idle,
        error=error,
        revision=_digest(version, newest, error, stored, stream.archive.document("labelled")),
        edition=_digest(stored),
    )


def rejected(stream: Stream) -> pl.DataFrame:
    """The last 10,000 records that were set aside, oldest first."""
    return stream.archive.rejected()


def notes(stream: Stream) -> tuple[str, ...]:
    return stream.read("notes", Notes).said


def set_notes(stream: Stream, said: Sequence[str]) -> None:
    stream.write("notes", Notes(said=tuple(said)))


def sources(stream: Stream) -> dict[str, int]:
    """How many records each of the first 100 sources gave, most first."""
    return dict(sorted(stream.cursor().sources.items(), key=lambda each: -each[1]))


def _digest(*values: object) -> str:
    return f"{zlib.crc32(ascii(values).encode()):08x}"
