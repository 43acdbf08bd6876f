"""Each station at each tick, as its attributes and `FEATURES`."""

import numpy as np
import polars as pl

from vastream.core.arrays import Bools, Floats
from vastream.rivers.arrays import highest
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.forecast import Departures
from vastream.rivers.grid import TICK_SECONDS, Grid, as_times
from vastream.rivers.news import Heard
from vastream.rivers.repair import Repaired
from vastream.rivers.settings import CheckSettings
from vastream.rivers.statuses import FEATURES
from vastream.rivers.storms import InStorms
from vastream.rivers.water import Water

_JUMP_SECONDS = 3_600
# Many gauges send their readings once an hour.
_SILENT_SECONDS = 2 * 3_600
# Against an odd sensor, which counts up to 2. The surer signs count for more.
_BLAME = {"failed": 8, "silent": 8, "jumped": 3, "stuck": 1}
# In a storm, a sensor must be this many doublings further off to seem odd.
_STORM_DOUBLINGS = 2


def describe(
    grid: Grid,
    repaired: Repaired,
    water: Water,
    departures: Departures,
    flags: pl.DataFrame,
    heard: Heard,
    settings: CheckSettings,
    in_storms: InStorms,
) -> pl.DataFrame:
    """By tick, then station. `time` is the tick's start, and `seen` that of the station's last reading."""
    troubles = _of_sensors(grid, repaired, flags, settings)
    # Real water can turn muddy with nothing else changed.
    oddness = np.where(grid.is_of("turbidity"), 0, np.nan_to_num(departures.departure))
    features = (
        {name: highest(grid.by_station(cells)) for name, cells in troubles.items()}
        | _of_forecasts(grid, oddness, in_storms)
        | _of_water(water, heard)
        | _of_nutrients(water, heard)
    )
    ticks, stations = np.nonzero(present := ~np.isnan(highest(grid.by_station(repaired.silence))))
    columns = {name: water.now[name][present] for name in ATTRIBUTES}
    for name in FEATURES:
        columns[name] = np.nan_to_num(features[name][present]).clip(0, 2).round(2).astype(np.float32)
    return pl.DataFrame(
        {
            "station": grid.stations.gather(stations),
            "time": as_times(grid.ticks[ticks] * TICK_SECONDS),
            "seen": as_times(highest(grid.by_station(repaired.seen))[present]),
            "suspect": _suspects(grid, troubles, oddness, features["odd_sensor"]).filter(present.ravel()),
            "times_base_flow": (2 ** water.flow[present].clip(-20, 20)).round(2),
            **columns,
        },
        nan_to_null=True,
    )


def _of_sensors(
    grid: Grid, repaired: Repaired, flags: pl.DataFrame, settings: CheckSettings
) -> dict[str, Floats]:
    """By tick and series."""
    readings = grid.readings.with_columns(pl.col("stillness").fill_null(0))
    jumps = grid.placed(flags.filter(pl.col("test").is_in(["rate", "residual"])).sort("time"))
    jumped = grid.latest("jumped", grid.spread(jumps, "seconds"))
    found: dict[str, Floats | Bools] = {
        "failed": grid.latest("failed", grid.spread(readings, "failed")),
        "jumped": grid.now - jumped < _JUMP_SECONDS,
        "stuck": (grid.latest("stillness", grid.spread(readings, "stillness")) - 6) / 6,
        "late": repaired.silence >= 1,
        "silent": (repaired.silence >= settings.gap) & (grid.now - repaired.seen >= _SILENT_SECONDS),
    }
    removed = np.isnan(repaired.silence)
    return {name: np.where(removed, np.float32("nan"), cells) for name, cells in found.items()}


def _suspects(grid: Grid, troubles: dict[str, Floats], oddness: Floats, lead: Floats) -> pl.Series:
    """For each tick and station, the attribute of the sensor most in doubt, if one is."""
    oddest = oddness == highest(grid.by_station(oddness))[:, grid.station]
    blame = np.where(oddest, lead.clip(0, 2)[:, grid.station], 0)
    for name, weight in _BLAME.items():
        blame = blame + weight * np.nan_to_num(troubles[name]).clip(0, 2)
    sensors = np.nan_to_num(grid.by_station(blame))
    columns = grid.sensors[np.arange(len(grid.stations)), sensors.argmax(-1)]
    return grid.series["attribute"].gather(columns.ravel()).set(pl.Series(sensors.max(-1).ravel() <= 0), None)


def _of_forecasts(grid: Grid, oddness: Floats, in_storms: InStorms) -> dict[str, Floats]:
    sensors = np.nan_to_num(grid.by_station(oddness))
    ordered = np.sort(np.pad(sensors, ((0, 0), (0, 0), (2, 0))))
    first, second, third = ordered[..., -1], ordered[..., -2], ordered[..., -3]
    # Doublings of the largest departure over the next, or over an ordinary one.
    lead = np.log2(np.maximum(first, 1) / np.maximum(second, 2.5))
    ticks, stations = np.nonzero(lead > 0)
    odd = pl.DataFrame({"station": grid.stations.gather(stations), "time": as_times(grid.now[ticks, 0])})
    excused = odd.with_row_index().join(in_storms(odd), odd.columns, "semi")["index"].to_numpy()
    lead[ticks[excused], stations[excused]] -= _STORM_DOUBLINGS
    return {
        "odd_sensor": lead,
        "very_odd_sensor": 2 * (lead - 1),
        "unsettled": np.log2(np.maximum(third, 2) / 2) / 2,
    }


def _of_water(water: Water, heard: Heard) -> dict[str, Floats]:
    return {
        "raised_water": 2 * water.flow,
        "high_water": 1 + 3 * (water.flow - 1),
        "upstream_water": heard.upstream_flow,
        "downstream_water": heard.downstream_flow,
        "rain": np.fmax(water.now["precipitation"], heard.nearby_rain) / 25,
    }


def _of_nutrients(water: Water, heard: Heard) -> dict[str, Floats]:
    return {
        "phosphorus_level": np.log2(np.maximum(water.now["phosphorus"] / 0.05, 1)),
        "nitrogen_level": np.log2(np.maximum(water.now["nitrogen"], 1)),
        "nutrient_rise": water.nutrients,
        "oxygen_swing": water.oxygen_swing / 4,
        "ph_rise": water.ph_rise / 0.5,
        "upstream_nutrients": heard.upstream_nutrients,
    }
