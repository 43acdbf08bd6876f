"""Bytes of any size, in pieces. A blob never changes, and counts only once something refers to it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from secrets import token_hex
from time import time_ns

from vastream.stores.cassandra.keyspace import Keyspace
from vastream.stores.cassandra.shelves import NEVER, Item, Shelf
from vastream.stores.encoding import Undecodable

PIECE_BYTES = 1 << 20

_HOUR = 3_600_000_000
_PIECE = "FROM {}.blobs WHERE stream = ? AND id = ? AND piece = ?"


class Missing(Undecodable):
    """It may have been replaced since its id was read."""


@dataclass(frozen=True)
class Blobs:
    """An id is TIME-CHANCE-PIECES."""

    keyspace: Keyspace
    stream: str

    def put(self, blobs: Sequence[bytes]) -> list[str]:
        now = time_ns() // 1_000
        ids = [f"{now}-{token_hex(6)}-{len(each) // PIECE_BYTES + 1}" for each in blobs]
        # Listed first, so that what a crash leaves can be found.
        self._written.put(map(_listed, ids))
        pieces = (
            (*key, data[key[2] * PIECE_BYTES : (key[2] + 1) * PIECE_BYTES])
            for id, data in zip(ids, blobs, strict=True)
            for key in self._pieces([id])
        )
        self.keyspace.run("INSERT INTO {}.blobs (stream, id, piece, data) VALUES (?, ?, ?, ?)", pieces)
        return ids

    def get(self, ids: Sequence[str]) -> Iterator[bytes]:
        pieces = self.keyspace.each(f"SELECT data {_PIECE}", self._pieces(ids))
        for id in ids:
            if not all(found := list(islice(pieces, _count(id)))):
                raise Missing(f'a block of stream "{self.stream}" is missing')
            yield b"".join(rows[0][0] for rows in found)

    def remove(self, ids: Collection[str]) -> None:
        self.keyspace.run(f"DELETE {_PIECE}", self._pieces(ids))
        self._written.remove(map(_listed, ids))

    def sweep(self, kept: Collection[str], before: int = NEVER) -> None:
        """Remove all others that were written before a time."""
        unused = (each.id for each in self._written.scan(end=before) if each.id not in kept)
        while some := list(islice(unused, 1_000)):
            self.remove(some)
        self._written.cut(min([before, *(_listed(id).time for id in kept)]))

    @property
    def _written(self) -> Shelf:
        return Shelf(self.keyspace, self.stream, "blobs", _HOUR)

    def _pieces(self, ids: Iterable[str]) -> Iterator[tuple[str, str, int]]:
        return ((self.stream, id, piece) for id in ids for piece in range(_count(id)))


def _count(id: str) -> int:
    return int(id.rpartition("-")[2])


def _listed(id: str) -> Item:
    return Item(int(id.partition("-")[0]), id)
