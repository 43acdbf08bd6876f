"""Rows by bin. With one axis it is a histogram, with two a stacked one or a heat map, with three many."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from vastream.sketches.bins import Categories, Ranges
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.grouping import chunk_results
from vastream.tables.kernels import add_at, ends
from vastream.tables.parts import Part
from vastream.tables.scanning import Grouping
from vastream.tables.selection import Work


class Counted(NamedTuple):
    counts: Array
    work: Work

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes


@dataclass(frozen=True)
class Tally:
    """With no axis, it counts the rows."""

    axes: tuple[Ranges | Categories, ...] = ()

    def create(self, part: Part) -> Counted:
        (bins, rows, _), work = chunk_results(part, Grouping(self.axes))
        shape, cells = [each.size for each in self.axes], bins[0] if bins else np.zeros(len(rows), np.int32)
        for size, more in zip(shape[1:], bins[1:], strict=True):
            cells = cells * size + more
        add_at(counts := np.zeros(prod(shape), np.int64), cells, rows)
        return Counted(counts.reshape(shape), work)

    def combine(self, results: Sequence[Counted]) -> Counted:
        zero = np.zeros([each.size for each in self.axes], np.int64)
        return Counted(sum((it.counts for it in results), zero), sum((it.work for it in results), Work()))


@dataclass(frozen=True)
class Extent:
    """The least and the greatest finite value, or nothing. Whole chunks tell theirs without a scan."""

    field: Field

    def create(self, part: Part) -> tuple[Any, ...]:
        column, picked = part.segment.column(self.field), part.picked
        numbers = column.dictionary.numbers()
        low, high = NULL + 1, len(numbers) - 1
        if numbers.dtype.kind == "f":
            low, high = low + int(-np.inf in numbers[1:2]), int(numbers[1:].searchsorted(np.inf))
        least, greatest = ends(column.coded(picked.chunks), picked, low, high)
        return (numbers[least].item(), numbers[greatest].item()) if least <= greatest else ()

    def combine(self, results: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        values = [each for result in results for each in result]
        return (min(values), max(values)) if values else ()
