"""Opens, makes, lists and deletes streams."""

import logging
import re
import unicodedata
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import PurePath

from vastream.core.deployment import Deployment
from vastream.core.errors import InputError, Unreachable, VastreamError
from vastream.core.pipeline import Tables
from vastream.engines.cursor import Cursor
from vastream.engines.stream import (
    DEMO,
    MOMENT,
    TURN,
    WORKER,
    About,
    StoredVersion,
    Stream,
    flat,
    now,
    version_lock,
)
from vastream.sources.messages import JsonMessages
from vastream.stores.catalog import open_archive, open_stores, remove_stores, stream_names
from vastream.stores.protocols import DAWN, Busy
from vastream.tasks.workspace import load_pipeline

__all__ = ["Stream", "create_stream", "delete_stream", "list_streams", "name_for", "open_stream"]

_AWAITING = "awaiting"

logger = logging.getLogger(__name__)


def open_stream(
    name: str,
    pipeline: str | None = None,
    *,
    create: bool = False,
    simulated: bool = False,
    changes: Mapping[str, object] | None = None,
    where: Deployment | None = None,
) -> Stream:
    """A stream, which must be of `pipeline` if that is given.

    With `create`, a missing one is made for `pipeline`, with its default settings and `changes` as version 1.
    """
    archive = open_archive(name, where)
    stored = archive.document("about") if name in stream_names(where) else None
    if stored is None:
        if not (create and pipeline):
            names = list_streams()
            known = f"The streams are: {', '.join(names)}." if names else "There is none yet."
            raise InputError(f'there is no stream "{name}". {known}')
        settings = flat(load_pipeline(pipeline).settings.changed(changes or {}))
        first = StoredVersion(number=1, settings=settings, created=now())
        archive.swap("version/1", None, first.model_dump_json())
        archive.swap("about", None, About(pipeline=pipeline, simulated=simulated).model_dump_json())
        return open_stream(name, pipeline, create=True, simulated=simulated, where=where)
    about = About.parsed(stored, name)
    if pipeline not in (None, about.pipeline):
        raise InputError(f'stream "{name}" belongs to the {about.pipeline} pipeline. Choose another name.')
    if create and simulated != about.simulated:
        kind = "simulated" if about.simulated else "real"
        raise InputError(f'stream "{name}" holds {kind} records only. Choose another name.')
    return stream_in(where, name, about)


def stream_in(where: Deployment | None, name: str, about: About) -> Stream:
    """With the stores of a deployment, by default the configured one. It need not be there yet."""
    pipeline = load_pipeline(about.pipeline)
    return Stream(name, pipeline, about.simulated, *open_stores(name, JsonMessages.of(pipeline), where))


def create_stream(
    name: str,
    pipeline: str,
    changes: Mapping[str, object] | None = None,
    given: Tables | None = None,
    where: Deployment | None = None,
) -> Stream:
    """A stream that is ready for records through its log. Until it has any, its settings can be changed."""
    stream = open_stream(name, pipeline, create=True, changes=changes, where=where)
    settings, keys = stream.settings().changed(changes or {}), stream.giving(given)
    if (settings, keys) != (stream.settings(), stream.version(stream.live()).given):
        with stream.turn():
            if stream.cursor().records:
                cure = f"Name a new stream, or try other settings with: vastream streams replay {name}"
                raise InputError(
                    f'stream "{name}" has records, so its settings and stations are fixed. {cure}'
                )
            stream.update_version(stream.live(), settings=flat(settings), given=keys)
    stream.archive.write(_AWAITING, "{}")
    # Looking at a log makes it.
    stream.log.waiting("")
    return stream


def list_streams(pipeline: str | None = None, *, awaiting: bool = False) -> list[str]:
    """The names of the streams that can be opened and have taken anything in, most recently active first.

    With `awaiting`, also those that `create_stream` has made ready for their first records.
    """
    active = {}
    for name in stream_names():
        # One damaged stream must not hide the others.
        try:
            about, cursor = map((archive := open_archive(name)).document, ("about", "cursor"))
            cursor = cursor or (archive.document(_AWAITING) if awaiting else None)
            if about and cursor and pipeline in (None, found := About.parsed(about, name).pipeline):
                load_pipeline(found)
                active[name] = Cursor.parsed(cursor, name).active or DAWN
        except Unreachable:
            raise
        except VastreamError as error:
            _warn_of(name, str(error))
    return sorted(active, key=active.__getitem__, reverse=True)


@lru_cache(maxsize=256)
def _warn_of(name: str, problem: str) -> None:
    """Once, however often a page looks."""
    logger.warning('The stream "%s" cannot be opened: %s', name, problem)


def delete_stream(name: str) -> None:
    """Delete its records, results, versions and labels for good. Refused while anything works on it."""
    with undisturbed(open_stream(name)):
        remove_stores(name)


@contextmanager
def undisturbed(stream: Stream) -> Iterator[None]:
    """Hold all of a stream's locks, or refuse."""
    versions = [version_lock(each.number) for each in stream.all("version", StoredVersion)]
    with ExitStack() as held:
        try:
            for lock in (WORKER, DEMO, TURN, *versions):
                held.enter_context(stream.archive.lock(lock, MOMENT))
        except Busy:
            raise InputError(
                f'stream "{stream.name}" is in use. Stop vastream serve or the command that has it.'
            ) from None
        yield


def name_for(file: str) -> str:
    """A stream name made from a file's.

    >>> name_for("../Été 2024.jsonl.gz")
    'ete-2024'
    """
    stem = PurePath(file.removesuffix(".gz")).stem
    plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[:64] or f"file-{zlib.crc32(ascii(stem).encode()):08x}"
