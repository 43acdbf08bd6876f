"""The axes of charts. Bin 0 takes the empty cells, and the last bin whatever no other does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vastream.sketches.values import Value, ids_around
from vastream.tables.column import Dictionary
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.kernels import Runs

_LARGEST = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Ranges:
    """Each bin reaches from an edge up to the next. Text has no last edge, which None stands for."""

    field: Field
    edges: tuple[Any, ...]

    @property
    def size(self) -> int:
        return len(self.edges) + 1

    def runs(self, of: Dictionary) -> Runs:
        ends = np.concatenate([[NULL + 1], self._cuts(of), [of.size]])
        return Runs.of(ends, np.concatenate([[0, self.size - 1], np.arange(1, self.size)]))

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

    def runs(self, of: Dictionary) -> Runs:
        listed = sorted((ids_around(of, it), at) for at, it in enumerate(self.values, 1) if it is not None)
        ends, bins, others = [NULL + 1], [0], self.size - 1
        for around, at in listed:
            ends += around
            bins += others, at
        return Runs.of([*ends, of.size], [*bins, others])
