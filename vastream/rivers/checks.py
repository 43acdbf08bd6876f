"""Flags the readings that a sensor got wrong. Each is judged when it arrives, from what came before it."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

import polars as pl

from vastream.core.records import TIME
from vastream.rivers import storms
from vastream.rivers.habits import SERIES, with_habits
from vastream.rivers.limits import limit, matters
from vastream.rivers.settings import CheckSettings

FLAGS = pl.Schema(
    {
        "station": pl.String(),
        "time": TIME,
        "attribute": pl.String(),
        "source_column": pl.String(),
        "value": pl.Float64(),
        "flag": pl.String(),
        "test": pl.String(),
    }
)
# `stillness` is how unlikely, in nats, the series' present run of one value is.
VETTED = pl.Schema(
    {
        **dict.fromkeys(SERIES, pl.String()),
        "time": TIME,
        **dict.fromkeys(("value", "stillness"), pl.Float64()),
        "failed": pl.Boolean(),
    }
)
_MENDED = pl.Schema({**FLAGS, "mended": pl.Float64()})
# Of several tests that a reading fails, the first is reported.
TESTS = {
    "range": "fail",
    "spike": "fail",
    "flat": "fail",
    "rate": "suspect",
    "residual": "suspect",
    "gap": "suspect",
    "drift": "suspect",
}
_WEATHER_CAN_CAUSE = ("rate", "residual", "drift")

# A series is not judged against its habits before it has this many readings.
_WARM_UP = 16
# Between readings further apart than this, a whole flood can come and go.
MAX_INTERVAL = timedelta(hours=2)
_FEWEST_REPEATS = 8
# At the least, however restless a series is.
_CHANCE_OF_A_REPEAT = 0.02
# This many sensors of a sonde that jump together, or stand still together, show that it was handled.
_SENSORS, _HELD_REPEATS = 3, 2
# Shares of the `jump` setting: for a jump with others, for one after standing still, and for muddy water.
_TOGETHER, _AFTER_HOLD, _MUDDY = 0.4, 0.25, 0.4
# A spike comes back to within this share of its height.
_RETURN = 0.3


class Examined(NamedTuple):
    """What a station's own readings say, before its neighbours are heard."""

    # Of `VETTED`.
    readings: pl.DataFrame
    # Of `FLAGS`, each with the `mended` value of a spike. A spike is known only by the reading after it,
    # so it may be the last reading of an earlier window.
    flags: pl.DataFrame
    signs: pl.DataFrame
    habits: pl.DataFrame


def examine(readings: pl.DataFrame, habits: pl.DataFrame, settings: CheckSettings) -> Examined:
    """All of a station's readings must come together, and follow its `habits`."""
    possible = pl.col("value").is_between(limit("low"), limit("high"))
    readings = readings.select(*SERIES, "time", "value", possible=possible & pl.col("value").is_finite())
    rows, habits = with_habits(readings.filter("possible"), habits, settings.half_life)
    rows = _tested(rows.with_columns(map(limit, ("tolerance", "share", "kind", "rests_within"))), settings)
    impossible = readings.filter(~pl.col("possible")).with_columns(failed=True)
    midway = (pl.col("last_value") - pl.col("change_1") + pl.col("value")) / 2
    failed = {test: rows.filter(test) for test in TESTS if test in rows.schema} | {"range": impossible}
    failed["spike"] = failed["spike"].with_columns(time="last_time", value="last_value", mended=midway)
    flags = [each.with_columns(flag=pl.lit(TESTS[test]), test=pl.lit(test)) for test, each in failed.items()]
    vetted = [rows.with_columns(failed="flat"), impossible]
    return Examined(_as(VETTED, vetted), _as(_MENDED, flags), storms.signs_of_storms(rows), habits)


def unexplained(flags: pl.DataFrame, in_storms: storms.InStorms) -> pl.DataFrame:
    """Without the jumps and departures that a storm explains."""
    doubtful = pl.col("test").is_in(_WEATHER_CAN_CAUSE)
    jumps = flags.filter(doubtful)
    return pl.concat([flags.filter(~doubtful), jumps.join(in_storms(jumps), ["station", "time"], "anti")])


def settled(flags: pl.DataFrame) -> pl.DataFrame:
    """One flag for each reading, in time order."""
    key = ["time", *SERIES]
    return flags.sort(*key, pl.col("test").cast(pl.Enum(list(TESTS)))).unique(
        key, keep="first", maintain_order=True
    )


def _tested(rows: pl.DataFrame, settings: CheckSettings) -> pl.DataFrame:
    """With `stillness`, and a column for each test made here. That of `spike` is about the reading before."""
    surprise, change, earlier = pl.col("surprise"), pl.col("change"), pl.col("change_1")
    judged = (pl.col("kind") != "rain") & (pl.col("known") >= _WARM_UP)
    sonde = pl.col("kind") == "quality"

    def at_station(seen: pl.Expr) -> pl.Expr:
        return (judged & seen).fill_null(False).sum().over("station", "time")

    gap = pl.col("interval") > settings.gap * pl.col("usual_interval")
    close = pl.col("interval") <= MAX_INTERVAL.total_seconds()
    stirred = sonde & (pl.max_horizontal(surprise, "last_surprise") > settings.jump * _TOGETHER)
    held = pl.col("last_repeats") >= _HELD_REPEATS
    muddy = (pl.col("attribute") == "turbidity") & (change > 0) & (surprise > settings.jump * _MUDDY)
    resting = (pl.col("value").abs() <= pl.col("rests_within")).fill_null(False)
    tests = {
        "spike": close
        & (pl.col("last_surprise") > settings.jump)
        & matters(earlier, pl.col("value"))
        & ((change + earlier).abs() < _RETURN * earlier.abs()),
        "flat": ~resting
        & (pl.col("run_count") >= _WARM_UP)
        & (pl.col("repeats") >= (settings.flat * pl.col("usual_repeats")).clip(_FEWEST_REPEATS)),
        # Runoff muddies the water as it changes all else.
        "rate": close
        & ~gap
        & (surprise > settings.jump)
        & matters(pl.col("error"), pl.col("last_value"))
        & (at_station(muddy) - muddy.fill_null(False) == 0),
        "residual": close
        & ~gap
        & sonde
        & (
            ((surprise > settings.jump * _TOGETHER) & (at_station(stirred) >= _SENSORS))
            | ((surprise > settings.jump * _AFTER_HOLD) & held & (at_station(held) >= _SENSORS))
        ),
        "gap": gap,
    }
    chance = (pl.col("usual_repeats") / (1 + pl.col("usual_repeats"))).clip(_CHANCE_OF_A_REPEAT)
    rows = rows.with_columns(
        **{name: (judged & test).fill_null(False) for name, test in tests.items()},
        stillness=pl.when(judged & ~resting & (pl.col("run_count") >= _FEWEST_REPEATS)).then(
            pl.col("repeats") * -chance.log()
        ),
    )
    # The return from a spike is no jump of its own.
    return rows.with_columns(pl.col("rate", "residual") & ~pl.col("spike"))


def _as(schema: pl.Schema, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    present = [each.select(name for name in schema if name in each.schema) for each in frames]
    return pl.concat([schema.to_frame(), *present], how="diagonal", rechunk=True)
