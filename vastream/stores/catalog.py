"""The streams that there are, and the stores of each in the configured forms."""

import re
import shutil
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from vastream.core.config import deployment, home
from vastream.core.deployment import EMBEDDED, SERVERS, Deployment
from vastream.core.errors import InputError
from vastream.core.extras import needing_extra
from vastream.stores.embedded.archive import FILE, EmbeddedArchive
from vastream.stores.embedded.hot import EmbeddedHot
from vastream.stores.embedded.log import EmbeddedLog
from vastream.stores.embedded.series import EmbeddedSeries
from vastream.stores.protocols import Archive, Codec, Hot, Log, Series, ServerForm

# Safe as a folder on any file system, and as a topic or key on any server.
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")

_EMBEDDED: dict[str, Callable[[Path], object]] = {
    "log": EmbeddedLog,
    "hot": EmbeddedHot,
    "archive": EmbeddedArchive,
    "series": EmbeddedSeries,
}


class Stores(NamedTuple):
    log: Log
    hot: Hot
    archive: Archive
    series: Series


def server_form(name: str) -> Any:
    """The module of a server, which is a `ServerForm`. Its driver is imported only now."""
    with needing_extra("lab"):
        return import_module(f"vastream.stores.{name}")


def stream_names(where: Deployment | None = None) -> list[str]:
    where = where or deployment()
    if (form := where.form("archive")) != EMBEDDED:
        return sorted(server_form(form).stream_names(where))
    found = (file.parent.name for file in streams_folder(where).glob(f"*/{FILE}"))
    return sorted(name for name in found if NAME.fullmatch(name))


def open_archive(stream: str, where: Deployment | None = None) -> Archive:
    """Nothing is made until a store is used."""
    archive: Archive = _open("archive", *_place(stream, where), None)
    return archive


def open_hot(stream: str) -> Hot:
    hot: Hot = _open("hot", *_place(stream, None), None)
    return hot


def open_stores(stream: str, codec: Codec, where: Deployment | None = None) -> Stores:
    folder, where = _place(stream, where)
    return Stores(*(_open(role, folder, where, codec if role == "log" else None) for role in SERVERS))


def remove_stores(stream: str, where: Deployment | None = None) -> None:
    """The archive goes last, since it lists the stream: after a crash, removing again finishes."""
    folder, where = _place(stream, where)
    forms = [where.form(role) for role in ("log", "hot", "series", "archive")]
    for form in forms:
        if form != EMBEDDED:
            served: ServerForm = server_form(form)
            served.erase(where, stream)
    # Also with no embedded store, since the copies of its tables lie there.
    if folder.exists():
        folder.rename(folder.with_name(f".deleted-{uuid4().hex}"))
    # With what an earlier removal left when it was interrupted.
    for deleted in folder.parent.glob(".deleted-*"):
        shutil.rmtree(deleted, ignore_errors=True)
    _open.cache_clear()


def streams_folder(where: Deployment) -> Path:
    """A stream of the lab is not the laptop's of that name, so any files of its own lie apart."""
    return home() / ("streams" if where.form("archive") == EMBEDDED else f"streams-{where.namespace}")


def checked_name(name: str, of: str) -> str:
    if not NAME.fullmatch(name):
        hint = f" Did you mean {name.lower()}?" if NAME.fullmatch(name.lower()) else ""
        raise InputError(
            f'"{name[:80]}" cannot name a {of}. '
            f"Use up to 64 lower-case letters, digits, - and _, starting with a letter or digit.{hint}"
        )
    return name


def _place(stream: str, where: Deployment | None) -> tuple[Path, Deployment]:
    name, where = checked_name(stream, "stream"), where or deployment()
    return streams_folder(where) / name, where


@lru_cache(maxsize=128)
def _open(role: str, folder: Path, where: Deployment, codec: Codec | None) -> Any:
    """Kept, so that each click on a page finds its connections open."""
    if (form := where.form(role)) == EMBEDDED:
        return _EMBEDDED[role](folder)
    return server_form(form).open_store(where, folder.name, *([codec] if codec else []))
