"""The streams of the home, and the stores of each in the configured forms."""

import re
import shutil
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from vastream.core.config import home, store_forms
from vastream.core.errors import InputError
from vastream.stores.embedded.archive import FILE, EmbeddedArchive
from vastream.stores.embedded.hot import EmbeddedHot
from vastream.stores.embedded.log import EmbeddedLog
from vastream.stores.embedded.series import EmbeddedSeries
from vastream.stores.protocols import Archive, Hot, Log, Series

# Safe as a folder on any file system, and as a topic or key on any server.
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Stores(NamedTuple):
    log: Log
    hot: Hot
    archive: Archive
    series: Series


def stream_names() -> list[str]:
    found = (file.parent.name for file in _streams().glob(f"*/{FILE}"))
    return sorted(name for name in found if NAME.fullmatch(name))


def open_stores(stream: str) -> Stores:
    """Nothing is made until a store is used."""
    if not NAME.fullmatch(stream):
        raise InputError(
            f'"{stream[:80]}" cannot name a stream. '
            "Use up to 64 lower-case letters, digits, - and _, starting with a letter or digit."
        )
    return _embedded(_streams() / stream)


def remove_stores(stream: str) -> None:
    """Renamed first, so that a crash leaves no half of a stream."""
    shutil.rmtree((_streams() / stream).rename(_streams() / f".deleted-{uuid4().hex}"))
    _embedded.cache_clear()


def _streams() -> Path:
    store_forms()  # Refuses any form but the embedded one.
    return home() / "streams"


@lru_cache(maxsize=16)
def _embedded(folder: Path) -> Stores:
    """Kept, so that each click on a page finds its connections open."""
    return Stores(EmbeddedLog(folder), EmbeddedHot(folder), EmbeddedArchive(folder), EmbeddedSeries(folder))
