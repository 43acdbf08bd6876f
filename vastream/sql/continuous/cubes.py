"""Hypercubes. Workers lie on a grid, and a row is copied along each axis that it has no place on.

An axis hashes a key, or spreads one input at random. With two inputs, these are hash partitioning
and 1-Bucket. A hybrid has both kinds, so that only the keys that are skewed need be given up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
import polars as pl

from vastream.sql.continuous.plan import Join
from vastream.sql.continuous.schemes import Kind, Work
from vastream.sql.continuous.sorting import hashes
from vastream.sql.continuous.walks import LOT, LOTS, WEIGHT
from vastream.tables.encoding import Array

# Of the grids that the model likes best, so many are tried on the sample. So many are kept while searching.
_TRIED, _BEAM = 3, 20_000


class Axis(NamedTuple):
    # Those that have a place on it.
    inputs: tuple[int, ...]
    # None for a random axis.
    keys: tuple[str, ...] = ()
    size: int = 1

    def places(self, rows: pl.DataFrame) -> Array:
        if self.keys:
            # Axes that hash the same values must not agree.
            return (hashes(rows, self.keys, sum(1 << each for each in self.inputs)) % self.size).astype(
                np.int64
            )
        return rows[LOT.format(*self.inputs)].to_numpy().astype(np.int64) * self.size // LOTS


@dataclass(frozen=True)
class Cube:
    kind: Kind
    axes: tuple[Axis, ...] = ()

    @property
    def workers(self) -> int:
        return prod(each.size for each in self.axes)

    def routes(self, input: int, rows: pl.DataFrame) -> tuple[Array, Array]:
        workers = np.zeros((len(rows), 1), np.int64)
        for axis in self.axes:
            if input in axis.inputs:
                workers = workers * axis.size + axis.places(rows)[:, None]
            else:
                workers = (workers[..., None] * axis.size + np.arange(axis.size)).reshape(
                    len(rows), workers.shape[1] * axis.size
                )
        return np.arange(len(rows)).repeat(workers.shape[1]), workers.ravel()

    def meeting(self, outputs: pl.DataFrame) -> Array:
        workers = np.zeros(len(outputs), np.int64)
        for axis in self.axes:
            workers = workers * axis.size + axis.places(outputs)
        return workers

    def shape(self, names: Sequence[str]) -> str:
        def said(axis: Axis) -> str:
            whose = " and ".join(names[each] for each in axis.inputs)
            return f"{axis.size} by the key of {whose}" if axis.keys else f"{axis.size} of {whose} at random"

        return ", times ".join(map(said, self.axes)) or "one worker"


def cubes(kind: Kind, join: Join, work: Work, workers: int) -> list[Cube]:
    """The few grids of this kind that seem best."""
    axes = _hashed(join) if kind != "random" else []
    axes += [Axis((each,)) for each in range(len(join.inputs))] if kind != "hash" else []
    if kind == "hybrid":
        # The input that is skewed on a key may leave it to the others.
        crowded = [each for each in axes if len(each.inputs) > 2]
        axes += [
            it._replace(inputs=(*it.inputs[:at], *it.inputs[at + 1 :]))
            for it in crowded
            for at in range(len(it.inputs))
        ]
    samples = [*work.inputs, work.outputs]
    # For each grid so far: its sizes, and the most rows that a worker gets of each input and of the output.
    sizes, loads = np.ones((1, 0), np.int64), np.array([[float(each[WEIGHT].sum()) for each in samples]])
    for axis in axes:
        room = workers // sizes.prod(1)
        grid, size = np.arange(len(room)).repeat(room), np.concatenate([np.arange(each) for each in room]) + 1
        has_place = [at in axis.inputs or rows is work.outputs for at, rows in enumerate(samples)]
        tops = np.array(
            [_top(axis, rows) if has else 1 for rows, has in zip(samples, has_place, strict=True)]
        )
        sizes, loads = np.c_[sizes[grid], size], loads[grid] * (tops + (1 - tops) / size[:, None])
        # A grid with workers to spare may yet use them well.
        hopeful = np.argsort(loads.sum(1) * sizes.prod(1), kind="stable")[:_BEAM]
        sizes, loads = sizes[hopeful], loads[hopeful]
    best = sizes[np.lexsort((sizes.prod(1), loads.sum(1)))[:_TRIED]].tolist()
    sized = (
        [it._replace(size=size) for it, size in zip(axes, each, strict=True) if size > 1] for each in best
    )
    return [Cube(_kind(each) or kind, tuple(each)) for each in sized]


def _hashed(join: Join) -> list[Axis]:
    """Keys that the same inputs share are hashed together."""
    keys: dict[tuple[int, ...], tuple[str, ...]] = {}
    for name in sorted({name for each in join.columns for name in each}):
        inputs = tuple(at for at, each in enumerate(join.columns) if name in each)
        keys[inputs] = (*keys.get(inputs, ()), name)
    return [Axis(inputs, names) for inputs, names in keys.items() if len(inputs) > 1]


def _top(axis: Axis, rows: pl.DataFrame) -> float:
    """The share of the rows that have the commonest key."""
    if not axis.keys or not (total := rows[WEIGHT].sum()):
        return 0
    return float(rows.group_by(axis.keys).agg(pl.col(WEIGHT).sum())[WEIGHT].to_numpy().max() / total)


def _kind(axes: list[Axis]) -> Kind | None:
    kinds: set[Kind] = {"hash" if each.keys else "random" for each in axes}
    return "hybrid" if len(kinds) > 1 else next(iter(kinds), None)
