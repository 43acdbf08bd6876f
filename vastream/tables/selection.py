"""The rows that a condition selects, chunk by chunk, and the count of how they were dealt with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa

from vastream.tables.conditions import Condition, passing, simplified
from vastream.tables.duck import Field
from vastream.tables.encoding import Array
from vastream.tables.kernels import Picked
from vastream.tables.memory import memory
from vastream.tables.segment import Segment
from vastream.tables.table import Table


@dataclass
class Work:
    """Rows, by what was done with their chunks."""

    skipped: int = 0
    cached: int = 0
    scanned: int = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(self.skipped + other.skipped, self.cached + other.cached, self.scanned + other.scanned)

    def shares(self) -> dict[str, float]:
        return {name: rows / max(sum(vars(self).values()), 1) for name, rows in vars(self).items()}


class Selection(dict[int, Condition]):
    """What is left of a condition in each chunk that cannot be skipped."""

    @property
    def nbytes(self) -> int:
        return 400 * len(self)


def selection(segment: Segment, where: Condition) -> Selection:
    def select() -> Selection:
        found = enumerate(simplified(where, segment, range(len(segment.rows))))
        return Selection((chunk, left) for chunk, left in found if left is not False)

    return memory().results.kept((segment.id, "selection", where), select)


def positions(segment: Segment, chunk: int, left: Condition) -> Array:
    """Those of a chunk's rows that pass. The charts of one click share them."""
    return memory().results.kept(
        (segment.id, chunk, left), lambda: np.flatnonzero(passing(left, segment, chunk)).astype(np.uint16)
    )


def picked(segment: Segment, chunks: Mapping[int, Condition]) -> Picked:
    listed = {chunk: positions(segment, chunk, left) for chunk, left in chunks.items() if left is not True}
    firsts = dict(zip(listed, accumulate(map(len, listed.values()), initial=0), strict=False))
    rows = (len(listed[each]) if each in listed else segment.rows[each] for each in chunks)
    return Picked(
        np.fromiter(chunks, np.int64),
        np.fromiter(accumulate(rows, initial=0), np.int64),
        np.fromiter((firsts.get(each, -1) for each in chunks), np.int64),
        np.concatenate([np.zeros(0, np.uint16), *listed.values()]),
    )


def scan(table: Table, fields: Mapping[str, Field], where: Condition, work: Work) -> Iterator[pa.Table]:
    """The rows that pass, a chunk at a time."""
    for segment in table.segments:
        selected = selection(segment, where)
        work.skipped += sum(segment.rows) - sum(segment.rows[chunk] for chunk in selected)
        for chunk, left in selected.items():
            work.scanned += segment.rows[chunk]
            at = slice(None) if left is True else positions(segment, chunk, left)
            columns = {name: segment.column(field) for name, field in fields.items()}
            yield pa.table(
                {name: each.dictionary.take(each.ids([chunk])[at]) for name, each in columns.items()}
            )
