"""The ranges within which subqueries are taken to stay. Rows are decided by them."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
import pyarrow as pa

from vastream.sql.online.intervals import Interval
from vastream.sql.online.values import SPARE_GROUPS, Values
from vastream.tables.encoding import Array

# What a subquery's ranges are first stretched by. It doubles each time that one fails.
SLACK = 1.0
# Room for rounding, relative to the value.
_ROUNDING = 1e-9
_ENDS = ("low", "high")


class Ranges:
    def __init__(self) -> None:
        # For each subquery: `low`, `high` and the keys, of the groups for which they are known.
        self.known: dict[str, pl.DataFrame] = {}
        self._slack: defaultdict[str, float] = defaultdict(lambda: SLACK)

    @property
    def tables(self) -> Mapping[str, pa.Table]:
        """Of the subqueries that have keys."""
        return {f"^{name}": it.to_arrow() for name, it in self.known.items() if it.width > len(_ENDS)}

    def held(self, name: str, values: Values, reach: Callable[[float], Interval]) -> bool:
        """Takes in a new estimate, and how far it may move at a slack. False if it has left its range."""
        before = self.known.get(name)
        if not (holds := before is None or _holds(before, values)):
            self._slack[name] *= 2
        now = _as_table(values, *reach(self._slack[name]))
        self.known[name] = _narrowed(before, now) if holds and before is not None else now
        return holds


def _as_table(values: Values, low: Array, high: Array) -> pl.DataFrame:
    room = _ROUNDING * np.maximum(abs(low), abs(high))
    found = pl.DataFrame({"low": (low - room)[:-SPARE_GROUPS], "high": (high + room)[:-SPARE_GROUPS]})
    is_known = (np.isfinite(low) & np.isfinite(high) & ~values.is_unknown)[:-SPARE_GROUPS]
    # No row asks for the group of a null key.
    return found.hstack(values.keys.get_columns()).filter(is_known).drop_nulls()


def _holds(ranges: pl.DataFrame, values: Values) -> bool:
    now = values.numbers()[values.rows_of(ranges.drop(_ENDS), len(ranges)), 0]
    return bool(((ranges["low"].to_numpy() <= now) & (now <= ranges["high"].to_numpy())).all())


def _narrowed(before: pl.DataFrame, now: pl.DataFrame) -> pl.DataFrame:
    """A row that was decided at any step stays decided, so all ranges so far must hold."""
    both, ends = pl.concat([before, now]), (pl.col("low").max(), pl.col("high").min())
    if keys := before.drop(_ENDS).columns:
        return both.group_by(keys).agg(ends).select(before.columns)
    return both.select(ends).drop_nulls()
