"""Samples a join's rows without joining: from a row of one input, step to a random match in each next one."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from vastream.sql.continuous.changes import DIFF
from vastream.sql.continuous.index import Run, Sought
from vastream.sql.continuous.plan import Join
from vastream.sql.continuous.sorting import HASH, Key, sorted_by
from vastream.sql.continuous.tree import Link, Order

# Of a sampled row: how many it stands for.
WEIGHT = "^weight"
# A random number for each row of an input, below LOTS.
LOT, LOTS = "^lot{}", 1_024
# Rows to start from, and to be found.
MOST_WALKS, _MOST_STORED = 30_000, 400_000
# The order in use gives way once it handles this many times the rows of the best.
_TO_REORDER = 1.5


def placing(join: Join, input: int) -> list[str]:
    """The columns that say where an input's row goes."""
    shared = {name for at, each in enumerate(join.columns) if at != input for name in each}
    shared |= {name for each in join.bands for name in (each.left, each.right)}
    return [*(each for each in join.columns[input] if each in shared), LOT.format(input)]


def sample(
    parts: Sequence[pl.DataFrame], columns: list[str], most: int, random: np.random.Generator
) -> pl.DataFrame:
    """In the rows' order. Their weights are scaled up to stand for the others."""
    share, found = min(most / max(sum(map(len, parts)), 1), 1), []
    for part in (each.select(*columns, DIFF) for each in parts):
        drawn = part if share == 1 else part.filter(random.random(len(part)) < share)
        found.append(drawn.with_columns((pl.col(DIFF).abs() / share).alias(WEIGHT)))
    return pl.concat(found)


class Walker:
    """It knows nothing of a join's further tests, so it overestimates where there are any."""

    def __init__(
        self, join: Join, stored: Sequence[Sequence[pl.DataFrame]], random: np.random.Generator
    ) -> None:
        self._join, self._random = join, random
        self._stored = [sample(it, placing(join, at), _MOST_STORED, random) for at, it in enumerate(stored)]
        self._sorted: dict[tuple[int, Key], Run] = {}

    def outputs(self, start: int, rows: pl.DataFrame) -> pl.DataFrame:
        """A weighted sample of what these sampled rows of one input join into."""
        seen = [start]
        while others := [each for each in range(len(self._stored)) if each not in seen]:
            to = max(others, key=lambda it: self._is_linked(seen, it))
            rows, seen = self._step(rows, seen, to), [*seen, to]
        return rows

    def best_order(self, now: Order) -> Order:
        """The one with the fewest rows on the way, by dynamic programming over the sets of inputs."""
        inputs, rows = range(len(self._stored)), dict[tuple[int, ...], float]()
        best: dict[tuple[int, ...], tuple[float, Order]] = {(each,): (0, ()) for each in inputs}
        walked: dict[tuple[int, ...], pl.DataFrame] = {
            (at,): sample_of(each, self._random) for at, each in enumerate(self._stored)
        }
        for group in (it for size in inputs[1:] for it in combinations(inputs, size + 1)):
            rows[group] = self._rows_in(group, walked) if len(group) < len(inputs) else 0
            lefts = (
                it for size in range(1, len(group)) for it in combinations(group, size) if group[0] in it
            )
            splits = ((left, tuple(each for each in group if each not in left)) for left in lefts)
            best[group] = min(
                (rows[group] + best[a][0] + best[b][0], (*best[a][1], *best[b][1], (a, b))) for a, b in splits
            )
        least, order = best[tuple(inputs)]
        own = sum(float(each[WEIGHT].sum()) for each in self._stored)
        is_kept = now and own + sum(rows[tuple(sorted(a + b))] for a, b in now) < _TO_REORDER * (own + least)
        return now if is_kept else order

    def _rows_in(self, group: tuple[int, ...], walked: dict[tuple[int, ...], pl.DataFrame]) -> float:
        ways: Mapping[int, tuple[int, ...]] = {
            it: tuple(each for each in group if each != it) for it in group
        }
        # Small inputs come last, since their samples are the fullest.
        to = min(group, key=lambda it: (not self._is_linked(ways[it], it), len(self._stored[it])))
        walked[group] = self._step(walked[ways[to]], ways[to], to)
        # Where no walk gets through, there may still be a few rows, and without a link there will be many.
        return float(walked[group][WEIGHT].sum()) + (0 if self._is_linked(ways[to], to) else 1)

    def _is_linked(self, seen: Sequence[int], to: int) -> bool:
        return any(Link.of(self._join, seen, [to]))

    def _step(self, rows: pl.DataFrame, seen: Sequence[int], to: int) -> pl.DataFrame:
        link = Link.of(self._join, seen, [to])
        if (to, key := link.back().key) not in self._sorted:
            self._sorted[to, key] = Run(sorted_by(self._stored[to], key))
        run, rows = self._sorted[to, key], sorted_by(rows, link.key)
        starts, counts = run.spans(key, Sought.of(rows, link.reach))
        rows, starts, ends = rows.filter(counts > 0), starts[counts > 0], (starts + counts)[counts > 0]
        before = np.r_[0, run.rows[WEIGHT].to_numpy().cumsum()]
        matches = before[ends] - before[starts]
        drawn = before.searchsorted(before[starts] + matches * self._random.random(len(rows)), "right") - 1
        theirs = run.rows.drop(rows.columns, strict=False)[drawn.clip(starts, ends - 1)]
        return rows.drop(HASH).hstack(theirs).with_columns(pl.col(WEIGHT) * matches)


def sample_of(rows: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """A smaller one of a sample."""
    if (share := MOST_WALKS / max(len(rows), 1)) >= 1:
        return rows
    return rows.filter(random.random(len(rows)) < share).with_columns(pl.col(WEIGHT) / share)
