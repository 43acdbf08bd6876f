"""What perfect sensors would read: the seasons, the sun and passing fronts, and what storms and blooms do."""

import math

import numpy as np

from vastream.sources.simulator.gauges import land
from vastream.sources.simulator.gauges.calendar import DAY, START, Floats, Grid
from vastream.sources.simulator.gauges.network import Network
from vastream.sources.simulator.stories import generator

_YEAR = 365.2425  # days
_WARMEST_DAY, _WETTEST_DAY = 205, 110  # of the year
_WARMEST_HOUR, _MOST_OXYGEN_HOUR, _HIGHEST_HOUR = 16.5, 14.0, 6.0  # by the local sun
_FRONTS = 3  # waves that add up to the weather
_FRONT_DAYS = (2.5, 9.0)
_FRONT_DEGREES = 9.0  # the distance over which the weather changes
_SMALL_RIVER = 60.0  # m³/s; daily cycles fade in rivers much larger


class Water:
    def __init__(self, network: Network, seed: int) -> None:
        rng, self._network = generator(seed, "water"), network
        self._altitude = land.altitude(network.points)
        # Neighbours have like water: each trait is a smooth pattern over the land, and a little of its own.
        regional = np.sin(network.points @ rng.normal(0, 0.4, (2, 6)) + rng.uniform(0, math.tau, 6))
        self._traits = (0.8 * regional + rng.uniform(-0.4, 0.4, regional.shape)).T
        headings = rng.normal(0, 1 / _FRONT_DEGREES, (2, _FRONTS))
        self._front_phases = (network.points @ headings + rng.uniform(0, math.tau, _FRONTS)).T
        self._front_days = rng.uniform(*_FRONT_DAYS, _FRONTS)

    def at(self, grid: Grid, surge: Floats, bloom: Floats) -> dict[str, Floats]:
        """Every attribute but the rain, in the product's units."""
        lon, lat = self._network.points[grid.stations].T
        altitude, usual_flow = self._altitude[grid.stations], self._network.flow[grid.stations]
        warmth, channel, minerals, lime, farming, plants = self._traits[:, grid.stations]
        days = grid.ticks / DAY
        summer = _season(days, _WARMEST_DAY)
        front = self._front(grid)
        smallness = 0.15 + 0.85 / (1 + np.sqrt(usual_flow / _SMALL_RIVER))
        storm_water = surge / (1 + surge)  # its share of the river
        sunlight = (1 + 0.012 * lat * summer) * (1 + 0.15 * front) * (1 - 0.7 * storm_water)

        def daily(peak_hour: float) -> Floats:
            # The second harmonic makes the morning's rise steeper than the evening's fall.
            angle = math.tau * (days + lon / 360 - peak_hour / 24)
            cycle: Floats = sunlight * (np.cos(angle) + 0.15 * np.cos(2 * angle + 0.6))
            return cycle

        wetness = np.exp(0.35 * _season(days, _WETTEST_DAY) - 0.04 * front)
        discharge = usual_flow * wetness * (1 + 0.025 * smallness * daily(_HIGHEST_HOUR)) * (1 + surge)
        climate = 24 - 0.65 * (lat - 26) - altitude / 500 + warmth + (5 + 0.2 * (lat - 26)) * summer
        heat = climate + 0.8 * front + 1.9 * smallness * daily(_WARMEST_HOUR)
        temperature = np.logaddexp(0, heat * (1 - 0.16 * storm_water))  # levels off above freezing
        pressure = (1014 + 5 * front + 0.6 * np.cos(2 * math.tau * (days + lon / 360 - 10 / 24))) * np.exp(
            -altitude / 8400
        )
        growth = daily(_MOST_OXYGEN_HOUR)
        photosynthesis = (0.09 * smallness * (1 + 0.4 * plants) + 0.36 * bloom) * growth
        saturation = 0.95 + photosynthesis - 0.14 * storm_water
        salinity = 0.24 * np.exp(0.5 * minerals) * wetness**-0.3 * (1 - 0.012 * smallness * growth)
        nutrients = np.exp(0.4 * farming) * (1 - 0.03 * growth)
        return {
            "water_temperature": temperature,
            "air_pressure": pressure,
            "depth": 0.32 * np.exp(0.15 * channel) * discharge**0.36,
            "discharge": discharge,
            "velocity": 0.3 * np.exp(-0.15 * channel) * usual_flow**-0.15 * discharge**0.3,
            "ph": 7.8 + 0.3 * lime + 1.3 * photosynthesis + 0.45 * bloom - 0.45 * storm_water,
            "salinity": salinity * (1 - 0.6 * storm_water),
            "oxygen": _oxygen_solubility(temperature, pressure) * np.maximum(saturation, 0.08),
            "nitrogen": nutrients * (1.0 + 0.5 * storm_water + 3.0 * bloom),
            "phosphorus": nutrients * np.exp(0.2 * plants) * (0.05 + 0.07 * storm_water + 0.25 * bloom),
        }

    def _front(self, grid: Grid) -> Floats:
        """Fair weather above 0 and dull below, seldom beyond 2, and alike for hundreds of kilometres."""
        angles = math.tau * grid.ticks / DAY / self._front_days[:, None, None]
        front: Floats = 0.8 * np.sin(angles + self._front_phases[:, None, grid.stations]).sum(axis=0)
        return front


def _season(days: Floats, peak_day: int) -> Floats:
    return np.cos(math.tau * (days + START.timetuple().tm_yday - peak_day) / _YEAR)


def _oxygen_solubility(temperature: Floats, pressure: Floats) -> Floats:
    """In mg/L: 14.8 at freezing and 9.1 at 20 degrees, at sea level."""
    return 468 / (31.6 + temperature) * pressure / 1013.25
