"""Confidence intervals for a sample drawn without replacement, so they close as it nears the whole."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from vastream.tables.encoding import Array

CONFIDENCE = 0.95
Z = float(ndtri((1 + CONFIDENCE) / 2))
# A group with fewer sampled rows gets no interval.
LEAST_ROWS = 30


class Interval(NamedTuple):
    """NaN where there is no bound."""

    low: Array
    high: Array

    def hull(self, low: Array, high: Array) -> "Interval":
        return Interval(np.minimum(self.low, low), np.maximum(self.high, high))


def reach(freedom: Array | float, confidence: float = CONFIDENCE) -> Array:
    """In standard errors, by Student's t."""
    values, at = np.unique(np.clip(freedom, 1, 1_000), return_inverse=True)
    return np.asarray(stdtrit(values, (1 + confidence) / 2)[at])


def around(estimate: Array, error: Array, skew: Array, reach: Array, fraction: float) -> Interval:
    """Longer on the side of the data's long tail, where a symmetric one misses too often.

    `skew` is that of the rows, over the root of their number. This is Hall's transformation (1992),
    with the terms for a finite population of Sugden, Smith and Jones (2000).
    """
    unseen = max(1 - fraction, 0.1)
    bend = skew * (1 + unseen) / (6 * unseen**0.5)
    shift = skew * unseen**0.5 / 2 - bend

    def end(normal: Array) -> Array:
        root = np.cbrt(1 + 3 * bend * (normal - shift))
        return np.asarray(estimate - error * 3 * (normal - shift) / (root * root + root + 1))

    return Interval(end(reach), end(-reach))


def of_mean(count: Array, sums: Array, squares: Array, cubes: Array, fraction: float) -> Interval:
    mean = sums / count
    variance = squares / count - mean**2
    third = cubes / count - 3 * mean * variance - mean**3
    # Far from zero, rounding is all that is left of the third moment.
    skew = np.where(mean**2 < 1e8 * variance, third / variance**1.5 / np.sqrt(count), 0)
    return around(mean, np.sqrt(variance * (1 - fraction) / (count - 1)), skew, reach(count - 1), fraction)


def of_count(seen: Array, drawn: float, rows: float) -> Interval:
    """Wilson's, for `seen` of the `drawn` among so many `rows`."""
    share, pull = seen / drawn, Z**2 * (1 - drawn / rows) / drawn
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((middle + each) / (1 + pull) * rows for each in (-half, half))
    return Interval(np.maximum(low, seen), np.minimum(high, seen + rows - drawn))


def of_rank(count: Array, quantile: float, fraction: float) -> Interval:
    """The ranks in the sample, from 0, between which the table's quantile lies."""
    half = Z * np.sqrt(count * quantile * (1 - quantile) * (1 - fraction))
    return Interval(np.round(count * quantile - half - 0.5), np.round(count * quantile + half - 0.5))
