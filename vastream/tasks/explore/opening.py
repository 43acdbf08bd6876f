"""Opens tables without keeping a screen waiting, since a stream's may first have much to copy."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from cachetools import LRUCache

from vastream.core.config import home
from vastream.tables.table import Table
from vastream.tasks.tables import current_table

_PATIENCE_SECONDS = 0.3


@dataclass
class _Opening:
    future: Future[Table] = field(default_factory=Future)
    share: float = 0
    # As it was when last opened.
    table: Table | None = None


_openings: LRUCache[tuple[Path, str], _Opening] = LRUCache(64)
_threads, _lock = ThreadPoolExecutor(4, thread_name_prefix="opening"), Lock()


def table_or_progress(name: str) -> Table | float:
    """The newest state that is ready, or else the share of it that has been copied."""
    with _lock:
        if (now := _openings.get((home(), name))) is None:
            now = _openings[home(), name] = _Opening()
            now.future.cancel()
        if now.future.done():
            now.future = _threads.submit(_open, name, now)
        future = now.future
    if wait([future], _PATIENCE_SECONDS).done:
        return future.result()
    return now.table or now.share


def _open(name: str, into: _Opening) -> Table:
    try:
        into.table = current_table(name, lambda share: setattr(into, "share", share))
    except Exception:
        into.table = None
        raise
    return into.table
