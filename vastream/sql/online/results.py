"""The query's own rows at one step, with their intervals."""

from functools import cached_property

import numpy as np
import polars as pl

from vastream.sql.frames import as_frame
from vastream.sql.online.aggregates import Bound, Count, Custom
from vastream.sql.online.groups import Groups
from vastream.sql.online.intervals import Interval
from vastream.sql.online.measures import GROUP, ROWS
from vastream.sql.online.plan import Output, typed
from vastream.sql.online.step import NOTE, Step
from vastream.sql.online.values import evaluated
from vastream.tables.duck import limited_session
from vastream.tables.encoding import Array

TOO_FEW, TOO_FEW_INSIDE = "too few rows", "too few rows in a subquery's groups"
NO_VARIATION = "all values so far are the same"
_ROUNDING = 1e-12


def result(groups: Groups, names: list[str], most_rows: int) -> Step:
    """It has at most one row more than `most_rows`."""
    rows, shown = _rows(groups, names, most_rows + 1)
    outputs = {name: it for name, it in zip(rows.columns, groups.block.outputs, strict=True) if it.method}
    if groups.moment.sample.is_whole:
        return Step.exact(rows, list(outputs))
    found = _Intervals(groups, shown)
    ends = {name: found.of(output, rows[name]) for name, output in outputs.items()}
    low, high = (pl.DataFrame({name: each[side] for name, each in ends.items()}) for side in (0, 1))
    methods = {name: each.method or "none" for name, each in outputs.items()}
    return Step(rows, low, high, methods, found.notes, groups.moment.sample.fraction)


def _rows(groups: Groups, names: list[str], most: int) -> tuple[pl.DataFrame, Array]:
    """Also gives the group of each."""
    block, columns = groups.block, pl.DataFrame(groups.columns())
    if block.keys and block.test:
        columns = columns.filter(groups.weighted.seen(ROWS) > 0)
    shown = ", ".join(f"{each.sql} AS output{at}" for at, each in enumerate(block.outputs))
    query = f"SELECT {shown}, {GROUP} FROM {typed(block.types, columns.columns)} {block.ending}"
    with limited_session({**groups.moment.small, "rows": columns.to_arrow()}) as db:
        found = db.sql(query).to_arrow_table().slice(0, most)
    return as_frame(found.drop_columns(GROUP).rename_columns(names), flat=True), found[GROUP].to_numpy()


class _Intervals:
    def __init__(self, groups: Groups, shown: Array) -> None:
        self._groups, self._shown = groups, shown
        self.notes = pl.Series(NOTE, dtype=pl.String).extend_constant(None, len(shown))

    def of(self, output: Output, values: pl.Series) -> tuple[pl.Series, pl.Series]:
        nothing, first = values.clear(len(values)), output.aggregates[0] if output.aggregates else None
        if output.method == "bound" and isinstance(first, Bound):
            return (nothing, values) if first.kind == "min" else (values, nothing)
        if output.method == "none":
            return nothing, nothing
        doubted = np.zeros(len(values), bool)
        for note, where in self._doubts(output).items():
            doubted |= self._noted(where[self._shown], note)
        if doubted.all():
            return nothing, nothing
        estimates = values.cast(pl.Float64).to_numpy()
        low, high = self._interval(output, estimates).hull(estimates, estimates)
        if any(isinstance(each, Custom) for each in output.aggregates):
            doubted |= self._noted(high - low <= _ROUNDING * abs(estimates), NO_VARIATION)
        if isinstance(first, Count) and output.is_alone:
            low = low.clip(0)
        if values.dtype.is_integer():
            low, high = np.floor(low), np.ceil(high)
        low, high = (np.where(doubted | ~np.isfinite(high - low), np.nan, each) for each in (low, high))
        return _as(low, values.dtype), _as(high, values.dtype)

    def _noted(self, rows: Array, note: str) -> Array:
        if rows.any():
            self.notes.scatter(np.flatnonzero(rows & self.notes.is_null().to_numpy()), note)
        return rows

    def _doubts(self, output: Output) -> dict[str, Array]:
        groups, none = self._groups, np.zeros(self._groups.count, bool)
        # The table's size is known.
        guessed = [it for it in output.aggregates if not (groups.block.is_whole_table and it == Count(()))]
        return {
            TOO_FEW_INSIDE: np.any([groups.is_blind, *map(groups.is_unknown, output.lookups)], 0),
            TOO_FEW: np.any([none, *map(groups.has_few, guessed)], 0),
            NO_VARIATION: np.any([none, *map(groups.is_flat, guessed)], 0),
        }

    def _interval(self, output: Output, estimates: Array) -> Interval:
        groups, sample = self._groups, self._groups.moment.sample
        if output.method == "closed form":
            if groups.block.is_whole_table and output.aggregates == (Count(()),):
                return Interval(estimates, estimates)
            low, high = output.aggregates[0].closed_form(groups.weighted, sample)
            return Interval(low[self._shown], high[self._shown])
        resampled, replicates = self._replicates
        low, high = np.full((2, len(estimates)), np.nan)
        low[resampled], high[resampled] = sample.interval(replicates[output.sql])
        return Interval(low, high)

    @cached_property
    def _replicates(self) -> tuple[Array, dict[str, Array]]:
        """Only of the rows that get an interval. Gives those, and each output's values by world."""
        outputs = [each for each in self._groups.block.outputs if each.method == "bootstrap"]
        doubted = [np.any(list(self._doubts(each).values()), 0) for each in outputs]
        resampled = np.flatnonzero(~np.all(doubted, 0)[self._shown])
        groups = self._groups.only(self._shown[resampled])
        found = groups.columns(outputs)
        if made := {each.sql: each.as_number for each in outputs if each.sql not in found}:
            shown = ", ".join(f"{each} AS made{at}" for at, each in enumerate(made.values()))
            found |= zip(made, evaluated(shown, found, groups.block.types, groups.moment.small), strict=True)
        by_world = (found[each.sql].cast(pl.Float64).to_numpy().reshape(groups.count, -1) for each in outputs)
        return resampled, dict(zip((each.sql for each in outputs), by_world, strict=True))


def _as(numbers: Array, kind: pl.DataType) -> pl.Series:
    return pl.Series(numbers, nan_to_null=True).cast(kind, strict=False)
