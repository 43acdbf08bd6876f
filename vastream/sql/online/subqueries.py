"""A subquery's values at one step, and its range of variation."""

from typing import NamedTuple

import numpy as np
import polars as pl

from vastream.sql.online.aggregates import Count
from vastream.sql.online.groups import Groups
from vastream.sql.online.intervals import Interval, reach
from vastream.sql.online.values import Values, evaluated, ranges_of
from vastream.tables.encoding import Array

# The chance that some group's aggregate lies outside the range that one step gives it.
RISK = 1e-4
# The value is also taken with its inputs at their extremes, in every combination of this many.
_CROSSED = 3


class Estimated(NamedTuple):
    values: Values
    ranges: pl.DataFrame


def estimated(own: Groups, slack: float) -> Estimated:
    """`slack` stretches the ranges."""
    groups, block = own.with_empty(2), own.block
    columns, worlds, output = groups.columns(), groups.worlds, block.outputs[0]
    if own.moment.sample.is_whole:
        flat = evaluated(output.sql, columns, block.types, own.moment.small).to_series()
        numbers, is_unknown = flat.cast(pl.Float64).to_numpy()[:, None], np.zeros(groups.count, bool)
    else:
        columns = _with_extremes(groups, columns, slack)
        if output.sql not in columns:
            [columns[output.sql]] = evaluated(output.as_number, columns, block.types, own.moment.small)
        numbers = columns[output.sql].cast(pl.Float64).to_numpy().reshape(groups.count, -1)
        is_unknown = _is_unknown(groups)
        flat = pl.Series(numbers[:, :worlds].ravel(), nan_to_null=True)
    if block.role == "members":
        numbers = _membership(numbers, own.keys.to_series().is_null().to_numpy())
        flat = pl.Series(numbers[:, :worlds].ravel(), nan_to_null=True)
    values = Values(own.keys, flat, worlds, is_unknown)
    middle = numbers[:, 0]
    low, high = (middle + min(slack, 1) * (end - middle) for end in (numbers.min(1), numbers.max(1)))
    return Estimated(values, ranges_of(values, low, high))


def _is_unknown(groups: Groups) -> Array:
    """A count has a range from its first row on. A key with no group yet has none."""
    found = groups.is_blind.copy()
    found[-2:] = True
    for aggregate in (each for each in groups.block.aggregates if not isinstance(each, Count)):
        found |= groups.has_few(aggregate)
    for lookup in groups.block.after:
        found |= groups.is_unknown(lookup)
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
        extremes = values[:, :1] + max(slack, 1) * (extremes - values[:, :1])
        if block.types[name] == "BOOLEAN":
            extremes = np.c_[values.min(1), values.max(1)][:, corners >> at % _CROSSED & 1]
        found[name] = pl.Series(np.c_[values, extremes].ravel(), nan_to_null=True)
    return found


def _extremes(groups: Groups, values: Array, count: Count | None) -> Interval:
    sample, risk = groups.moment.sample, RISK / max(groups.count - 2, 1)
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
    own = passes[:-2] == 1
    missing = np.where(own[is_null].any(0), np.nan, 0)
    found = np.where(own, 1, np.where(np.isnan(passes[:-2]), np.nan, missing))
    return np.vstack([found, missing, np.where(own.any(0), np.nan, 0)])
