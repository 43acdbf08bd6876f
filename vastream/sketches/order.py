"""An order of rows, worked out on ids within a part and on values between parts. Empty cells come last."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vastream.sketches.values import Value, ids_around, looked_up
from vastream.tables.column import ordered
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.parts import Part

# Ranks lie within this far of 0, so that a multiple of `SPAN` can be added to order by something before them.
_LAST = 1 << 32
SPAN = 4 * _LAST


class Place(NamedTuple):
    """Short enough for an address, however long the row's cells."""

    segment: str
    chunk: int
    position: int


class Row(NamedTuple):
    values: tuple[Value, ...]
    # How many rows it stands for.
    copies: int
    place: Place


class Order(NamedTuple):
    fields: tuple[Field, ...]
    descending: tuple[bool, ...]
    # The whole order turned round, for the previous page.
    backward: bool = False

    def ranks(self, part: Part, column: int, at: Array | None) -> Array:
        """Of these of the picked rows, or of all."""
        ids = _ids(part, self.fields[column], at)
        ranks = np.multiply(ids, self._sign(column) * 2, dtype=np.int64)
        if len(ids) and ids.min() == NULL:
            ranks[ids == NULL] = self.rank(part, column, None)
        return ranks

    def rank(self, part: Part, column: int, value: Value) -> int:
        """Odd for a value that lies between two of the segment's."""
        if value is None:
            return -_LAST if self.backward else _LAST
        before, after = ids_around(part.segment.column(self.fields[column]).dictionary, value)
        return self._sign(column) * (before + after - 1)

    def rows(self, part: Part, at: Array, copies: Sequence[int]) -> list[Row]:
        """`at` is in the order of the picked rows."""
        columns = (looked_up(part.segment.column(it).dictionary, _ids(part, it, at)) for it in self.fields)
        chunks, positions = (each.tolist() for each in part.picked.places(at))
        places = (Place(part.segment.id, *each) for each in zip(chunks, positions, strict=True))
        return list(map(Row, zip(*columns, strict=True), copies, places))

    def sorted(self, rows: Iterable[Row]) -> list[Row]:
        """Equal rows become one."""
        folded: dict[tuple[object, ...], Row] = {}
        for row in rows:
            if (same := folded.setdefault(tuple(map(ordered, row.values)), row)) is not row:
                merged = Row(row.values, row.copies + same.copies, min(row.place, same.place))
                folded[tuple(map(ordered, row.values))] = merged
        found = list(folded.values())
        for column in reversed(range(len(self.fields))):
            empty = [each for each in found if each.values[column] is None]
            filled = [each for each in found if each.values[column] is not None]
            filled.sort(key=lambda row: ordered(row.values[column]), reverse=self._sign(column) < 0)
            found = empty + filled if self.backward else filled + empty
        return found

    def _sign(self, column: int) -> int:
        return 1 if self.descending[column] == self.backward else -1


def _ids(part: Part, field: Field, at: Array | None) -> Array:
    column, picked = part.segment.column(field), part.picked
    if at is not None and 16 * len(at) < picked.rows:
        return column.picked_ids(picked.only(at))
    return column.picked_ids(picked) if at is None else column.picked_ids(picked).take(at)
