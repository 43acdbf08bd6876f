"""Algal blooms: days of rich water at a station, and later and weaker at the next few downstream."""

import numpy as np
import polars as pl

from vastream.sources.simulator.gauges.calendar import DAY, Calendar, Floats, Grid, Ints, spread_over
from vastream.sources.simulator.gauges.network import LONGEST_LAG, Network
from vastream.sources.simulator.stories import generator

EUTROPHIC = 0.3  # the strength from which water counts as eutrophic

_DAILY_BLOOMS = 0.0042  # for each station
_TICKS = (2 * DAY, 5 * DAY)
_STRENGTH = (0.7, 1.4)
_GROWTH = DAY // 2  # ticks to full strength, and to fade
_HOPS = 2
_KEPT = 0.85  # of its strength, from one station to the next
_SLOWNESS = 3  # water takes this many times as long as a flood wave
_STRONGEST = 1.6  # where blooms meet


class Blooms:
    def __init__(self, network: Network, seed: int) -> None:
        self._network, self._seed = network, seed
        self.calendar = Calendar(self._plan, _TICKS[1] + _HOPS * LONGEST_LAG * _SLOWNESS)

    def strength(self, grid: Grid) -> Floats:
        """0 in clear water, and about 1 in a full bloom."""
        return np.minimum(self.calendar.total(grid, _growth), _STRONGEST)

    def _plan(self, block: int) -> pl.DataFrame:
        """A row for each bloom at each station, its source first."""
        rng = generator(self._seed, "blooms", block)
        start = spread_over(block, _DAILY_BLOOMS * len(self._network), rng)
        source = rng.integers(len(self._network), size=len(start))
        end, strength = start + rng.integers(*_TICKS, len(start)), rng.uniform(*_STRENGTH, len(start))
        return pl.concat(
            pl.DataFrame(
                {
                    "number": which,
                    "station": here,
                    "start": start[which] + lag * _SLOWNESS,
                    "end": end[which] + lag * _SLOWNESS,
                    "size": strength[which] * _KEPT**hop,
                }
            )
            for hop, (which, here, lag) in enumerate(self._network.descend(source, _HOPS))
        )


def _growth(blooms: pl.DataFrame, age: Ints) -> Floats:
    remaining = (blooms["end"] - blooms["start"]).to_numpy() - age
    grown = np.minimum(np.minimum(age, remaining) / _GROWTH, 1)
    strength: Floats = blooms["size"].to_numpy() * grown * grown * (3 - 2 * grown)
    return strength
