"""Raw records: blocks in a depot, which one small document, the head, makes visible all at once.

The head lists the small blocks, and the full ones that its own write added or removed. The next write first
carries those into the index. There a block is shelved by how long it spans, so a range has to look back no
further than that.
"""

import heapq
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl
from pydantic import BaseModel

from vastream.core.records import REJECTED
from vastream.stores.cassandra.blobs import Blobs
from vastream.stores.cassandra.connection import explained
from vastream.stores.cassandra.ledger import Key, Ledger
from vastream.stores.cassandra.shelves import NEVER, Item, Shelf
from vastream.stores.encoding import from_arrow, from_parquet, to_arrow, to_parquet
from vastream.stores.layout import FAN_IN, FULL_RECORDS, full_blocks, within, without
from vastream.stores.protocols import KEPT_REJECTED, Block, Elsewhere, Where

_HEAD = ("records", "head")
# The longest span on the first shelf, in microseconds. Each further one takes 16 times as long.
_SHORTEST_SPAN = 4_000_000
_SPANS_IN_A_BUCKET = 1_024
_MOST_REJECTED_BLOBS = 32


@dataclass(frozen=True)
class BlobDepot:
    blobs: Blobs

    def put(self, records: pl.DataFrame, level: int = 0) -> list[Block]:
        full = records.height >= FULL_RECORDS
        parts = list(full_blocks(records)) if full else [records][: records.height]
        ids = self.blobs.put([to_parquet(part) for part in parts]) if parts else []
        times = [part["time"].to_physical().sort() for part in parts]
        return [
            Block(id, each[0], each[-1], len(each), None if full else level)
            for id, each in zip(ids, times, strict=True)
        ]

    def get(self, blocks: Sequence[Block], columns: list[str] | None = None) -> pl.DataFrame:
        with explained(self.blobs.keyspace.server):
            return from_parquet(self.blobs.get([block.id for block in blocks]), columns)

    def merged(self, blocks: Sequence[Block], level: int) -> list[Block]:
        return self.put(self.get(blocks), level)


class Head(BaseModel):
    small: list[Block] = []
    added: list[Block] = []
    removed: list[Block] = []
    # The shelves of the index that have ever had a block.
    spans: set[int] = set()
    # Blobs, oldest first.
    rejected: list[str] = []


class Records:
    def __init__(self, ledger: Ledger, blobs: Blobs) -> None:
        self._ledger, self._blobs, self.depot = ledger, blobs, BlobDepot(blobs)

    def change(
        self,
        documents: dict[Key, str],
        added: Sequence[Block],
        rejected: pl.DataFrame,
        elsewhere: Elsewhere = lambda work: work(),
        removed: Sequence[Block] = (),
    ) -> None:
        """Blobs that are no longer needed stay until the next sweep, for whoever is reading them."""
        head = self._head()
        for span in (spans := head.spans | set(map(_span, head.added))):
            self._shelf(span).put(_item(each) for each in head.added if _span(each) == span)
            self._shelf(span).remove(_item(each) for each in head.removed if _span(each) == span)
        blocks = self._merged([*(each for each in head.small if each not in removed), *added], elsewhere)
        after = Head(
            small=[each for each in blocks if each.level is not None],
            added=[each for each in blocks if each.level is None],
            removed=[each for each in removed if each.level is None],
            spans=spans,
            rejected=self._with_rejected(head.rejected, rejected),
        )
        self._ledger.write({**documents, _HEAD: after.model_dump_json()})

    def blocks(self, start: int, end: int, rows: float) -> tuple[list[Block], int]:
        # A write meanwhile may have moved a block from the head into the index.
        head, before = self._head(), None
        while head != before:
            found = _first(self._overlapping(head, start, end), start, end, rows)
            head, before = self._head(), head
        # So a worker that lost its turn never analyses records that came after the window closed.
        self._ledger.confirm()
        return found

    def rejected(self) -> pl.DataFrame:
        return self._rejected(self._head().rejected)

    def remove(self, start: int, end: int, where: Where, documents: dict[Key, str]) -> None:
        old, rests = list[Block](), list[Block]()
        for block in self.blocks(start, end, float("inf"))[0]:
            if (rest := without(self.depot.get([block]), start, end, where)).height < block.rows:
                old.append(block)
                rests += self.depot.put(rest, block.level or 0)
        self.change(documents, rests, REJECTED.to_frame(), removed=old)

    def expire(self, before: int) -> None:
        old, _ = self.blocks(-NEVER, before, float("inf"))
        mixed = (self.depot.get([each]) for each in old if each.last >= before)
        rests = [block for each in mixed for block in self.depot.put(within(each, "time", before, NEVER))]
        if old:
            self.change({}, rests, REJECTED.to_frame(), removed=old)
            self.change({}, [], REJECTED.to_frame())
        for span in self._head().spans:
            self._shelf(span).cut(before)

    def blob_ids(self) -> set[str]:
        head = self._head()
        return {*head.rejected, *(each.id for each in self._overlapping(head, -NEVER, NEVER))}

    def _head(self) -> Head:
        return Head.model_validate_json(self._ledger.get(_HEAD) or "{}")

    def _shelf(self, span: int) -> Shelf:
        longest = _SHORTEST_SPAN * 16**span
        width = min(longest * _SPANS_IN_A_BUCKET, NEVER)
        return Shelf(self._blobs.keyspace, self._blobs.stream, f"records/{span}", width)

    def _overlapping(self, head: Head, start: int, end: int) -> Iterator[Block]:
        """In the order of their first times."""
        listed, known = [*head.small, *head.added], {each.id for each in (*head.added, *head.removed)}
        shelves = (self._shelf(span).scan(start - _SHORTEST_SPAN * 16**span, end) for span in head.spans)
        indexed = (_block(item) for item in heapq.merge(*shelves) if item.id not in known)
        blocks = heapq.merge(sorted(listed, key=_start), indexed, key=_start)
        return (each for each in blocks if each.last >= start and each.first < end)

    def _merged(self, blocks: list[Block], elsewhere: Elsewhere) -> list[Block]:
        level = 0
        while any((each.level or 0) >= level for each in blocks):
            if len(peers := [each for each in blocks if each.level == level]) < FAN_IN:
                level += 1
                continue
            some = peers[: FAN_IN**2]
            merged = elsewhere(partial(self.depot.merged, some, level + 1))
            blocks = [*(each for each in blocks if each not in some), *merged]
        return blocks

    def _with_rejected(self, ids: list[str], rejected: pl.DataFrame) -> list[str]:
        if rejected.is_empty():
            return ids
        if len(ids) >= _MOST_REJECTED_BLOBS:
            ids, rejected = [], pl.concat([self._rejected(ids), rejected])
        return [*ids, *self._blobs.put([to_arrow(rejected.tail(KEPT_REJECTED))])]

    def _rejected(self, ids: list[str]) -> pl.DataFrame:
        with explained(self._blobs.keyspace.server):
            return from_arrow(self._blobs.get(ids)).tail(KEPT_REJECTED) if ids else REJECTED.to_frame()


def _first(blocks: Iterator[Block], start: int, end: int, rows: float) -> tuple[list[Block], int]:
    taken: list[Block] = []
    for block in blocks:
        if block.first > start and (rows := rows - block.rows) < 0:
            return [each for each in taken if each.first < block.first], block.first
        taken.append(block)
    return taken, end


def _start(block: Block) -> int:
    return block.first


def _span(block: Block) -> int:
    return (((block.last - block.first) // _SHORTEST_SPAN).bit_length() + 3) // 4


def _item(block: Block) -> Item:
    return Item(block.first, block.id, json.dumps([block.last, block.rows]).encode())


def _block(item: Item) -> Block:
    last, rows = json.loads(item.value)
    return Block(item.id, item.time, last, rows, None)
