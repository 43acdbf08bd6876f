"""Small operations on arrays in which NaN stands for no value."""

import numpy as np

from vastream.core.arrays import Floats, Ints


def carried(before: Floats, ticks: Floats) -> Floats:
    """Each column's latest value at each tick.

    >>> carried(np.array([1.0]), np.array([[np.nan], [2], [np.nan]])).ravel().tolist()
    [1.0, 2.0, 2.0]
    """
    if len(ticks) == 1:
        return np.where(np.isnan(ticks), before, ticks)
    rows = np.vstack([before, ticks])
    latest = np.maximum.accumulate(~np.isnan(rows) * np.arange(len(rows))[:, None])
    return np.take_along_axis(rows, latest[1:], 0)


def median(values: Floats) -> Floats:
    """Along the last axis. NumPy's `nanmedian` is many times slower on short rows.

    >>> median(np.array([[3, np.nan, 1], [np.nan, np.nan, np.nan]])).tolist()
    [2.0, nan]
    """
    ordered = np.sort(values).ravel()
    count = np.add.reduce(~np.isnan(values), -1, np.int64)
    first = np.arange(0, values.size, values.shape[-1]).reshape(count.shape)
    middle: Floats = (ordered[first + np.maximum(count - 1, 0) // 2] + ordered[first + count // 2]) / 2
    return middle


def picked(ticks: Floats, columns: Ints) -> Floats:
    """Some columns at each tick. Column -1 has no value."""
    return np.concatenate([ticks, np.full_like(ticks[:, :1], np.nan)], 1).take(columns, 1)


def highest(values: Floats) -> Floats:
    """Along the last axis."""
    found: Floats = np.fmax.reduce(values, -1)
    return found
