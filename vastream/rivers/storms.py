"""Tells a jump that the river made from one that the sensor made, by rain and by rises at other gauges."""

from collections.abc import Callable
from datetime import datetime, timedelta

import polars as pl

from vastream.core.records import TIME
from vastream.rivers.limits import matters

# The times at which a station saw `rain`, or else its water rise.
SIGNS = pl.Schema({"station": pl.String(), "time": TIME, "rain": pl.Boolean()})

# `explained`, once it has been told the signs and the neighbours.
InStorms = Callable[[pl.DataFrame], pl.DataFrame]

# In usual errors, over three readings.
_RISE = 10


def signs_of_storms(rows: pl.DataFrame) -> pl.DataFrame:
    """From readings with their habits and limits. A rise must go on, so that a spike or a step is none."""
    changes = [pl.col(name) for name in ("change", "change_1", "change_2")]
    gained = pl.sum_horizontal(changes) - pl.max_horizontal(changes)
    rising = (
        (pl.min_horizontal(changes[:2]) > 0)
        & (gained > _RISE * pl.col("usual_error"))
        & matters(gained, pl.col("value"))
    )
    rain = (pl.col("kind") == "rain") & (pl.col("value") > 0)
    return rows.filter(rain | ((pl.col("kind") == "level") & rising)).select("station", "time", rain=rain)


def latest(signs: pl.DataFrame, since: datetime) -> pl.DataFrame:
    return (
        signs.filter(pl.col("time") >= since)
        .group_by("station", "rain")
        .agg(pl.max("time"))
        .select(SIGNS.names())
        .sort(SIGNS.names())
    )


def explained(
    jumps: pl.DataFrame, signs: pl.DataFrame, neighbours: pl.DataFrame, travel: timedelta
) -> pl.DataFrame:
    """The `station` and `time` of the jumps that came soon after rain there, or any sign at a neighbour."""
    moments = jumps.select("station", "time").unique()
    told = signs.rename({"station": "neighbour"}).join(
        neighbours.join(moments, "station", "semi"), "neighbour"
    )
    heard = pl.concat([each.select("station", sign="time") for each in (signs.filter("rain"), told)])
    last = moments.sort("time").join_asof(
        heard.sort("sign"), left_on="time", right_on="sign", by="station", check_sortedness=False
    )
    return last.filter(pl.col("time") - pl.col("sign") <= travel).select("station", "time")
