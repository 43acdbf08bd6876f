"""The values that the models see: the last sound one stands in, for a while, for missing and failed ones."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from vastream.core.arrays import Bools, Floats
from vastream.core.records import TIME
from vastream.rivers.arrays import median
from vastream.rivers.grid import TICK_SECONDS, Grid, as_times
from vastream.rivers.habits import SERIES
from vastream.rivers.settings import RepairSettings

# `replaces` is `gap` or `failed`.
FILLS = pl.Schema(
    {**dict.fromkeys(SERIES, pl.String()), "time": TIME, "value": pl.Float64(), "replaces": pl.String()}
)

# A reading may come late by this share of the interval, and not count as missed.
_JITTER = 0.1
# The times of a series' last readings, newest first.
_RECENT = ("seen", "seen_1", "seen_2", "seen_3")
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
    good, paced = grid.readings.filter(~pl.col("failed")), _paced(grid)
    seen = grid.latest("seen", grid.spread(paced, "seconds"))
    good_at = grid.latest("good_at", grid.spread(good, "seconds"))
    values = grid.latest("good", _with_rain_totals(grid, good))
    pace = grid.latest("pace", grid.spread(paced, "pace"))

    # In whole ticks, so that it does not matter when in a tick a logger wakes.
    due = np.fmax(np.ceil(pace / TICK_SECONDS - _JITTER), 1) * TICK_SECONDS
    age, good_age = (
        np.floor(np.maximum(grid.now - each - _JITTER * due, 0) / TICK_SECONDS) * TICK_SECONDS
        for each in (seen, good_at)
    )
    present = age < np.maximum(_REMOVED_SECONDS, 2 * due)
    silence = np.where(present, np.where(np.isnan(pace), 0, age / due), np.nan)
    sound = (good_at == seen) & (age < due)
    values = np.where(good_age < due + settings.longest.total_seconds(), values, np.nan)
    return Repaired(
        values, sound, seen, silence, _fills(grid, good, _missed(grid, paced, settings), settings)
    )


def mended_spikes(flags: pl.DataFrame) -> pl.DataFrame:
    """A spike is known too late for the models. For charts and exports it is filled from either side."""
    return flags.drop_nulls("mended").select(*SERIES, "time", value="mended", replaces=pl.lit("failed"))


def _paced(grid: Grid) -> pl.DataFrame:
    """Each reading with the `interval` since the one before, and the `pace`: the median of three earlier."""
    rows = grid.readings["column", "tick", "seconds"].sort("column", "seconds")
    column, seconds = rows["column"].to_numpy(), rows["seconds"].to_numpy()
    first = np.diff(column, prepend=-1) != 0
    last = np.roll(first, -1)
    times = [seconds.astype(np.float64)]
    for name in _RECENT:
        kept = grid.recall(name).copy()
        earlier = np.where(first, kept[column], np.roll(times[-1], 1))
        kept[column[last]] = times[-1][last]
        grid.keep(**{name: kept})
        times.append(earlier)
    interval, *before = (later - earlier for later, earlier in pairwise(times))
    pace = median(np.stack(before, -1))
    return rows.with_columns(interval=interval, pace=np.where(np.isnan(pace), interval, pace))


def _missed(grid: Grid, paced: pl.DataFrame, settings: RepairSettings) -> pl.DataFrame:
    """The readings that short gaps lack. Only the reading after a gap tells that it was short."""
    steps = (pl.col("interval") / pl.col("pace")).round()
    step = pl.col("interval") / steps
    gaps = paced.filter(
        pl.col("pace").is_between(1, settings.longest.total_seconds()),
        steps > 1,
        pl.col("interval") - step <= settings.longest.total_seconds(),
    )
    missed = gaps.select("column", "seconds", step=step, back=pl.int_ranges(1, steps.cast(pl.Int64)))
    missed = missed.explode("back").select(
        "column", seconds=pl.col("seconds") - (pl.col("back") * pl.col("step")).round().cast(pl.Int64)
    )
    return grid.series[missed["column"]].with_columns(*missed, time=as_times(missed["seconds"].to_numpy()))


def _fills(grid: Grid, good: pl.DataFrame, missed: pl.DataFrame, settings: RepairSettings) -> pl.DataFrame:
    failed = grid.readings.filter("failed").select(missed.columns)
    wanted = pl.concat(
        [missed.with_columns(replaces=pl.lit("gap")), failed.with_columns(replaces=pl.lit("failed"))]
    ).filter(pl.col("attribute") != "precipitation")
    if wanted.is_empty():
        return FILLS.to_frame()
    columns = wanted["column"].unique()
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
    found = wanted.sort("seconds").join_asof(
        known.sort("seconds", maintain_order=True),
        on="seconds",
        by="column",
        tolerance=settings.longest.total_seconds(),
        check_sortedness=False,
    )
    return found.drop_nulls("value").select(FILLS.names())


def _with_rain_totals(grid: Grid, good: pl.DataFrame) -> Floats:
    rain = good.filter(attribute="precipitation")
    before = np.nan_to_num(grid.recall("good"))[rain["column"].to_numpy()]
    totals = rain.with_columns(value=(pl.col("value").cum_sum().over("column") + pl.Series(before)).round(6))
    return np.where(grid.is_of("precipitation"), grid.spread(totals, "value"), grid.spread(good, "value"))
