"""The equi-weight histogram: the matrix of a join of two inputs, in a tile of equal work for each worker.

Both inputs are cut into ranges by a sample of their rows and of the output. Only the cells near the
diagonal can hold output, and only those are tiled. A key that is too heavy for one range is spread
over several at random.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from vastream.sql.continuous.index import Reach
from vastream.sql.continuous.plan import Join
from vastream.sql.continuous.schemes import Kind, Work
from vastream.sql.continuous.sorting import hashes
from vastream.sql.continuous.tree import Link
from vastream.sql.continuous.walks import LOT, LOTS, WEIGHT
from vastream.tables.encoding import Array

_RANGES_PER_WORKER, _MOST_RANGES = 16, 1_024


class Side(NamedTuple):
    input: int
    keys: tuple[str, ...]
    ordered: str | None
    # Between its ranges. The first and the last have no end.
    edges: Array = np.zeros(0, complex)

    def places(self, rows: pl.DataFrame) -> Array:
        """Complex numbers sort by the keys' hash, and then by the value."""
        found = (hashes(rows, self.keys) >> 11).astype(complex)
        found.imag = rows[self.ordered].to_numpy() if self.ordered else 0
        return found

    def ranges(self, rows: pl.DataFrame) -> Array:
        first, last = (self.edges.searchsorted(self.places(rows), side) for side in ("left", "right"))
        lots = rows[LOT.format(self.input)].to_numpy() / LOTS
        return np.asarray(first + ((last - first) * lots + 0.5).astype(np.int64))


@dataclass(frozen=True, eq=False)
class Tiles:
    kind: Kind
    sides: tuple[Side, ...]
    # For each worker and side: its first range, and the one beyond its last.
    tiles: Array

    @property
    def workers(self) -> int:
        return len(self.tiles)

    def routes(self, input: int, rows: pl.DataFrame) -> tuple[Array, Array]:
        order = np.argsort(ranges := self.sides[input].ranges(rows), kind="stable")
        starts, ends = ranges[order].searchsorted(self.tiles[:, input].T)
        positions = [order[start:end] for start, end in zip(starts, ends, strict=True)]
        return np.concatenate(positions), np.arange(self.workers).repeat(ends - starts)

    def meeting(self, outputs: pl.DataFrame) -> Array:
        owners = np.zeros([len(each.edges) + 1 for each in self.sides], np.int64)
        for worker, (rows, columns) in enumerate(self.tiles):
            owners[slice(*rows), slice(*columns)] = worker
        return np.asarray(owners[tuple(each.ranges(outputs) for each in self.sides)])

    def shape(self, names: Sequence[str]) -> str:
        return f"{self.workers} tiles over ranges of {' and '.join(names)}"


def tiles(kind: Kind, join: Join, work: Work, workers: int) -> list[Tiles]:
    """None for a join that has no order to it. The kind `range` is blind to the output."""
    if len(join.inputs) != 2 or not any(link := Link.of(join, [0], [1])):
        return []
    outputs = work.outputs if kind == "histogram" else work.outputs.clear()
    count, sides = min(workers * _RANGES_PER_WORKER, _MOST_RANGES), []
    for at, key in enumerate((link.key, link.back().key)):
        side = Side(at, *key)
        sides.append(side._replace(edges=_edges(side, (work.inputs[at], outputs), count)))
    shape = [len(each.edges) + 1 for each in sides]
    rows, columns = (
        np.bincount(side.ranges(it), it[WEIGHT].to_numpy(), size)
        for side, it, size in zip(sides, work.inputs, shape, strict=True)
    )
    cells = np.ravel_multi_index([each.ranges(outputs) for each in sides], shape)
    made = np.bincount(cells, outputs[WEIGHT].to_numpy(), shape[0] * shape[1]).reshape(shape)
    matrix = _Matrix(rows, columns, made, *_candidates(sides[0].edges, sides[1].edges, link.reach))
    return [Tiles(kind, tuple(sides), np.array(matrix.tiled(workers)).reshape(-1, 2, 2))]


def _edges(side: Side, samples: Sequence[pl.DataFrame], count: int) -> Array:
    """Half of the ranges have equal shares of the input, and half of the output."""
    found = [np.zeros(0, complex)]
    for rows in (samples := [each for each in samples if len(each)]):
        order = np.argsort(places := side.places(rows))
        before = rows[WEIGHT].to_numpy()[order].cumsum()
        wanted = np.linspace(0, before[-1], count // len(samples), endpoint=False)[1:]
        found.append(places[order[before.searchsorted(wanted)]])
    return np.sort(np.concatenate(found))


def _candidates(rows: Array, columns: Array, reach: Reach | None) -> tuple[Array, Array]:
    """For each row of the matrix: the first column that it can join, and the one beyond the last."""
    lows, highs = rows.copy(), rows.copy()
    if reach:
        lows.imag, highs.imag = reach.around(rows.imag)
    first, beyond = (
        np.r_[0, columns.searchsorted(lows, "left")],
        np.r_[columns.searchsorted(highs, "right"), len(columns)] + 1,
    )
    return first, np.maximum(beyond, first + 1)


class _Matrix:
    """A region is its top, bottom, left and right, the second of each pair being beyond it."""

    def __init__(self, rows: Array, columns: Array, outputs: Array, first: Array, beyond: Array) -> None:
        self._first, self._beyond = first, beyond
        self._rows, self._columns = np.r_[0, rows.cumsum()], np.r_[0, columns.cumsum()]
        at = np.arange(len(columns))
        pairs = np.outer(rows, columns) * ((first[:, None] <= at) & (at < beyond[:, None]))
        self._outputs, self._pairs = (np.pad(each.cumsum(0).cumsum(1), (1, 0)) for each in (outputs, pairs))

    def tiled(self, workers: int) -> list[Array]:
        """Cuts in two again and again, where the two parts' workers seem to end up with the least."""
        found, waiting = [], [(np.array([0, len(self._first), 0, len(self._columns) - 1]), workers)]
        while waiting:
            region, workers = waiting.pop()
            parts = self._halves(region) if workers > 1 else np.zeros((2, 4, 0), int)
            if not parts.size:
                found.append(region)
                continue
            shares = np.arange(1, workers)[:, None]
            worst = np.maximum(self._load(parts[0], shares), self._load(parts[1], workers - shares))
            share, cut = np.unravel_index(worst.argmin(), worst.shape)
            waiting += [(parts[0, :, cut], int(share) + 1), (parts[1, :, cut], workers - int(share) - 1)]
        return found

    def _halves(self, region: Array) -> Array:
        """For either half, its four ends at each cut. Each has shrunk to the cells that can hold output."""
        cuts = [(end, at) for end in (0, 2) for at in range(region[end] + 1, region[end + 1])]
        halves = np.tile(region[None, :, None], (2, 1, len(cuts)))
        for number, (end, at) in enumerate(cuts):
            halves[0, end + 1, number] = halves[1, end, number] = at
        top, bottom, left, right = halves.transpose(1, 0, 2)
        left, right = np.maximum(left, self._first[top]), np.minimum(right, self._beyond[bottom - 1])
        top = np.maximum(top, self._beyond.searchsorted(left, "right"))
        bottom = np.minimum(bottom, self._first.searchsorted(right, "left"))
        return np.stack([top, bottom, left, right], 1)[..., ((top < bottom) & (left < right)).all(0)]

    def _load(self, regions: Array, workers: Array) -> Array:
        top, bottom, left, right = regions

        def within(sums: Array) -> Array:
            return np.asarray(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])

        rows, columns = self._rows[bottom] - self._rows[top], self._columns[right] - self._columns[left]
        # A thin band is cut into lengths, and a full region into squares, or into strips if it is narrow.
        pairs = within(self._pairs).clip(0) / workers
        narrow = np.minimum(np.sqrt(pairs), np.minimum(rows, columns)).clip(1e-9)
        inputs = np.maximum((rows + columns) / workers, narrow + pairs / narrow)
        return np.asarray(np.where(workers == 1, rows + columns, inputs) + within(self._outputs) / workers)
