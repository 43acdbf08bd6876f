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
from vastream.rivers.storms import InStorms

_JUMP_SECONDS = 3_600
# Many gauges send their readings once an hour.
_SILENT_SECONDS = 2 * 3_600
# Against an odd sensor, which counts up to 2. The surer signs count for more.
_BLAME = {"failed": 8, "silent": 8, "jumped": 3, "stuck": 1}
# In a storm, a sensor must be this many doublings further off to seem odd.
_STORM_DOUBLINGS = 2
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
    in_storms: InStorms,
) -> pl.DataFrame:
    """By tick, then station. `time` is the tick's start, and `seen` that of the station's last reading."""
    rain, values = grid.is_of("precipitation"), repaired.values.copy()
    # Both in the precision that the past is kept in, so that no rain is exactly none.
    values[:, rain] = (values[:, rain].astype(np.float32) - np.nan_to_num(past.earlier[:, rain])).round(3)
    now, base, swing = (_named(grid.by_attribute(each)) for each in (values, past.base, past.swing))
    troubles, flow = _of_sensors(grid, repaired, flags, settings), _flow(now, base)
    # Real water can turn muddy with nothing else changed.
    oddness = np.where(grid.is_of("turbidity"), 0, np.nan_to_num(departures.departure))
    features = (
        {name: highest(grid.by_station(cells)) for name, cells in troubles.items()}
        | _of_forecasts(grid, oddness, in_storms)
        | _of_water(flow, now["precipitation"], links)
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
            "suspect": _suspects(grid, troubles, oddness, features["odd_sensor"]).filter(present.ravel()),
            "times_base_flow": (2 ** flow[present].clip(-20, 20)).round(2),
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


def _flow(now: dict[str, Floats], base: dict[str, Floats]) -> Floats:
    """In doublings of the base flow."""
    doublings = [_doublings(name, now, base) / power for name, power in _FLOW_POWERS.items()]
    flow = median(np.stack(doublings, -1))
    return np.where(np.isnan(flow), (now["gage_height"] - base["gage_height"]) / _STAGE_METRES, flow)


def _of_water(flow: Floats, rain: Floats, links: Links) -> dict[str, Floats]:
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
