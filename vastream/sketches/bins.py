"""The axes of charts. Bin 0 takes the empty cells, and the last bin whatever no other does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vastream.sketches.values import Value, ids_around
from vastream.tables.column import Dictionary
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array

_LARGEST = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Ranges:
    """Each bin reaches from an edge up to the next. Text has no last edge, which None stands for."""

    field: Field
    edges: tuple[Any, ...]

    @property
    def size(self) -> int:
        return len(self.edges) + 1

    def by_id(self, of: Dictionary) -> Array:
        cuts = np.r_[NULL, NULL + 1, self._cuts(of), of.size]
        bins = np.r_[0, self.size - 1, 1 : self.size].astype(np.uint16)
        return np.repeat(bins, np.diff(cuts))

    def _cuts(self, of: Dictionary) -> Sequence[int] | Array:
        if self.edges[-1] is None:
            return [*map(of.before, self.edges[:-1]), of.size]
        numbers = of.numbers()[NULL + 1 :]
        if numbers.dtype.kind == "f" or max(-self.edges[0], self.edges[-1]) <= _LARGEST:
            return numbers.searchsorted(np.array(self.edges, numbers.dtype)) + 1
        return [of.size if it > _LARGEST else ids_around(of, max(it, -_LARGEST - 1))[0] for it in self.edges]


@dataclass(frozen=True)
class Categories:
    """A bin for each of the values."""

    field: Field
    values: tuple[Value, ...]

    @property
    def size(self) -> int:
        return len(self.values) + 2

    def by_id(self, of: Dictionary) -> Array:
        bins = np.full(of.size, self.size - 1, np.uint16)
        bins[NULL] = 0
        for at, value in enumerate(self.values, start=1):
            if value is not None:
                bins[slice(*ids_around(of, value))] = at
        return bins
