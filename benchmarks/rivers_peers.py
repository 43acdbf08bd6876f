"""What a tick of river gauges is measured against: a loop over stations in pandas and scikit-learn.

It does less than vastream: no drift test, no forecast from yesterday, and nothing older than a day.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from time import perf_counter

import numpy as np
import pandas as pd
import polars as pl
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import BallTree

from vastream.rivers.limits import LIMITS
from vastream.rivers.settings import RiverSettings
from vastream.rivers.statuses import STATUSES
from vastream.sources.simulator.gauges import TICK, GaugeSimulator

_SETTINGS = RiverSettings()
_LIMITS = pd.DataFrame(map(vars, LIMITS.values()), index=list(LIMITS))
_FLAT_TICKS, _GAP_TICKS, _FILL_TICKS, _RAIN_TICKS = 12, 4, 8, 48
# In standard deviations of the station's last day.
_RESIDUAL = 6
_NEAREST, _EARTH_KM = 5, 6_371
_TESTS = ("range", "spike", "flat", "gap", "rate", "residual")
_WATER = ("flow", "rain", "nutrient_rise", "phosphorus", "nitrogen", "oxygen_swing", "ph_rise")
_OF_NEIGHBOURS = ("flow", "rain", "nutrient_rise")
_WARM_UP_STATIONS = 100


@dataclass(frozen=True)
class Station:
    """All that can be made ready before a tick."""

    # A row for each tick of the last day and for the new one, and a column for each sensor.
    day: pd.DataFrame
    rain: pd.Series
    low: pd.Series
    high: pd.Series
    tolerance: pd.Series
    neighbours: list[str]


@dataclass(frozen=True)
class Checked:
    """What a station's own day says of its newest readings."""

    flags: dict[str, pd.Series]
    filled: pd.Series
    residual: pd.Series
    water: dict[str, float]


def time_pandas_loop(simulator: GaugeSimulator, tick: datetime, max_seconds: float) -> tuple[int, float]:
    """How many stations were looped over, which is all unless that would take too long, and the seconds."""
    stations, model = prepared(simulator, tick), any_model()

    def timed(count: int) -> tuple[int, float]:
        some, began = dict(islice(stations.items(), count)), perf_counter()
        return len(pandas_loop(some, model)), perf_counter() - began

    count, seconds = timed(_WARM_UP_STATIONS)
    return timed(int(count * max_seconds / seconds))


def pandas_loop(stations: dict[str, Station], model: LogisticRegression) -> pd.DataFrame:
    """Each station's flags, status and cluster. It is checked once, and its neighbours reuse the result."""
    checked = {name: check(station) for name, station in stations.items()}
    rows = []
    for name, own in checked.items():
        others = [checked[each] for each in stations[name].neighbours if each in checked]
        near = {key: max((each.water[key] for each in others), default=0) for key in _OF_NEIGHBOURS}
        residual = own.residual.abs()
        if others:
            shared = pd.concat([each.residual for each in others], axis=1).median(axis=1)
            residual = np.fmin(residual, (own.residual - shared.reindex(residual.index)).abs())
        flags = own.flags | {"residual": residual > _RESIDUAL}
        storm = own.water["rain"] > 0 or near["rain"] > 0 or near["flow"] > 0.2
        failed = {test: flags[test].any() and not (storm and test in ("rate", "residual")) for test in _TESTS}
        chances = model.predict_proba([[*failed.values(), *own.water.values(), *near.values()]])[0]
        status = {"station": name, "status": model.classes_[chances.argmax()], "probability": chances.max()}
        rows.append(status | failed | own.filled.to_dict())
    found = pd.DataFrame(rows)
    points = found.filter(_SETTINGS.cluster.features)
    points = ((points - points.mean()) / points.std()).fillna(0)
    return found.assign(cluster=KMeans(_SETTINGS.cluster.k, n_init=1, random_state=0).fit_predict(points))


def check(station: Station) -> Checked:
    """Only the newest row is tested. The day gives the thresholds and the forecast."""
    day, new = station.day, station.day.iloc[-1]
    changes = day.diff()
    sizes = changes.abs()
    jump = np.maximum(_SETTINGS.check.jump * sizes.median(), station.tolerance)
    before, change = changes.iloc[-2], changes.iloc[-1]
    spike = (before.abs() > jump) & ((before + change).abs() < 0.3 * before.abs())
    flags = {
        "range": (new < station.low) | (new > station.high),
        "spike": spike,
        "flat": (sizes.iloc[-_FLAT_TICKS:].max() == 0) & (sizes.mean() > station.tolerance / 10),
        "gap": day.iloc[-_GAP_TICKS:].count() == 0,
        "rate": (change.abs() > jump) & ~spike,
    }
    filled = new.mask(flags["range"] | flags["flat"]).fillna(day.iloc[-_FILL_TICKS - 1 : -1].ffill().iloc[-1])
    usual = day.median()
    departure, rise = filled - usual, np.log2(filled.clip(lower=1e-3) / usual.clip(lower=1e-3))
    water = (
        rise.get("discharge", rise.get("depth", 0)),
        station.rain.iloc[-_RAIN_TICKS:].sum(),
        min(rise.get("nitrogen", 0), rise.get("phosphorus", 0)),
        filled.get("phosphorus", 0),
        filled.get("nitrogen", 0),
        day["oxygen"].max() - day["oxygen"].min() if "oxygen" in day else 0,
        departure.get("ph", 0),
    )
    residual = departure / np.maximum(day.std(), station.tolerance / 10)
    return Checked(flags, filled, residual, dict(zip(_WATER, np.nan_to_num(water), strict=True)))


def prepared(simulator: GaugeSimulator, tick: datetime) -> dict[str, Station]:
    times = pd.date_range(tick - timedelta(days=1), tick, freq=TICK)
    batches = simulator.batches(tick - timedelta(days=1), tick + TICK)
    wide = [each.pivot("attribute", index=["station", "time"], values="value") for each in batches]
    table = pl.concat(wide, how="diagonal").to_pandas().set_index("time")
    neighbours, stations = _neighbours(simulator.stations().to_pandas()), {}
    for name, rows in table.groupby("station"):
        rows = rows.reindex(times)
        sensors = rows.drop(columns=["station", "precipitation"]).dropna(axis=1, how="all")
        # In one block of memory, where pandas is quickest.
        day = pd.DataFrame(sensors.to_numpy(), times, sensors.columns)
        limits = (_LIMITS[each].reindex(day.columns) for each in ("low", "high", "tolerance"))
        low, high, tolerance = limits
        stations[name] = Station(day, rows["precipitation"], low, high, tolerance, neighbours[name])
    return stations


def any_model() -> LogisticRegression:
    """Fitted to noise, since the weights do not change the time that a prediction takes."""
    rows = np.random.default_rng(0).normal(size=(100, len(_TESTS + _WATER + _OF_NEIGHBOURS)))
    return LogisticRegression().fit(rows, np.resize(STATUSES, len(rows)))


def _neighbours(stations: pd.DataFrame) -> dict[str, list[str]]:
    """The next stations upstream, and the nearest in the radius."""
    names, points = stations["station"].to_numpy(), np.radians(stations[["lat", "lon"]])
    upstream = stations.groupby("downstream")["station"].agg(list)
    distances, nearest = BallTree(points, metric="haversine").query(points, _NEAREST + 1)
    return {
        name: sorted({*upstream.get(name, []), *names[near[km <= _SETTINGS.check.radius]]} - {name})
        for name, near, km in zip(names, nearest, distances * _EARTH_KM, strict=True)
    }
