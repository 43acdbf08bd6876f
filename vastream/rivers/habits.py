"""Each reading beside what is usual for its series, from earlier readings alone.

All that is remembered of a series is its last row. It is put before the series' new readings, and every
column follows from the row before. So the result is the same wherever the stream is cut, and a tick costs
the same at any age.
"""

from datetime import datetime, timedelta

import polars as pl

from vastream.core.records import TIME

SERIES = ("station", "attribute", "source_column")

# A series that has been silent this long is forgotten, which bounds the state.
FORGET = timedelta(days=90)

_LAGS = ("change", "change_1", "change_2", "change_3")
# Fading sums, each with the count of its terms.
_SUMS = ("error", "run", "interval")
MEMORY = pl.Schema(
    {
        **dict.fromkeys(SERIES, pl.String()),
        "time": TIME,
        **dict.fromkeys(("value", *_LAGS, "resolution", "surprise"), pl.Float64()),
        **dict.fromkeys((f"{name}_sum" for name in _SUMS), pl.Float64()),
        **dict.fromkeys(("repeats", *(f"{name}_count" for name in _SUMS)), pl.Int64()),
    }
)

_REMEMBERED = pl.col("remembered")


def with_habits(
    readings: pl.DataFrame, memory: pl.DataFrame, half_life: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The readings, which must be later than those remembered, and their series' new memory. Each gains:

    - `change` from the reading before, and the three changes before that;
    - `error`, by which it misses the recent trend, and `surprise`, which is that in usual errors;
    - `repeats` of its value so far, and `usual_repeats`; `interval` and `usual_interval`, in seconds;
    - `known`, the number of errors that the usual one rests on;
    - `last_time`, `last_value`, `last_repeats` and `last_surprise`, of the reading before.
    """
    series = readings.select(SERIES).unique(maintain_order=True).with_row_index("series")
    counters = pl.col("^.*_(sum|count)$", "repeats").fill_null(0)
    before = series.join(memory, SERIES, "left", nulls_equal=True).with_columns(counters, remembered=True)
    fresh = readings.select(*SERIES, "time", "value").join(series, SERIES, nulls_equal=True)
    rows = pl.concat([before, fresh.with_columns(remembered=False)], how="diagonal").sort("series", "time")
    row = pl.int_range(pl.len())
    rows = rows.with_columns(place=row - pl.when(_REMEMBERED).then(row).forward_fill())
    # Scans double their reach until it spans the longest series. `over` would pay for each series.
    reaches = [2**power for power in range(max(rows["place"].top_k(1), default=0).bit_length())]
    rows = _usual(_changes(rows, reaches), 1 - 0.5 ** (1 / half_life), reaches)
    last = rows.filter(pl.col("series").ne_missing(pl.col("series").shift(-1))).select(MEMORY.names())
    return rows.filter(~_REMEMBERED), last


def renewed(memory: pl.DataFrame, newer: pl.DataFrame, now: datetime) -> pl.DataFrame:
    idle = memory.join(newer, SERIES, "anti", nulls_equal=True)
    return pl.concat([idle.filter(pl.col("time") > now - FORGET), newer], rechunk=True)


def _changes(rows: pl.DataFrame, reaches: list[int]) -> pl.DataFrame:
    rows = rows.with_columns(
        # Rounded, since converting units leaves crumbs that would pass for the sensor's resolution.
        _next("change", pl.col("value").diff().round(9)),
        last_time=pl.col("time").shift(),
        last_value=pl.col("value").shift(),
        interval=pl.col("time").diff().dt.total_milliseconds() / 1000,
    )
    for lag, earlier in zip(_LAGS[1:], _LAGS, strict=False):
        rows = rows.with_columns(_next(lag, pl.col(earlier).shift()))
    change, row = pl.col("change"), pl.int_range(pl.len())
    lags = [pl.col(each).fill_null(0) for each in _LAGS[1:]]
    trend = pl.sum_horizontal(lags) - pl.max_horizontal(lags) - pl.min_horizontal(lags)
    run_began = pl.when(_REMEMBERED).then(row - pl.col("repeats")).when(change.ne_missing(0)).then(row)
    finest = _next("resolution", pl.when(change != 0).then(change.abs()))
    rows = rows.with_columns(
        error=change - trend,
        repeats=row - run_began.forward_fill(),
        resolution=finest.fill_null(float("inf")),
    )
    for reach in reaches:
        rows = rows.with_columns(resolution=pl.min_horizontal("resolution", _back("resolution", reach)))
    return rows.with_columns(last_repeats=pl.col("repeats").shift())


def _usual(rows: pl.DataFrame, alpha: float, reaches: list[int]) -> pl.DataFrame:
    """Means of square roots, which one wild value moves far less than it would a plain mean."""
    moved = pl.col("change") != 0
    terms = {
        "error": pl.col("error").abs(),
        "run": pl.when(moved).then(pl.col("last_repeats") + 1),
        "interval": pl.col("interval"),
    }
    for name, term in terms.items():
        total, count = f"{name}_sum", f"{name}_count"
        counted = term.is_not_null().cum_sum().cast(pl.Int64)
        offset = pl.when(_REMEMBERED).then(pl.col(count) - counted).forward_fill()
        rows = rows.with_columns(
            _next(total, alpha * term.sqrt().fill_null(0)),
            (counted + offset).alias(count),
            kept=1 - alpha * term.is_not_null(),
        )
        for reach in reaches:
            faded = pl.col(total) + pl.col("kept") * _back(total, reach).fill_null(0)
            rows = rows.with_columns(faded, pl.col("kept") * _back("kept", reach).fill_null(0))
        weight = 1 - (1 - alpha) ** pl.col(count)
        mean = pl.when(pl.col(count) > 0).then((pl.col(total) / weight) ** 2)
        rows = rows.with_columns(mean.shift().alias(f"usual_{name}"))
    # A series that is already moving fast may go on doing so.
    unrest = pl.mean_horizontal(pl.col(_LAGS[1:]).abs())
    scale = pl.max_horizontal("usual_error", unrest, pl.col("resolution").shift() / 2)
    return rows.with_columns(
        _next("surprise", pl.col("error").abs() / scale),
        usual_repeats=pl.col("usual_run") - 1,
        known=pl.col("error_count").shift(),
    ).with_columns(last_surprise=pl.col("surprise").shift())


def _back(name: str, reach: int) -> pl.Expr:
    """The column some rows earlier in the same series."""
    return pl.when(pl.col("place") >= reach).then(pl.col(name).shift(reach))


def _next(name: str, value: pl.Expr) -> pl.Expr:
    """The column as remembered in a series' first row, and `value` in the others."""
    return pl.when(_REMEMBERED).then(name).otherwise(value).alias(name)
