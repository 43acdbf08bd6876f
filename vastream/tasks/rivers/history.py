"""A station's readings and statuses over the period that ends with a moment."""

from datetime import timedelta

import polars as pl

from vastream.rivers.habits import SERIES
from vastream.rivers.settings import TICK
from vastream.tasks.history import results_touching
from vastream.tasks.labels import labelled
from vastream.tasks.moments import Moment, kept
from vastream.tasks.rivers.cleaned import cleaned

# In usual steps.
_LONG_GAP = 8


def readings_of(moment: Moment, stations: tuple[str, ...], period: timedelta) -> pl.DataFrame:
    """Of `CLEANED`."""
    return _readings(moment, stations, period, labelled(moment.stream))


@kept
def _readings(moment: Moment, stations: tuple[str, ...], period: timedelta, _: str | None) -> pl.DataFrame:
    return cleaned(moment.stream, moment.version, stations, moment.window.end - period, moment.window.end)


@kept
def rows_of(moment: Moment, table: str, station: str, period: timedelta) -> pl.DataFrame:
    start, end = moment.window.end - period, moment.window.end
    rows = results_touching(moment.stream, moment.version, table, start, end, {"station": [station]})
    return rows.filter(pl.col("time") >= start) if "time" in rows.schema else rows


def spells(timeline: pl.DataFrame) -> pl.DataFrame:
    """Each run of one `status`, from `start` to `end`."""
    runs = timeline.group_by(run=pl.col("status").rle_id(), maintain_order=True)
    return runs.agg(pl.first("status"), start=pl.min("time"), end=pl.max("time") + TICK).drop("run")


def thinned(readings: pl.DataFrame, period: timedelta, points: int) -> pl.DataFrame:
    """The lowest and highest `value` of each series in each of some steps, so that no peak is lost."""
    step = [*SERIES, pl.col("time").dt.epoch("us") // (period // timedelta(microseconds=1) * 2 // points)]
    place, value = pl.int_range(pl.len()), pl.col("value")
    return readings.filter(
        ((place == value.arg_min()) | (place == value.arg_max())).over(step).fill_null(True)
    )


def with_breaks(series: pl.DataFrame) -> pl.DataFrame:
    """With a row of no `value` in each long gap, so that a line stops there."""
    step = pl.col("time").diff()
    after_gaps = series.filter(step > _LONG_GAP * step.median())
    breaks = after_gaps.with_columns(time=pl.col("time") - pl.duration(microseconds=1), value=None)
    return pl.concat([series, breaks], how="vertical_relaxed").sort("time")
