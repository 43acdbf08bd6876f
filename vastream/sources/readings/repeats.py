"""Readings that share a sensor and a time: the hour that autumn repeats, and repeated or revised values."""

import polars as pl

_SERIES = ("station", "attribute", "unit", "source_column")


def with_autumn_hour(readings: pl.DataFrame) -> pl.DataFrame:
    """Gives their `later` time to those of a file's readings that came after the clocks went back."""
    rows = readings["later"].is_not_null().arg_true()
    if rows.is_empty():
        return readings.drop("later")
    time, night = pl.col("time"), [*_SERIES, pl.col("time").dt.year()]
    is_newest_first = readings.select((time.first() > time.last()).over(_SERIES)).to_series().gather(rows)
    doubtful = readings[rows].with_columns(
        row=rows, order=rows.cast(pl.Int64) * (1 - 2 * is_newest_first.cast(pl.Int64))
    )
    is_second = (
        pl.when(pl.len().over(*_SERIES, time) > 1)
        .then(pl.int_range(pl.len()).over(*_SERIES, time) % 2 == 1)
        .otherwise((time < time.shift()).fill_null(False).cum_max().over(night))
    )
    moved = doubtful.sort("order").filter(is_second).sort("row")
    times = readings["time"].to_physical().clone().scatter(moved["row"], moved["later"].to_physical())
    return readings.with_columns(time=times.cast(readings["time"].dtype)).drop("later")


def find_newest(readings: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
    """The positions of the values to keep, in order of time; and of the others, with the `reason`.

    The newest is the one last `modified` or, where that does not tell, the one that was read last.
    """
    # Sorting digests of the key is far lighter than grouping by it. Only rows that share one are compared.
    digests = readings.select(*(pl.col(each).to_physical() for each in (*_SERIES, "time"))).hash_rows()
    ordered = digests.sort()
    shared = digests.is_in(ordered.filter(ordered == ordered.shift()).implode()).arg_true()
    del digests, ordered
    key, value = [*_SERIES, "time"], pl.col("value")
    older = (
        readings[shared]
        .with_columns(row=shared)
        .sort("modified", maintain_order=True)
        .with_columns(is_same=value.eq_missing(value.last().over(key)))
        .filter(~pl.struct(key).is_last_distinct(), value.is_not_null())
        .sort("row")
        .select(
            "row",
            reason=pl.when("is_same")
            .then(pl.lit("repeated: the same reading is kept once"))
            .otherwise(pl.lit("revised: a newer reading is kept")),
        )
    )
    kept = readings["value"].is_not_null().scatter(older["row"], False).arg_true()
    times = readings.select("time")[kept]
    return kept.gather(times.select(pl.arg_sort_by("time", maintain_order=True)).to_series()), older
