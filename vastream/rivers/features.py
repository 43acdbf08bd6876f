"""Each station at each tick, as its attributes and `FEATURES`."""

import numpy as np
import polars as pl

from vastream.rivers.arrays import Bools, Floats, highest, median, picked
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.forecast import Departures
from vastream.rivers.grid import TICK_SECONDS, Grid, as_times
from vastream.rivers.network import Links
from vastream.rivers.past import Past
from vastream.rivers.repair import Repaired
from vastream.rivers.settings import CheckSettings
from vastream.rivers.statuses import FEATURES

_JUMP_SECONDS = 3_600
# Many gauges send their readings once an hour.
_SILENT_SECONDS = 2 * 3_600
# At a station, depth and velocity grow as these powers of the flow (Leopold and Maddock, 1953).
_FLOW_POWERS = {"discharge": 1.0, "depth": 0.40, "velocity": 0.34}
# A stage has a datum of its own, so only its rise tells. This much counts as a doubled flow.
_STAGE_METRES = 0.5
# Below these a rise is a trickle or the sensor's noise, however large a multiple it is.
_FLOORS = {"discharge": 0.01, "depth": 0.05, "velocity": 0.05, "nitrogen": 0.2, "phosphorus": 0.01}


def describe(
    grid: Grid,
    repaired: Repaired,
    past: Past,
    departures: Departures,
    flags: pl.DataFrame,
    links: Links,
    settings: CheckSettings,
) -> pl.DataFrame:
    """By tick, then station. `time` is the tick's start, and `seen` that of the station's last reading."""
    rain, values = grid.is_of("precipitation"), repaired.values.copy()
    # Both in the precision that the past is kept in, so that no rain is exactly none.
    values[:, rain] = (values[:, rain].astype(np.float32) - np.nan_to_num(past.earlier[:, rain])).round(3)
    now, base, swing = (_named(grid.by_attribute(each)) for each in (values, past.base, past.swing))
    features = (
        _of_sensors(grid, repaired, flags, settings)
        | _of_forecasts(grid, departures)
        | _of_water(now, base, links)
        | _of_nutrients(now, base, swing, links)
    )
    ticks, stations = np.nonzero(present := ~np.isnan(highest(grid.by_station(repaired.silence))))
    columns = {name: now[name][present] for name in ATTRIBUTES}
    for name in FEATURES:
        columns[name] = np.nan_to_num(features[name][present]).clip(0, 2).round(2).astype(np.float32)
    return pl.DataFrame(
        {
            "station": grid.stations.gather(stations),
            "time": as_times(grid.ticks[ticks] * TICK_SECONDS),
            "seen": as_times(highest(grid.by_station(repaired.seen))[present]),
            **columns,
        },
        nan_to_null=True,
    )


def _of_sensors(
    grid: Grid, repaired: Repaired, flags: pl.DataFrame, settings: CheckSettings
) -> dict[str, Floats]:
    def worst(cells: Floats | Bools) -> Floats:
        return highest(grid.by_station(np.where(np.isnan(repaired.silence), np.nan, cells)))

    readings = grid.readings.with_columns(pl.col("stillness").fill_null(0))
    jumps = grid.placed(flags.filter(pl.col("test").is_in(["rate", "residual"])).sort("time"))
    jumped = grid.latest("jumped", grid.spread(jumps, "seconds"))
    return {
        "failed": worst(grid.latest("failed", grid.spread(readings, "failed"))),
        "jumped": worst(grid.now - jumped < _JUMP_SECONDS),
        "stuck": (worst(grid.latest("stillness", grid.spread(readings, "stillness"))) - 6) / 6,
        "late": worst(repaired.silence >= 1),
        "silent": worst((repaired.silence >= settings.gap) & (grid.now - repaired.seen >= _SILENT_SECONDS)),
    }


def _of_forecasts(grid: Grid, departures: Departures) -> dict[str, Floats]:
    sensors = np.nan_to_num(grid.by_station(departures.departure))
    ordered = np.sort(np.pad(sensors, ((0, 0), (0, 0), (2, 0))))
    first, second, third = ordered[..., -1], ordered[..., -2], ordered[..., -3]
    # Doublings of the largest departure over the next, or over an ordinary one.
    lead = np.log2(np.maximum(first, 1) / np.maximum(second, 2.5))
    return {
        "odd_sensor": lead,
        "very_odd_sensor": 2 * (lead - 1),
        "unsettled": np.log2(np.maximum(third, 2) / 2) / 2,
    }


def _of_water(now: dict[str, Floats], base: dict[str, Floats], links: Links) -> dict[str, Floats]:
    doublings = [_doublings(name, now, base) / power for name, power in _FLOW_POWERS.items()]
    flow = median(np.stack(doublings, -1))
    flow = np.where(np.isnan(flow), (now["gage_height"] - base["gage_height"]) / _STAGE_METRES, flow)
    rain = now["precipitation"]
    return {
        "raised_water": 2 * flow,
        "high_water": 1 + 3 * (flow - 1),
        "upstream_water": highest(picked(flow, links.upstream)),
        "downstream_water": highest(picked(flow, links.downstream)),
        "rain": np.fmax(rain, highest(picked(rain, links.nearby))) / 25,
    }


def _of_nutrients(
    now: dict[str, Floats], base: dict[str, Floats], swing: dict[str, Floats], links: Links
) -> dict[str, Floats]:
    # The lesser of the two, so that one bad sensor makes no bloom.
    rise = np.fmin(_doublings("nitrogen", now, base), _doublings("phosphorus", now, base))
    return {
        "phosphorus_level": np.log2(np.maximum(now["phosphorus"] / 0.05, 1)),
        "nitrogen_level": np.log2(np.maximum(now["nitrogen"], 1)),
        "nutrient_rise": rise,
        "oxygen_swing": swing["oxygen"] / 4,
        "ph_rise": (now["ph"] - base["ph"]) / 0.5,
        "upstream_nutrients": highest(picked(rise, links.upstream)),
    }


def _doublings(name: str, now: dict[str, Floats], base: dict[str, Floats]) -> Floats:
    found: Floats = np.log2(np.maximum(now[name], _FLOORS[name]) / np.maximum(base[name], _FLOORS[name]))
    return found


def _named(cells: Floats) -> dict[str, Floats]:
    return dict(zip(ATTRIBUTES, np.moveaxis(cells, -1, 0), strict=True))
