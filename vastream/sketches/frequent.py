"""Heavy hitters: exact while a column's values can all be counted, and else from candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vastream.sketches.tally import Counted
from vastream.sketches.values import Value, looked_up
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.grouping import chunk_results
from vastream.tables.kernels import add_at, least_distinct
from vastream.tables.merged import merged
from vastream.tables.parts import Part
from vastream.tables.scanning import Grouping
from vastream.tables.selection import Work


@dataclass(frozen=True)
class Frequencies:
    """The rows of each id in the table's merged dictionary, which has `size` of them."""

    field: Field
    size: int

    def create(self, part: Part) -> Counted:
        ([ids], rows, _), work = chunk_results(part, Grouping((self.field,)))
        add_at(
            counts := np.zeros(self.size, np.int64),
            merged(part.table, self.field).ids(part.number, ids),
            rows,
        )
        return Counted(counts, work)

    def combine(self, results: Sequence[Counted]) -> Counted:
        first, *rest = [each.counts for each in results] or [np.zeros(self.size, np.int64)]
        return Counted(sum(rest, first), sum((each.work for each in results), Work()))


@dataclass(frozen=True)
class Candidates:
    """Each part's commonest values. One that has over 1 in `most` of all rows is sure to be among them."""

    field: Field
    most: int

    def create(self, part: Part) -> frozenset[Value]:
        column = part.segment.column(self.field)
        counts = np.bincount(column.picked_ids(part.picked), minlength=1)
        values = looked_up(column.dictionary, commonest(counts, self.most))
        return frozenset(each for each in values if each == each)

    def combine(self, results: Sequence[frozenset[Value]]) -> frozenset[Value]:
        return frozenset().union(*results)


def commonest(counts: Array, most: int) -> Array:
    """Their ids, null's aside. Of two that tie, the lower comes first.

    >>> commonest(np.array([9, 2, 0, 5, 2]), 2).tolist()
    [3, 1]
    """
    ids = np.flatnonzero(counts[NULL + 1 :] > 0) + NULL + 1
    return least_distinct(ids - counts[ids] * len(counts), most) % len(counts)
