"""Sensor faults: when each is planted, and what it does to the readings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.sources.simulator.gauges.calendar import BLOCK, Calendar, Floats, Grid, Ints
from vastream.sources.simulator.gauges.sensors import RAIN, RELATIVE, TOLERANCE, Sensors, rounded
from vastream.sources.simulator.stories import generator


@dataclass(frozen=True)
class Kind:
    share: float  # of the faults
    ticks: tuple[int, int]  # the shortest and the longest
    tolerances: tuple[float, float] = (1, 1)  # the smallest and the largest error
    whole_station: float = 0  # the chance that it strikes all of a station's sensors


KINDS = {
    "spike": Kind(0.40, (1, 2), (2, 30), whole_station=0.15),
    "flat": Kind(0.20, (12, 96), whole_station=0.25),
    "drift": Kind(0.10, (32, 96), (5, 20)),
    "offset": Kind(0.14, (8, 48), (3, 20)),
    "dropout": Kind(0.16, (4, 64), whole_station=0.5),
}
_CHANCE = 0.18  # of a fault at a station in one block


class Faults:
    """`sound` gives the readings without faults, which a stuck sensor repeats."""

    def __init__(self, sensors: Sensors, sound: Callable[[Grid], Floats], seed: int) -> None:
        self._fitted, self._sound, self._seed = sensors.fitted, sound, seed
        # Each station's blocks are shifted, so faults neither overlap nor thin out at a block's edge.
        self._shift = generator(seed, "fault shifts").integers(BLOCK, size=len(self._fitted))
        self.calendar = Calendar(self._plan, BLOCK)

    def spoil(self, readings: Floats, first: int) -> None:
        """Plants faults in the readings of all stations from tick `first` on. A lost one becomes NaN."""
        faults = self.calendar.during(first, first + len(readings) - 1)
        ticks = first + np.arange(len(readings))[:, None]
        row, which = np.nonzero((faults["start"].to_numpy() <= ticks) & (ticks < faults["end"].to_numpy()))
        faults = faults[which]
        sensor, kind = faults["sensor"].to_numpy(), faults["kind"]
        cells = (row, faults["station"].to_numpy(), sensor)
        error = _error(faults, first + row - faults["start"].to_numpy()) * TOLERANCE[sensor]
        wrong = np.where(RELATIVE[sensor], readings[cells] * np.exp(error), readings[cells] + error)
        readings[cells] = np.select(
            [(kind == "dropout").to_numpy(), (kind == "flat").to_numpy()],
            [np.nan, faults["before"].to_numpy()],
            rounded(wrong, sensor),
        )

    def severity(self, grid: Grid) -> Floats:
        """At least 1 at a faulty station: a young drift is still within its sensor's tolerance."""
        return self.calendar.total(grid, lambda faults, age: np.abs(_error(faults, age)))

    def _plan(self, block: int) -> pl.DataFrame:
        """A row for each series that a fault strikes."""
        rng, kinds = generator(self._seed, "faults", block), list(KINDS.values())
        station = np.flatnonzero(rng.random(len(self._fitted)) < _CHANCE)
        count = len(station)
        kind = rng.choice(len(kinds), count, p=[each.share for each in kinds])
        shortest, longest = np.array([each.ticks for each in kinds])[kind].T
        length = rng.integers(shortest, longest + 1)
        start = block * BLOCK + self._shift[station] + rng.integers(BLOCK - length) + 1

        struck = self._fitted[station]
        struck[:, RAIN] = False  # a dry gauge cannot be told from a stuck one
        whole = rng.random(count) < np.array([each.whole_station for each in kinds])[kind]
        lots = rng.random(struck.shape) * struck
        struck &= whole[:, None] | (lots == lots.max(axis=1, keepdims=True))
        lost = whole & (kind == list(KINDS).index("dropout"))
        struck[lost] = self._fitted[station[lost]]
        fault, sensor = np.nonzero(struck)

        smallest, largest = np.log([each.tolerances for each in kinds])[kind[fault]].T
        size = np.exp(rng.uniform(smallest, largest)) * rng.choice([-1, 1], len(fault))
        before = self._sound(Grid(start[None] - 1, station))[0, fault, sensor] if count else np.empty(0)
        # An error downwards needs room above zero, or it would not show.
        size = np.where(~RELATIVE[sensor] & (before + size * TOLERANCE[sensor] < 0), np.abs(size), size)
        return pl.DataFrame(
            {
                "number": fault,
                "kind": pl.Series(list(KINDS)).gather(kind[fault]),
                "station": station[fault],
                "sensor": sensor,
                "start": start[fault],
                "end": (start + length)[fault],
                "size": size,
                "before": before,
            }
        )


def _error(faults: pl.DataFrame, age: Ints) -> Floats:
    """In tolerances. A drift grows evenly until the sensor is cleaned."""
    grown = (age + 1) / (faults["end"] - faults["start"]).to_numpy()
    error: Floats = faults["size"].to_numpy() * np.where((faults["kind"] == "drift").to_numpy(), grown, 1)
    return error
