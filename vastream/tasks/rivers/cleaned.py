"""Raw readings beside their flags and the values that stand in for them."""

from collections.abc import Collection
from datetime import datetime, timedelta

import polars as pl

from vastream.core.records import TIME
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.checks import MAX_INTERVAL, settled
from vastream.rivers.habits import SERIES
from vastream.tasks.history import results_touching
from vastream.tasks.labels import standing
from vastream.tasks.revisions import revisions
from vastream.tasks.streams import Stream

# `value` is as it was read, and null in a gap. `cleaned` is null where a failed value has no stand-in.
CLEANED = pl.Schema(
    {
        "station": pl.String(),
        "time": TIME,
        "attribute": pl.String(),
        "source_column": pl.String(),
        "unit": pl.String(),
        "value": pl.Float64(),
        "flag": pl.String(),
        "test": pl.String(),
        "cleaned": pl.Float64(),
        "filled": pl.Boolean(),
    }
)
_KEY = [*SERIES, "time"]


def cleaned(
    stream: Stream, version: int, stations: Collection[str] | None, start: datetime, end: datetime
) -> pl.DataFrame:
    """`CLEANED` over a range, by series and then time."""
    where = {} if stations is None else {"station": stations}
    settings = stream.settings(version)

    longest = settings.repair.longest

    def read(table: str, until: datetime, since: datetime = start) -> pl.DataFrame:
        rows = results_touching(stream, version, table, since, until, where)
        return rows.drop("window_start", "window_end").filter(pl.col("time").is_between(since, end, "left"))

    # A spike, and the fills of a gap, are stored with the window of the reading after them.
    flags = settled(read("flags", end + MAX_INTERVAL, start - longest))
    fills = read("fills", end + max(MAX_INTERVAL, longest))
    fills = _not_of_jumps(fills.unique(_KEY, keep="last").select(*_KEY, fill="value"), flags, longest)
    rows = read("readings", end).join(flags.drop("value"), _KEY, "left", nulls_equal=True)
    revised = revisions(stream, start, end, where).select(*_KEY, revised="value")
    rows = rows.join(revised, _KEY, "full", nulls_equal=True, coalesce=True)
    # The flag was of the value before.
    stands = pl.col("revised").is_null() | pl.col("revised").eq_missing(pl.col("value"))
    rows = rows.with_columns(
        pl.when(stands).then(pl.col("flag", "test")), value=pl.coalesce("revised", "value")
    )
    rows = rows.join(fills, _KEY, "full", nulls_equal=True, coalesce=True)
    rows = _with_labels(rows, standing(stream).filter(pl.col("start") < end, pl.col("end") > start))
    sound = pl.col("value").is_not_null() & pl.col("flag").ne_missing("fail")
    units = {name: each.unit for name, each in ATTRIBUTES.items()}
    rows = rows.with_columns(
        unit=pl.col("attribute").replace_strict(units, default=None),
        cleaned=pl.when(sound).then("value").otherwise("fill"),
        filled=~sound & pl.col("fill").is_not_null(),
    )
    return rows.select(CLEANED.names()).sort(_KEY)


def _not_of_jumps(fills: pl.DataFrame, flags: pl.DataFrame, longest: timedelta) -> pl.DataFrame:
    """A fill repeats the last value that had not failed by then, which may be a jump, or prove a spike."""
    jumps = flags.filter(pl.col("test").is_in(["spike", "rate"])).select(*SERIES, fill="value", since="time")
    last_jump = pl.col("since").forward_fill().over(*SERIES, "fill")
    both = pl.concat([jumps.with_columns(time="since"), fills], how="diagonal").sort(
        "time", maintain_order=True
    )
    is_repeat = (pl.col("time") <= last_jump + longest).fill_null(False)
    return both.filter(~is_repeat).select(fills.columns)


def _with_labels(rows: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """A fault fails all readings of the sensor that it names, or else the station's suspect ones.

    Nothing stands in for them, since their neighbours are as wrong. A later label of another status lifts it.
    """
    if labels.is_empty():
        return rows
    sensor, is_fault = pl.col("sensor"), pl.col("label") == "faulty"
    is_meant = (
        pl.when(sensor.is_null())
        .then(pl.col("flag") == "suspect")
        .otherwise((sensor == pl.col("attribute")) | (sensor == pl.col("source_column")))
    )
    wrong = (
        rows.lazy()
        .with_row_index()
        .join(labels.lazy(), left_on="station", right_on="subject")
        .filter(pl.col("time").is_between("start", "end", closed="left"), ~is_fault | is_meant)
        .group_by("index")
        .agg(wrong=pl.col("number").filter(is_fault).max() == pl.max("number"))
        .filter("wrong")
        .collect(engine="streaming")
    )
    is_wrong = pl.int_range(pl.len(), dtype=pl.UInt32).is_in(wrong["index"].implode())
    failed = rows.filter(is_wrong).drop_nulls("value")
    failed = failed.with_columns(flag=pl.lit("fail"), test=pl.lit("label"), fill=None)
    return pl.concat([rows.filter(~is_wrong), failed], how="vertical_relaxed")
