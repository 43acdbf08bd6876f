"""The values that the models see: the last sound one stands in, for a while, for missing and failed ones."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.core.records import TIME
from vastream.rivers.arrays import Bools, Floats
from vastream.rivers.grid import TICK_SECONDS, Grid, as_times
from vastream.rivers.habits import SERIES
from vastream.rivers.settings import RepairSettings

# `replaces` is `gap` or `failed`.
FILLS = pl.Schema(
    {**dict.fromkeys(SERIES, pl.String()), "time": TIME, "value": pl.Float64(), "replaces": pl.String()}
)

# In usual intervals. A reading stays current a little beyond the time at which the next is due.
_OVERDUE = 1.4
# A sensor that has been silent this long is taken to be removed.
_REMOVED_SECONDS = 7 * 86_400


@dataclass(frozen=True)
class Repaired:
    """By tick and series. Rain is a running total."""

    values: Floats
    # Whether the value is a reading that is current and sound, and not a stand-in.
    sound: Bools
    # The time of the last reading, and its age in usual intervals. A removed sensor has no age.
    seen: Floats
    silence: Floats
    fills: pl.DataFrame


def repair(grid: Grid, settings: RepairSettings) -> Repaired:
    readings = grid.readings
    good = readings.filter(~pl.col("failed"))
    seen = grid.latest(
        "seen", np.fmax(*(grid.spread(each, "seconds") for each in (good, readings.filter("failed"))))
    )
    good_at = grid.latest("good_at", grid.spread(good, "seconds"))
    values = grid.latest("good", _with_rain_totals(grid, good))
    interval = np.maximum(grid.latest("interval", grid.spread(good, "usual_interval")), TICK_SECONDS)

    # In whole ticks, so that it does not matter when in a tick a logger wakes.
    age, good_age = ((grid.now - each) // TICK_SECONDS * TICK_SECONDS for each in (seen, good_at))
    present = age < np.fmax(_REMOVED_SECONDS, 2 * interval)
    silence = np.where(present, np.nan_to_num(age / interval), np.nan)
    due = np.fmax(interval, TICK_SECONDS)
    sound = (good_at == seen) & (age < due)
    usable = good_age < due + settings.longest.total_seconds()
    values = np.where(usable, values, np.nan)

    missing = (
        usable & (age >= _OVERDUE * interval - TICK_SECONDS / 2) & (age % interval.round(-1) < TICK_SECONDS)
    )
    rows, columns = np.nonzero(missing & ~grid.is_of("precipitation"))
    gaps = grid.series[columns].with_columns(
        time=as_times(seen[rows, columns] + age[rows, columns]),
        value=values[rows, columns],
        replaces=pl.lit("gap"),
    )
    return Repaired(values, sound, seen, silence, pl.concat([gaps, _replacements(grid, good, settings)]))


def mended_spikes(flags: pl.DataFrame) -> pl.DataFrame:
    """A spike is known too late for the models. For charts and exports it is filled from either side."""
    return flags.drop_nulls("mended").select(*SERIES, "time", value="mended", replaces=pl.lit("failed"))


def _replacements(grid: Grid, good: pl.DataFrame, settings: RepairSettings) -> pl.DataFrame:
    failed = grid.readings.filter("failed", pl.col("attribute") != "precipitation").drop("value")
    if failed.is_empty():
        return FILLS.to_frame()
    columns = failed["column"].unique()
    recalled = {name: grid.recall(name)[columns] for name in ("good_at", "good")}
    earlier = pl.DataFrame(
        {"column": columns, "seconds": recalled["good_at"], "value": recalled["good"]}
    ).drop_nans()
    known = pl.concat(
        [
            earlier.cast({"seconds": pl.Int64}),
            good.filter(pl.col("column").is_in(columns.implode()))[earlier.columns],
        ]
    )
    found = failed.sort("seconds").join_asof(
        known.sort("seconds"),
        on="seconds",
        by="column",
        tolerance=settings.longest.total_seconds(),
        check_sortedness=False,
    )
    return found.drop_nulls("value").select(*SERIES, "time", "value", replaces=pl.lit("failed"))


def _with_rain_totals(grid: Grid, good: pl.DataFrame) -> Floats:
    rain = good.filter(attribute="precipitation")
    before = np.nan_to_num(grid.recall("good"))[rain["column"].to_numpy()]
    totals = rain.with_columns(value=(pl.col("value").cum_sum().over("column") + pl.Series(before)).round(6))
    return np.where(grid.is_of("precipitation"), grid.spread(totals, "value"), grid.spread(good, "value"))
