"""A subquery's values by group and world, and the ranges within which they are taken to stay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.sql.online.plan import typed
from vastream.tables.duck import limited_session
from vastream.tables.encoding import Array

# Room for rounding, relative to the value.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Values:
    """After those of the groups come the values for a key that has no group, and for a null key."""

    keys: pl.DataFrame
    # Each group's worlds in turn.
    flat: pl.Series
    worlds: int
    # For each group: whether too few rows have been seen to say anything.
    is_unknown: Array

    def rows_of(self, probes: pl.DataFrame, count: int) -> Array:
        if not probes.width:
            return np.zeros(count, np.int64)
        is_null = probes.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
        return np.where((found := located(probes, self.keys)) < 0, len(self.keys) + is_null, found)

    def at(self, rows: Array, worlds: int) -> pl.Series:
        if self.worlds == 1:
            return self.flat.gather(rows)
        return pl.Series(self.numbers()[rows, :worlds].ravel(), nan_to_null=True)

    def numbers(self) -> Array:
        return self.flat.cast(pl.Float64).to_numpy().reshape(-1, self.worlds)


def ranges_of(values: Values, low: Array, high: Array) -> pl.DataFrame:
    """The keys with `low` and `high`, of the groups for which those are known."""
    groups, room = len(values.is_unknown) - 2, _ROUNDING * np.maximum(abs(low), abs(high))
    found = pl.DataFrame({"low": (low - room)[:groups], "high": (high + room)[:groups]})
    is_known = (np.isfinite(low) & np.isfinite(high) & ~values.is_unknown)[:groups]
    return found.hstack(values.keys.get_columns()).filter(is_known)


def holds(ranges: pl.DataFrame, values: Values) -> bool:
    """Whether every estimate lies in the range by which rows were decided."""
    now = values.numbers()[values.rows_of(ranges.drop("low", "high"), len(ranges)), 0]
    return bool(((ranges["low"].to_numpy() <= now) & (now <= ranges["high"].to_numpy())).all())


def narrowed(before: pl.DataFrame, now: pl.DataFrame) -> pl.DataFrame:
    """A row that was decided at any step stays decided, so all ranges so far must hold."""
    both, ends = pl.concat([before, now]), (pl.col("low").max(), pl.col("high").min())
    if keys := before.columns[2:]:
        return both.group_by(keys).agg(ends).select(before.columns)
    return both.select(ends).drop_nulls()


def probes_of(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """One column may be matched with several keys."""
    return rows.select(pl.col(name).alias(f"probe{at}") for at, name in enumerate(names))


def located(probes: pl.DataFrame, keys: pl.DataFrame) -> Array:
    """The row of the keys that each probe equals, or -1. Null equals nothing."""
    theirs = keys.rename(dict(zip(keys.columns, probes.columns, strict=True))).with_row_index("row")
    found = probes.join(theirs, probes.columns, "left", maintain_order="left")["row"]
    return found.cast(pl.Int64).fill_null(-1).to_numpy()


def evaluated(
    shown: str,
    columns: Mapping[str, pl.Series],
    types: Mapping[str, str],
    small: Mapping[str, object],
    rest: str = "",
) -> pl.DataFrame:
    """Expressions over some columns."""
    with limited_session({**small, "rows": pl.DataFrame(columns).to_arrow()}) as db:
        return pl.DataFrame(
            db.sql(f"SELECT {shown} FROM {typed(types, list(columns))} {rest}").to_arrow_table()
        )
