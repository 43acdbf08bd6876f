"""What the store keeps in memory: three layers under one budget, each forgetting its least recently used."""

from collections.abc import Callable, Hashable
from functools import cache
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from vastream.core.config import deployment

T = TypeVar("T")

# For its key and its Python objects.
_PER_ENTRY = 600


class Layer:
    """Values tell their size by `nbytes`, or else by their length."""

    def __init__(self, capacity: int) -> None:
        self._kept: LRUCache[Hashable, Any] = LRUCache(capacity, _size)
        self._lock = Lock()

    @property
    def used(self) -> int:
        return int(self._kept.currsize)

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._kept.get(key)

    def put(self, key: Hashable, value: T) -> T:
        if _size(value) <= self._kept.maxsize:
            with self._lock:
                self._kept[key] = value
        return value

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        found: T | None = self.get(key)
        return self.put(key, make()) if found is None else found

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
    return Memory(Layer(budget() // 4), Layer(budget() // 2), Layer(budget() // 4))


def _size(value: Any) -> int:
    return _PER_ENTRY + int(value.nbytes if hasattr(value, "nbytes") else len(value))
