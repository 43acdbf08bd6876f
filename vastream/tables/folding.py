"""Folds rows with equal keys into one. The same arithmetic serves a chunk's rows and the chunks' results."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from vastream.tables.encoding import Array
from vastream.tables.kernels import add_at

Operation = Literal["sum", "min", "max"]

# NaN is the greatest number, so `fmin` passes it over and `maximum` keeps it.
_UFUNCS = {"sum": np.add, "min": np.fmin, "max": np.maximum}
# Up to this many cells for each row, counting into a table beats sorting.
_CELLS_PER_ROW = 8


class Folded(NamedTuple):
    """A position for each group."""

    keys: list[Array]
    rows: Array
    measures: list[Array]

    @property
    def nbytes(self) -> int:
        return sum(100 + each.nbytes for each in (*self.keys, self.rows, *self.measures))

    def only(self, at: Array | slice) -> "Folded":
        return Folded([each[at] for each in self.keys], self.rows[at], [each[at] for each in self.measures])


def stacked(parts: Sequence[Folded]) -> Folded:
    """End to end, with equal keys still apart."""
    if len(parts) == 1:
        return parts[0]
    keys, rows, measures = zip(*parts, strict=True)
    return Folded(
        [np.concatenate(each) for each in zip(*keys, strict=True)],
        np.concatenate(rows),
        [np.concatenate(each) for each in zip(*measures, strict=True)],
    )


def neutral(operation: Operation, like: Array) -> float:
    """The value that changes nothing."""
    if like.dtype.kind == "f":
        return {"sum": 0, "min": np.nan, "max": -np.inf}[operation]
    return {"sum": 0, "min": np.iinfo(np.int64).max, "max": np.iinfo(np.int64).min}[operation]


def fold(
    keys: Sequence[tuple[Array, int]], rows: Array | int, measures: Sequence[tuple[Operation, Array]]
) -> Folded:
    """Each key comes with a number above all its values. `rows` weighs each position, or counts them all.

    >>> fold([(np.array([2, 0, 2]), 3)], 3, [("max", np.array([5, 6, 7]))])
    Folded(keys=[array([0, 2])], rows=array([1, 2]), measures=[array([6, 7])])
    """
    count = rows if isinstance(rows, int) else len(rows)
    cell, cells, keys_of = _cells(keys, count)
    if isinstance(rows, int):
        counts = np.bincount(cell, minlength=cells) if cells > 1 else np.full(cells, rows)
    else:
        counts = _reduced("sum", rows.astype(np.int64, copy=False), cell, cells)
    used = np.flatnonzero(counts > 0)
    return Folded(keys_of(used), counts[used], [_reduced(*each, cell, cells)[used] for each in measures])


def _reduced(operation: Operation, values: Array, cell: Array, cells: int) -> Array:
    with np.errstate(all="ignore"):
        if cells == 1:
            return np.array(
                [_UFUNCS[operation].reduce(values, initial=neutral(operation, values))], values.dtype
            )
        found = np.full(cells, neutral(operation, values), values.dtype)
        (add_at if operation == "sum" else _UFUNCS[operation].at)(found, cell, values)
    return found


def _cells(
    keys: Sequence[tuple[Array, int]], count: int
) -> tuple[Array, int, Callable[[Array], list[Array]]]:
    """A cell for each position, the number of cells, and the way back from cells to keys."""
    sizes = [size for _, size in keys]
    if prod(sizes) == 1:
        return np.zeros(0, np.intp), 1, lambda used: [used] * len(keys)
    cell, cells = keys[0][0].astype(np.intp), sizes[0]
    for key, size in keys[1:]:
        if cells * size >= 1 << 62:
            distinct, cell = np.unique(cell, return_inverse=True)
            cells = len(distinct)
        cell, cells = cell * size + key, cells * size
    if prod(sizes) <= _CELLS_PER_ROW * count + 1_024:
        return cell, cells, lambda used: list(np.unravel_index(used, sizes)) if keys[1:] else [used]
    distinct, firsts, cell = np.unique(cell, return_index=True, return_inverse=True)
    return cell, len(distinct), lambda used: [key[firsts[used]] for key, _ in keys]
