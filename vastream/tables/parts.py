"""The rows that a condition selects, in parts that an engine's tasks take one each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

from vastream.tables.conditions import Condition
from vastream.tables.kernels import Picked
from vastream.tables.segment import Segment
from vastream.tables.selection import picked, selection
from vastream.tables.table import Table

# Some milliseconds of work, whose temporary arrays fit the processor's cache.
PART_ROWS = 1_500_000


@dataclass(frozen=True)
class Part:
    """Some chunks of one segment, each with what is left of the condition there."""

    table: Table
    number: int
    chunks: dict[int, Condition]

    @property
    def segment(self) -> Segment:
        return self.table.segments[self.number]

    @property
    def rows(self) -> int:
        """Whether they pass or not."""
        return sum(map(self.segment.rows.__getitem__, self.chunks))

    @cached_property
    def picked(self) -> Picked:
        return picked(self.segment, self.chunks)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the rows that it has picked."""
        return Part, (self.table, self.number, self.chunks)


def parts(table: Table, where: Condition, rows: int = PART_ROWS) -> Iterator[Part]:
    """Each takes chunks from all over its segment, so that the first few give a fair picture."""
    for number, segment in enumerate(table.segments):
        chunks = list(selection(segment, where).items())
        count = min(ceil(sum(segment.rows[chunk] for chunk, _ in chunks) / rows), len(chunks))
        yield from (Part(table, number, dict(chunks[first::count])) for first in range(count))
