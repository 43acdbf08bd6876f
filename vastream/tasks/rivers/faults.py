"""Which sensor went wrong, and when: its flagged readings, gathered into stretches of time."""

from datetime import timedelta

import polars as pl

from vastream.core.records import TIME
from vastream.rivers.habits import SERIES

# `end` is just after the last flagged reading, so that a label from `start` to `end` covers them all.
FAULTS = pl.Schema(
    {
        **dict.fromkeys(SERIES, pl.String()),
        "start": TIME,
        "end": TIME,
        "flagged": pl.Int64(),
        "tests": pl.List(pl.String),
    }
)
# Flags of one sensor that lie further apart belong to two faults.
_APART = timedelta(hours=6)


def faults(flags: pl.DataFrame) -> pl.DataFrame:
    """`FAULTS` from `FLAGS`, those with most flagged readings first."""
    time = pl.col("time")
    stretch = (time.diff() > _APART).fill_null(False).cum_sum().over(SERIES)
    found = (
        flags.sort("time")
        .group_by(*SERIES, stretch=stretch)
        .agg(
            start=time.min(),
            end=time.max().dt.truncate("1m") + timedelta(minutes=1),
            flagged=pl.len().cast(pl.Int64),
            tests=pl.col("test").unique(maintain_order=True),
        )
    )
    return found.select(FAULTS.names()).sort(-pl.col("flagged"), "start", *SERIES)
