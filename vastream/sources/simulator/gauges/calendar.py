"""Time in ticks, and things planted in it that can be looked up at any tick without those long before."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

START = datetime(2024, 6, 3, tzinfo=UTC)  # tick 0
TICK = timedelta(minutes=15)
DAY = timedelta(days=1) // TICK
BLOCK = 128  # ticks planned at once


@dataclass(frozen=True)
class Grid:
    """Where and when to look: a column for each of some distinct `stations`, and its `ticks` down the rows.

    `ticks` has a single column when all stations share them.
    """

    ticks: Ints
    stations: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ticks), len(self.stations)


class Calendar:
    """Rows with a `station`, a `start` and an `end`, planned a block at a time from its number alone.

    No row starts before its block, or ends more than `reach` ticks after it.
    """

    def __init__(self, plan: Callable[[int], pl.DataFrame], reach: int) -> None:
        self._reach = reach
        self._plan = lru_cache(maxsize=reach // BLOCK + 6)(plan)

    def blocks(self, first: int, last: int) -> range:
        return range((first - self._reach) // BLOCK, last // BLOCK + 1)

    def block(self, number: int) -> pl.DataFrame:
        return self._plan(number)

    def during(self, first: int, last: int) -> pl.DataFrame:
        live = (pl.col("start") <= last) & (pl.col("end") > first)
        return pl.concat(self.block(number).filter(live) for number in self.blocks(first, last))

    def total(self, grid: Grid, effect: Callable[[pl.DataFrame, Ints], Floats]) -> Floats:
        """The sum of the live rows' effects on each cell. `effect` gets rows and their ages in ticks."""
        rows = self.during(int(grid.ticks.min()), int(grid.ticks.max()))
        column_of = np.full(max(grid.stations.max(), rows["station"].to_numpy().max(initial=0)) + 1, -1)
        column_of[grid.stations] = np.arange(len(grid.stations))
        columns = column_of[rows["station"].to_numpy()]
        rows, columns = rows.filter(columns >= 0), columns[columns >= 0]

        start, length = rows["start"].to_numpy(), (rows["end"] - rows["start"]).to_numpy()
        ages = np.broadcast_to(grid.ticks, grid.shape)[:, columns] - start
        effects = np.where((ages >= 0) & (ages < length), effect(rows, np.clip(ages, 0, length)), 0)
        height, width = grid.shape
        cells = np.arange(height)[:, None] * width + columns
        return np.bincount(cells.ravel(), effects.ravel(), height * width).reshape(grid.shape).astype(float)


def spread_over(block: int, daily: float, rng: np.random.Generator) -> Ints:
    """Start ticks at a daily rate, more even than chance, so that no hour is without its share."""
    count = int(daily * BLOCK / DAY + rng.random())
    return block * BLOCK + ((np.arange(count) + rng.random(count)) * BLOCK / max(count, 1)).astype(np.int64)
