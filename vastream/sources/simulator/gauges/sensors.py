"""Which sensors each station has, and how a sound one errs: by noise, a slow wander and rounding."""

from dataclasses import dataclass

import numpy as np

from vastream.sources.simulator.gauges.calendar import Bools, Floats, Grid, Ints
from vastream.sources.simulator.stories import generator


@dataclass(frozen=True)
class Sensor:
    """`noise` and `tolerance` are in the attribute's unit, or shares of the value if `relative`."""

    decimals: int
    noise: float
    tolerance: float  # an error that matters; faults are sized in multiples of it
    relative: bool = False


SENSORS = {
    "water_temperature": Sensor(2, 0.008, 0.3),
    "air_pressure": Sensor(2, 0.04, 1.0),
    "depth": Sensor(3, 0.001, 0.025, relative=True),
    "discharge": Sensor(4, 0.003, 0.05, relative=True),
    "velocity": Sensor(3, 0.005, 0.05, relative=True),
    "ph": Sensor(2, 0.004, 0.08),
    "salinity": Sensor(4, 0.001, 0.03, relative=True),
    "oxygen": Sensor(2, 0.01, 0.25),
    "nitrogen": Sensor(3, 0.005, 0.06, relative=True),
    "phosphorus": Sensor(4, 0.01, 0.1, relative=True),
    "precipitation": Sensor(1, 0.0, 0.0, relative=True),
}
NAMES = list(SENSORS)
RAIN = NAMES.index("precipitation")
RELATIVE = np.array([sensor.relative for sensor in SENSORS.values()])
TOLERANCE = np.array([sensor.tolerance for sensor in SENSORS.values()])

_NOISE = np.array([sensor.noise for sensor in SENSORS.values()])
_STEPS = np.array([10.0**sensor.decimals for sensor in SENSORS.values()])
_SMALL_KITS = (
    ("depth", "discharge"),
    ("water_temperature", "depth", "oxygen"),
    ("water_temperature", "depth", "discharge", "velocity"),
    ("water_temperature", "ph", "salinity", "oxygen"),
)
_SMALL_KIT_SHARE = 0.1
_RAIN_GAUGE_SHARE = 0.35
_WANDER = 0.1  # of the tolerance
_WANDER_TICKS = 20
_SEES_BLOOMS = [NAMES.index(name) for name in ("ph", "oxygen", "nitrogen", "phosphorus")]


class Sensors:
    """Arrays have a row for each station and a column for each of `NAMES`."""

    def __init__(self, stations: int, seed: int) -> None:
        rng = generator(seed, "sensors")
        self.fitted: Bools = np.ones((stations, len(NAMES)), bool)
        small = rng.permutation(stations)[: int(stations * _SMALL_KIT_SHARE)]
        kits = np.array([np.isin(NAMES, kit) for kit in _SMALL_KITS])
        self.fitted[small] = kits[rng.integers(len(kits), size=len(small))]
        self.fitted[:, RAIN] = rng.permutation(stations) < stations * _RAIN_GAUGE_SHARE
        self.sees_blooms = self.fitted[:, _SEES_BLOOMS].any(axis=1)
        self._noise = _NOISE * rng.lognormal(0, 0.3, self.fitted.shape)
        self._noise_keys, self._wander_keys = rng.integers(2**62, size=(2, *self.fitted.shape))

    def read(self, grid: Grid, true: Floats, surge: Floats) -> Floats:
        """Readings by tick, station and sensor. Rough water makes them noisier."""
        ticks, keys = grid.ticks[..., None], self._wander_keys[grid.stations]
        knot, part = np.divmod(ticks + grid.stations[:, None], _WANDER_TICKS)
        blend = (1 - np.cos(np.pi * part / _WANDER_TICKS)) / 2
        wander = 2 * (_uniform(keys + knot) * (1 - blend) + _uniform(keys + knot + 1) * blend) - 1
        chance = _uniform(self._noise_keys[grid.stations] + ticks)
        noise = 0.55 * np.log(chance / (1 - chance))  # logistic, with unit variance: longer tails than normal
        roughness = (1 + surge / (1 + surge))[..., None]
        error = noise * roughness * self._noise[grid.stations] + wander * (_WANDER * TOLERANCE)
        return rounded(true + error * np.where(RELATIVE, true, 1))


def rounded(values: Floats, sensor: Ints | slice = slice(None)) -> Floats:
    """To each sensor's resolution. None reads below zero."""
    steps: Floats = np.round(np.maximum(values, 0) * _STEPS[sensor]) / _STEPS[sensor]
    return steps


def _uniform(counters: Ints) -> Floats:
    """A number between 0 and 1 for each counter, by SplitMix64: unlike a generator, it has no order."""
    bits = counters.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return ((bits >> np.uint64(32)).view(np.int64) + 0.5) / 2**32
