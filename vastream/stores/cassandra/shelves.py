"""Rows in time order, cut into buckets of time so that no partition grows with the stream."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from vastream.stores.cassandra.keyspace import Keyspace

# In microseconds, beyond any record's time.
NEVER = 2**60

_BUCKET = "stream = ? AND shelf = ? AND bucket = ?"
_PAGE = 256


class Item(NamedTuple):
    time: int
    id: str = ""
    value: bytes = b""


@dataclass(frozen=True)
class Shelf:
    keyspace: Keyspace
    stream: str
    name: str
    # Of a bucket, in microseconds.
    width: int

    def put(self, items: Iterable[Item]) -> None:
        rows = [(*self._bucket(each.time), *each) for each in items]
        listing = "INSERT INTO {}.buckets (stream, shelf, bucket) VALUES (?, ?, ?)"
        self.keyspace.run(listing, {row[:3] for row in rows})
        insert = "INSERT INTO {}.shelves (stream, shelf, bucket, time, id, value) VALUES (?, ?, ?, ?, ?, ?)"
        self.keyspace.run(insert, rows)

    def remove(self, items: Iterable[Item]) -> None:
        query = f"DELETE FROM {{}}.shelves WHERE {_BUCKET} AND time = ? AND id = ?"
        self.keyspace.run(query, ((*self._bucket(each.time), each.time, each.id) for each in items))

    def scan(self, start: int = -NEVER, end: int = NEVER, *, backwards: bool = False) -> Iterator[Item]:
        """For a reader that may stop early."""
        query = self._range(backwards)
        for bucket in self._buckets(start, end, backwards):
            yield from map(Item._make, self.keyspace.pages(query, *bucket, start, end, size=_PAGE))

    def read(self, start: int = -NEVER, end: int = NEVER) -> Iterator[Item]:
        """For one that wants all, several buckets at a time."""
        asked = ((*bucket, start, end) for bucket in self._buckets(start, end, backwards=False))
        for rows in self.keyspace.each(self._range(backwards=False), asked):
            yield from map(Item._make, rows)

    def last(self, start: int, end: int, count: int) -> list[Item]:
        return list(islice(self.scan(start, end, backwards=True), count))[::-1]

    def cut(self, before: int = NEVER) -> None:
        """Remove all that is older than a time."""
        buckets = list(self._buckets(-NEVER, before, backwards=False))
        whole = [each for each in buckets if each[2] + self.width <= before]
        partly = [(*each, before) for each in buckets[len(whole) :]]
        self.keyspace.run(f"DELETE FROM {{}}.shelves WHERE {_BUCKET} AND time < ?", partly)
        for table in ("shelves", "buckets"):
            self.keyspace.run(f"DELETE FROM {{}}.{table} WHERE {_BUCKET}", whole)

    def _bucket(self, time: int) -> tuple[str, str, int]:
        return self.stream, self.name, time - time % self.width

    def _buckets(self, start: int, end: int, backwards: bool) -> Iterator[tuple[str, str, int]]:
        first, last = self._bucket(start), self._bucket(end - 1)
        if first >= last:
            return iter([first] if start < end else [])
        query = (
            "SELECT stream, shelf, bucket FROM {}.buckets WHERE stream = ? AND shelf = ?"
            f" AND bucket >= ? AND bucket < ? ORDER BY shelf {'DESC' if backwards else 'ASC'}"
        )
        return self.keyspace.pages(query, *first, end, size=_PAGE)

    def _range(self, backwards: bool) -> str:
        return (
            f"SELECT time, id, value FROM {{}}.shelves WHERE {_BUCKET} AND time >= ? AND time < ?"
            f" ORDER BY time {'DESC' if backwards else 'ASC'}"
        )


def shelf_names(keyspace: Keyspace, stream: str) -> list[str]:
    query = "SELECT shelf FROM {}.buckets WHERE stream = ? GROUP BY stream, shelf"
    return [name for (name,) in keyspace.rows(query, stream)]
