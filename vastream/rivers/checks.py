"""Flags the readings that a sensor got wrong. Each is judged when it arrives, from what came before it."""

from dataclasses import dataclass, field

import polars as pl

from vastream.core.records import TIME
from vastream.rivers import storms
from vastream.rivers.habits import MEMORY, SERIES, with_habits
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
# Of several tests that a reading fails, the first is reported.
TESTS = {
    "range": "fail",
    "spike": "fail",
    "flat": "fail",
    "rate": "suspect",
    "residual": "suspect",
    "gap": "suspect",
}

# A series is not judged against its habits before it has this many readings.
_WARM_UP = 16
# Between readings further apart than this, a whole flood can come and go.
_MAX_INTERVAL_SECONDS = 2 * 3_600
_FEWEST_REPEATS = 8
# This many sensors of a sonde that jump together, or stand still together, show that it was handled.
_SENSORS, _HELD_REPEATS = 3, 2
# Shares of the `jump` setting: for a jump with others, for one after standing still, and for muddy water.
_TOGETHER, _AFTER_HOLD, _MUDDY = 0.4, 0.25, 0.4
# A spike comes back to within this share of its height.
_RETURN = 0.3


@dataclass(frozen=True)
class CheckState:
    """A row for each series, and two at most for each station."""

    series: pl.DataFrame = field(default_factory=MEMORY.to_frame)
    signs: pl.DataFrame = field(default_factory=storms.SIGNS.to_frame)


def check(
    readings: pl.DataFrame, state: CheckState, neighbours: pl.DataFrame, settings: CheckSettings
) -> tuple[pl.DataFrame, CheckState]:
    """`FLAGS` for readings that are later than all before them, and the state after these.

    A spike is known only by the reading after it, so a flag may be for the last reading of an earlier call.
    `settled` leaves one flag for each.
    """
    possible = pl.col("value").is_between(limit("low"), limit("high"))
    rows, memory = with_habits(readings.filter(possible), state.series, settings.half_life)
    rows = rows.with_columns(map(limit, ("tolerance", "share", "kind", "rests_within")))
    signs = pl.concat([state.signs, storms.signs_of_storms(rows)])
    rows = _tested(rows.filter(pl.col("kind") != "rain", pl.col("known") >= _WARM_UP), settings)

    jumps = rows.filter(pl.col("rate") | pl.col("residual"), ~pl.col("spike"))
    jumps = jumps.join(
        storms.explained(jumps, signs, neighbours, settings.travel), ["station", "time"], "anti"
    )
    failed = {
        "range": readings.filter(~possible),
        "spike": rows.filter("spike").with_columns(time="last_time", value="last_value"),
        "flat": rows.filter("flat"),
        "rate": jumps.filter("rate"),
        "residual": jumps.filter("residual"),
        "gap": rows.filter("gap"),
    }
    flags = [
        each.with_columns(flag=pl.lit(TESTS[test]), test=pl.lit(test)).select(FLAGS.names())
        for test, each in failed.items()
    ]
    return settled(pl.concat(flags)), CheckState(memory, storms.latest(signs))


def settled(flags: pl.DataFrame) -> pl.DataFrame:
    """One flag for each reading, in time order."""
    key = ["time", *SERIES]
    return flags.sort(*key, pl.col("test").cast(pl.Enum(list(TESTS)))).unique(
        key, keep="first", maintain_order=True
    )


def _tested(rows: pl.DataFrame, settings: CheckSettings) -> pl.DataFrame:
    """With a column for each test but `range`. That of `spike` is about the reading before."""
    surprise, change, earlier = pl.col("surprise"), pl.col("change"), pl.col("change_1")
    sonde = pl.col("kind") == "quality"

    def at_station(seen: pl.Expr) -> pl.Expr:
        return seen.fill_null(False).sum().over("station", "time")

    gap = pl.col("interval") > settings.gap * pl.col("usual_interval")
    close = pl.col("interval") <= _MAX_INTERVAL_SECONDS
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
    return rows.with_columns(**{name: test.fill_null(False) for name, test in tests.items()})
