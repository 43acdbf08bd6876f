"""Results: a shelf for each table of each version, and one that lists the version's windows."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from vastream.core.pipeline import Tables
from vastream.stores.cassandra.blobs import Blobs
from vastream.stores.cassandra.connection import explained
from vastream.stores.cassandra.shelves import NEVER, Item, Shelf, shelf_names
from vastream.stores.encoding import to_arrow
from vastream.stores.layout import ROW, Slicing, results_in, slice_filter
from vastream.stores.protocols import Where

# A table of up to this many bytes lies on its shelf. A day of one-second windows then stays under 100 MB.
_INLINE_BYTES = 1_024
_DAY = 86_400_000_000
_SLICING = Slicing(above=8_192, rows=4_096)
# The first byte of a value: a table follows, or a list of blobs with their bounds.
_TABLE, _BLOBS = b"t", b"b"


class Results:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def put(self, version: int, start: int, tables: Tables) -> None:
        def put_table(name: str) -> None:
            self._shelf(f"results/{version}/{name}").put([Item(start, value=self._value(tables[name]))])

        with ThreadPoolExecutor(4, "results") as threads:
            list(threads.map(put_table, tables))
        self._shelf(f"results/{version}").put([Item(start)])

    def windows(self, version: int, start: int, end: int, last: int | None) -> list[int]:
        shelf = self._shelf(f"results/{version}")
        return [
            each.time for each in (shelf.read(start, end) if last is None else shelf.last(start, end, last))
        ]

    def rows(self, version: int, table: str, start: int, end: int, where: Where) -> pl.DataFrame | None:
        items, may_match = (
            list(self._shelf(f"results/{version}/{table}").read(start, end)),
            slice_filter(where),
        )
        ids = [id for id, low, high in _blobs_of(items) if may_match(low, high)]
        with explained(self._blobs.keyspace.server):
            blocks = [*(each.value[1:] for each in items if each.value[:1] == _TABLE), *self._blobs.get(ids)]
            return results_in(blocks, start, end, where) if blocks else None

    def cut(self, before: int = NEVER, version: int | None = None) -> None:
        """Of one version or all. A list of windows goes before its tables."""
        for shelf in self._shelves():
            if version is None or shelf.name.split("/")[1] == str(version):
                ids = [id for id, *_ in _blobs_of(shelf.read(end=before))]
                shelf.cut(before)
                self._blobs.remove(ids)

    def blob_ids(self) -> set[str]:
        return {id for shelf in self._shelves() for id, *_ in _blobs_of(shelf.read())}

    def _value(self, table: pl.DataFrame) -> bytes:
        if table.is_empty():
            return _BLOBS + b"{}"
        table = table.with_row_index(ROW)
        slices = _SLICING.slices(table)
        blocks = [each.data for each in slices] or [to_arrow(table)]
        if not slices and len(blocks[0]) <= _INLINE_BYTES:
            return _TABLE + blocks[0]
        bounds = [[each.low, each.high] for each in slices] or [[]]
        return _BLOBS + json.dumps(dict(zip(self._blobs.put(blocks), bounds, strict=True))).encode()

    def _shelf(self, name: str) -> Shelf:
        return Shelf(self._blobs.keyspace, self._blobs.stream, name, _DAY)

    def _shelves(self) -> list[Shelf]:
        names = shelf_names(self._blobs.keyspace, self._blobs.stream)
        return [self._shelf(name) for name in names if name.startswith("results/")]


def _blobs_of(items: Iterable[Item]) -> list[tuple[str, str | None, str | None]]:
    listed = (json.loads(each.value[1:]) for each in items if each.value[:1] == _BLOBS)
    return [(id, *(bounds or (None, None))) for each in listed for id, bounds in each.items()]
