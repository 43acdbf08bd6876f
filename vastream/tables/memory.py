"""What the store keeps in memory: three layers under one budget, each forgetting its least recently used."""

from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from vastream.core.config import deployment

T = TypeVar("T")

# For its key and its Python objects.
_PER_ENTRY = 600


class Layer:
    """Values tell their size by `nbytes`, or else by their length."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self._lock = capacity, RLock()
        self._kept: LRUCache[Hashable, Any] = LRUCache(capacity, _size)

    @property
    def used(self) -> int:
        return int(self._kept.currsize)

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._kept.get(key)

    def put(self, key: Hashable, value: T) -> T:
        """Also for a value that has grown."""
        with self._lock:
            self._kept.pop(key, None)
            if _size(value) <= self.capacity:
                self._kept[key] = value
        return value

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """Threads that make it at once all get the first one's."""
        found: T | None = self.get(key)
        if found is not None:
            return found
        made = make()
        with self._lock:
            first: T = self._kept.get(key, made)
            return self.put(key, first)

    def forget(self, folder: Path) -> None:
        """What was kept of the files in it. Such a key is a file's path, or begins with one."""
        with self._lock:
            for key in list(self._kept):
                if str(key[0] if isinstance(key, tuple) else key).startswith(str(folder)):
                    del self._kept[key]

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()


class Memory(NamedTuple):
    # Files as they are on disk.
    compressed: Layer
    # Dictionaries and ids, ready to scan.
    plain: Layer
    # What queries have found.
    results: Layer


def budget() -> int:
    return deployment().tables.memory_mb << 20


@cache
def memory() -> Memory:
    return Memory(*(Layer(budget() * sixteenths // 16) for sixteenths in (2, 11, 3)))


def _size(value: Any) -> int:
    return _PER_ENTRY + int(value.nbytes if hasattr(value, "nbytes") else len(value))
