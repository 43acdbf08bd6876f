"""Storms: rain that sweeps over a few stations, and the flood waves that run downstream from each."""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from vastream.sources.simulator.gauges import land
from vastream.sources.simulator.gauges.calendar import Calendar, Floats, Grid, Ints, spread_over
from vastream.sources.simulator.gauges.network import LONGEST_LAG, Network
from vastream.sources.simulator.stories import generator

FLOOD = 1.0  # the surge that makes a flood: the flow has doubled

_DAILY_STORMS = 0.009  # for each station
_FEWEST_STATIONS = 12  # about what a storm covers; a smaller river is rained on as often as this one
_RADIUS = (1.2, 2.4)  # in spacings between stations
_MOST_WETTED = 24  # stations under one storm
_CROSSING = 4  # ticks that the front takes from its edge to the centre
_RAIN = (20.0, 70.0)  # mm at the centre
_RAIN_TICKS = (2, 9)
_SURGE_PER_MM = 0.3
_RISE = (0.7, 3.0)  # ticks; so short that the onset looks like a sensor's jump
_WAVE_TICKS = (50, 90)
_HOPS = 10  # a wave fades to nothing over this many stations
_SPREAD = 0.3  # ticks by which a wave lengthens for each tick that it travels
_REACH = 2 * _CROSSING + 1 + _WAVE_TICKS[1] + round(_HOPS * LONGEST_LAG * (1 + _SPREAD))


class Storms:
    def __init__(self, network: Network, seed: int) -> None:
        self._network, self._seed = network, seed
        self._plane = land.kilometres(network.points)
        self._nearest = KDTree(self._plane)
        self.showers = Calendar(self._plan_showers, 2 * _CROSSING + _RAIN_TICKS[1])
        self.waves = Calendar(self._plan_waves, _REACH)

    def rain(self, grid: Grid) -> Floats:
        """The millimetres that fell since the tick before."""
        return self.showers.total(grid, _rainfall)

    def surge(self, grid: Grid) -> Floats:
        """Storm water, as a multiple of the flow in dry weather."""
        return self.waves.total(grid, _hydrograph)

    def _plan_showers(self, block: int) -> pl.DataFrame:
        """A row for each station under each storm, the storm's centre first."""
        rng, stations = generator(self._seed, "storms", block), len(self._network)
        start = spread_over(block, _DAILY_STORMS * max(stations, _FEWEST_STATIONS), rng)
        count = len(start)
        centre = rng.integers(stations, size=count)
        radius = rng.uniform(*_RADIUS, count) * self._network.spacing
        distance, near = self._nearest.query(self._plane[centre], min(_MOST_WETTED, stations))
        storm, rank = np.nonzero(distance < radius[:, None])
        station, edge = near[storm, rank], distance[storm, rank] / radius[storm]

        heading = rng.normal(0, 0.7, count)[storm]  # mostly from the west
        east, north = (self._plane[station] - self._plane[centre[storm]]).T / radius[storm]
        delay = np.round(_CROSSING * (1 + east * np.cos(heading) + north * np.sin(heading))).astype(np.int64)
        return pl.DataFrame(
            {
                "number": storm,
                "station": station.astype(np.int64),
                "start": start[storm] + delay,
                "end": start[storm] + delay + rng.integers(*_RAIN_TICKS, count)[storm],
                "size": rng.uniform(*_RAIN, count)[storm] * (1 - 0.6 * edge**2),
                "rise": rng.uniform(*_RISE, len(storm)),
                "wave_ticks": rng.integers(*_WAVE_TICKS, count)[storm],
            }
        )

    def _plan_waves(self, block: int) -> pl.DataFrame:
        """A row for each shower at each station that its water passes."""
        showers, network = self.showers.block(block), self._network
        source, ticks = showers["station"].to_numpy(), showers["wave_ticks"].to_numpy()
        peak = showers["size"].to_numpy() * _SURGE_PER_MM * network.inflow[source]
        waves = []
        for hop, (which, here, lag) in enumerate(network.descend(source, _HOPS)):
            start = showers["start"].to_numpy()[which] + 1 + lag
            length = ticks[which] + (lag * _SPREAD).astype(np.int64)
            left = ticks[which] / length * (1 - (hop / (_HOPS + 1)) ** 2)
            wave = {
                "number": showers["number"].to_numpy()[which],
                "station": here,
                "start": start,
                "end": start + length,
                "size": peak[which] * left / network.flow[here],
                "rise": showers["rise"].to_numpy()[which] + lag * _SPREAD / 4,
            }
            waves.append(pl.DataFrame(wave))
        return pl.concat(waves, rechunk=True)


def _rainfall(showers: pl.DataFrame, age: Ints) -> Floats:
    """Heaviest at first, and easing evenly."""
    ticks = (showers["end"] - showers["start"]).to_numpy()
    rain: Floats = showers["size"].to_numpy() * 2 * (ticks - age) / (ticks * (ticks + 1))
    return rain


def _hydrograph(waves: pl.DataFrame, age: Ints) -> Floats:
    """A steep rise and a long recession."""
    remaining = 1 - (age + 1) / (waves["end"] - waves["start"]).to_numpy()
    risen = 1 - np.exp(-(age + 1) / waves["rise"].to_numpy())
    surge: Floats = waves["size"].to_numpy() * risen * remaining * remaining * remaining
    return surge
