"""What the store keeps in memory: three layers under one budget, each forgetting its least recently used."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import cache
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from vastream.core.config import deployment

T = TypeVar("T")

# For its key and its Python objects.
_PER_ENTRY = 600


class Layer:
    """Values tell their size by `nbytes`, or else by their length.

    A click looks up some thousands of keys, and `cachetools` takes five times as long over each.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity, self.used = capacity, 0
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if (found := self._kept.get(key)) is None:
                return None
            self._kept.move_to_end(key)
            return found[0]

    def put(self, key: Hashable, value: T) -> T:
        """Also for a value that has grown."""
        with self._lock:
            return self._put(key, value)

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """Threads that make it at once all get the first one's."""
        found: T | None = self.get(key)
        if found is not None:
            return found
        made = make()
        with self._lock:
            return self._put(key, self._kept[key][0] if key in self._kept else made)

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self.used = 0

    def _put(self, key: Hashable, value: T) -> T:
        self.used -= self._kept.pop(key, (None, 0))[1]
        if (size := _size(value)) <= self.capacity:
            self._kept[key], self.used = (value, size), self.used + size
        while self.used > self.capacity:
            self.used -= self._kept.popitem(last=False)[1][1]
        return value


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
