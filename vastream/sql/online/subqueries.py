"""A subquery's values at one step, and its range of variation."""

from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from vastream.sql.online.aggregates import Count
from vastream.sql.online.groups import Groups
from vastream.sql.online.intervals import Interval, reach
from vastream.sql.online.values import SPARE_GROUPS, Values, evaluated
from vastream.tables.encoding import Array

# The chance that some group's aggregate lies outside the range that one step gives it.
RISK = 1e-4
# The value is also taken with its inputs at their extremes, in every combination of this many.
_CROSSED = 3


def estimated(own: Groups) -> tuple[Values, Callable[[float], Interval]]:
    """Also gives how far each value may yet move, at a slack that stretches that."""
    groups, block = own.with_empty(SPARE_GROUPS), own.block
    columns, output, small = groups.columns(), block.outputs[0], own.moment.small

    def as_used(numbers: Array) -> Array:
        is_members = block.role == "members"
        return _membership(numbers, own.keys.to_series().is_null().to_numpy()) if is_members else numbers

    @cache
    def numbers_at(slack: float) -> Array:
        inputs = _with_extremes(groups, columns, slack)
        if output.sql not in inputs:
            [inputs[output.sql]] = evaluated(output.as_number, inputs, block.types, small)
        return as_used(inputs[output.sql].cast(pl.Float64).to_numpy().reshape(groups.count, -1))

    def moving(slack: float) -> Interval:
        numbers = exact if own.moment.sample.is_whole else numbers_at(max(slack, 1))
        middle = numbers[:, 0]
        return Interval(
            *(middle + min(slack, 1) * (end - middle) for end in (numbers.min(1), numbers.max(1)))
        )

    if not own.moment.sample.is_whole:
        flat = pl.Series(numbers_at(1)[:, : groups.worlds].ravel(), nan_to_null=True)
        return Values(own.keys, flat, groups.worlds, _is_unknown(groups)), moving
    [flat] = evaluated(output.sql, columns, block.types, small)
    exact = as_used(flat.cast(pl.Float64).to_numpy()[:, None])
    flat = pl.Series(exact.ravel(), nan_to_null=True) if block.role == "members" else flat
    return Values(own.keys, flat, 1, np.zeros(groups.count, bool)), moving


def _is_unknown(groups: Groups) -> Array:
    """A count has a range from its first row on. A key may yet get a group, and a null never will."""
    found = groups.is_blind.copy()
    for aggregate in (each for each in groups.block.aggregates if not isinstance(each, Count)):
        found |= groups.has_few(aggregate)
    for lookup in groups.block.after:
        found |= groups.is_unknown(lookup)
    found[-SPARE_GROUPS:] = True, False
    return found


def _with_extremes(groups: Groups, columns: dict[str, pl.Series], slack: float) -> dict[str, pl.Series]:
    """Each group's worlds, and then some more."""
    block, corners = groups.block, np.arange(2**_CROSSED)
    counts = {f"aggregate{at}": it for at, it in enumerate(block.aggregates) if isinstance(it, Count)}
    inputs = [name for name in columns if name.startswith(("aggregate", "inner"))]
    each = np.arange(groups.count).repeat(groups.worlds + len(corners)) * groups.worlds
    found = {name: columns[name].gather(each) for name in columns.keys() - inputs}
    for at, name in enumerate(inputs):
        values = columns[name].cast(pl.Float64).to_numpy().reshape(groups.count, -1)
        ends = _extremes(groups, values, counts.get(name))
        extremes = np.stack(ends, 1)[:, corners >> at % _CROSSED & 1]
        extremes = values[:, :1] + slack * (extremes - values[:, :1])
        if block.types[name] == "BOOLEAN":
            extremes = np.c_[values.min(1), values.max(1)][:, corners >> at % _CROSSED & 1]
        found[name] = pl.Series(np.c_[values, extremes].ravel(), nan_to_null=True)
    return found


def _extremes(groups: Groups, values: Array, count: Count | None) -> Interval:
    sample, risk = groups.moment.sample, RISK / max(groups.count - SPARE_GROUPS, 1)
    found, estimate = sample.interval(values, 1 - risk), values[:, 0]
    half = (found.high - found.low) / 2
    found = found.hull(estimate - half, estimate + half)
    if count and groups.block.is_sampled:
        # The root of a count varies by a half, however small it is.
        root, step = np.sqrt(count.support(groups.weighted)), reach(np.inf, 1 - risk) / 2
        step = step * (1 - sample.fraction) ** 0.5 * (not groups.block.is_whole_table)
        found = found.hull((root - step).clip(0) ** 2 / sample.fraction, (root + step) ** 2 / sample.fraction)
    return found


def _membership(passes: Array, is_null: Array) -> Array:
    """By SQL's rules, IN gives null for a null key, and for any key that it lacks once it holds a null."""
    own = (passes := passes[:-SPARE_GROUPS]) == 1
    missing = np.where(own[is_null].any(0), np.nan, 0)
    found = np.where(own, 1, np.where(np.isnan(passes), np.nan, missing))
    return np.vstack([found, missing, np.where(own.any(0), np.nan, 0)])
