"""A subquery's values by group and world."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.sql.online.plan import typed
from vastream.tables.duck import limited_session
from vastream.tables.encoding import Array

# After a subquery's own groups come one for a key that has no group, and one for a null key.
SPARE_GROUPS = 2


@dataclass(frozen=True)
class Values:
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
) -> pl.DataFrame:
    """Expressions over some columns."""
    with limited_session({**small, "rows": pl.DataFrame(columns).to_arrow()}) as db:
        return pl.DataFrame(db.sql(f"SELECT {shown} FROM {typed(types, list(columns))}").to_arrow_table())
