"""The spreadsheet. Nothing is ever sorted whole: a page is the next few rows after a given one."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log
from sys import getsizeof
from typing import NamedTuple

import numpy as np

from vastream.sketches.order import SPAN, Order, Row
from vastream.sketches.values import Value
from vastream.tables.encoding import Array
from vastream.tables.kernels import least_distinct
from vastream.tables.parts import Part

# The scroll bar lands within one of this many pixels, this surely.
PIXELS, CONFIDENCE = 400, 0.99
# A fifth of that pixel goes to keeping only some of the sampled rows, and the rest to sampling.
_MARKS = 5 * PIXELS


class Page(NamedTuple):
    rows: list[Row]
    # How many come before the page, and how many there are.
    before: int
    total: int

    @property
    def nbytes(self) -> int:
        return _size(self.rows)


@dataclass(frozen=True)
class NextRows:
    order: Order
    count: int
    # The page begins with this row, or else where it would be.
    start: tuple[Value, ...] | None = None

    def create(self, part: Part) -> Page:
        at = np.flatnonzero(self._reached(part, self.start)) if self.start else np.arange(part.picked.rows)
        before, groups = part.picked.rows - len(at), np.zeros(1, np.int64)
        # Column by column, only the rows that can still be on the page are read.
        for column in range(len(self.order.fields) if len(at) else 0):
            keys = self.order.ranks(part, column, at if len(at) < part.picked.rows else None)
            keys += groups * SPAN
            least = least_distinct(keys, self.count)
            kept = np.flatnonzero(keys <= least[-1])
            at, groups = at[kept], least.searchsorted(keys[kept])
        _, firsts, copies = np.unique(groups[: len(at)], return_index=True, return_counts=True)
        order = np.argsort(firsts)
        rows = self.order.rows(part, at[firsts[order]], copies[order].tolist())
        return Page(self.order.sorted(rows), before, part.picked.rows)

    def combine(self, results: Sequence[Page]) -> Page:
        rows = self.order.sorted(row for each in results for row in each.rows)
        return Page(rows[: self.count], sum(it.before for it in results), sum(it.total for it in results))

    def _reached(self, part: Part, start: tuple[Value, ...]) -> Array:
        reached, tied = np.ones(part.picked.rows, bool), None
        for column, value in enumerate(start):
            ranks, rank = self.order.ranks(part, column, tied), self.order.rank(part, column, value)
            reached[slice(None) if tied is None else tied] = ranks >= rank
            tied = np.flatnonzero(ranks == rank) if tied is None else tied[ranks == rank]
            if not len(tied):
                break
        return reached


class Marked(list[Row]):
    @property
    def nbytes(self) -> int:
        return _size(self)


@dataclass(frozen=True)
class Marks:
    """Evenly spaced rows of each part, each standing for those up to the next. They are run on a sample."""

    order: Order

    def create(self, part: Part) -> Marked:
        if not (rows := part.picked.rows):
            return Marked()
        step, groups = ceil(rows / _MARKS), np.zeros(rows, np.int64)
        for column in range(len(self.order.fields)):
            keys = groups * SPAN + self.order.ranks(part, column, None)
            _, groups, ties = np.unique(keys, return_inverse=True, return_counts=True)
            if ties.max() == 1:
                break
        marks = np.argsort(groups, kind="stable")[::step]
        copies, order = np.diff(np.arange(0, rows, step), append=rows), np.argsort(marks)
        return Marked(self.order.rows(part, marks[order], copies[order].tolist()))

    def combine(self, results: Sequence[Marked]) -> Marked:
        return Marked(self.order.sorted(row for each in results for row in each))


def _size(rows: Sequence[Row]) -> int:
    return sum(200 + sum(map(getsizeof, each.values)) for each in rows)


def sampled_share(rows: int) -> float:
    """Enough for `PIXELS` and `CONFIDENCE`, by the Dvoretzky-Kiefer-Wolfowitz inequality."""
    error = 1 / PIXELS - 1 / _MARKS
    # The size of the sample varies, by far less than the spare hundredth.
    return min(1, 1.01 * log(2 / (1 - CONFIDENCE)) / (2 * error**2) / max(rows, 1))


def row_at(marks: Sequence[Row], share: float) -> Row:
    """The one that has this share of the rows before it."""
    ends = np.cumsum([each.copies for each in marks])
    return marks[min(int(ends.searchsorted(share * ends[-1], "right")), len(marks) - 1)]
