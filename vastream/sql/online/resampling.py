"""The Poissonised bootstrap, over random buckets of rows so that its cost does not grow with the rows.

A *world* is one way to weigh the buckets. In the first all weigh the same, which gives the estimate.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from vastream.sql.online.intervals import CONFIDENCE, Interval, around, reach
from vastream.tables.encoding import Array

# They are halved as the groups grow in number.
MOST_BUCKETS, LEAST_BUCKETS = 64, 16
_REPLICATES_PER_BUCKET = 2
# A result jumps, as through IN or round(), if the buckets' weights explain less of it than this.
_SMOOTH = 0.95
_LEAST_FREEDOM = 3


@dataclass(frozen=True)
class Sample:
    """The rows of the large table that have been drawn."""

    table_rows: int
    # In each of the most buckets.
    counts: Array
    buckets: int = MOST_BUCKETS

    @property
    def drawn(self) -> int:
        return int(self.counts.sum())

    @property
    def fraction(self) -> float:
        return self.drawn / self.table_rows

    @property
    def is_whole(self) -> bool:
        return self.drawn == self.table_rows

    @property
    def worlds(self) -> int:
        return 1 if self.is_whole else 1 + _REPLICATES_PER_BUCKET * self.buckets

    @cached_property
    def weights(self) -> Array:
        """For each bucket and world. They vary the less, the less of the table is left."""
        replicates: Array = 1 + (1 - self.fraction) ** 0.5 * _design(self.buckets)[0]
        return np.insert(replicates, 0, 1, axis=1)

    @cached_property
    def scale(self) -> Array:
        """In each world, how many of the table's rows a unit of weight stands for."""
        return np.asarray(self.table_rows / (self.counts.reshape(-1, self.buckets).sum(0) @ self.weights))

    def interval(self, values: Array, confidence: float = CONFIDENCE) -> Interval:
        """For each row of values by world."""
        estimate, changes = values[:, 0], values[:, 1:] - values[:, :1]
        deviations, inverse = _design(self.buckets)
        # Regression on the weights gives each bucket's influence, free of the replicates' own noise.
        fitted = changes @ inverse
        bias, influences = fitted[:, 0], fitted[:, 1:]
        squares = (influences**2).sum(1)
        shares = np.divide(influences, np.sqrt(squares)[:, None], 0 * influences, where=squares[:, None] > 0)
        skew = (shares * shares * shares).sum(1)
        error = np.sqrt(squares * self.buckets / (self.buckets - 1)) * self._stretch(shares)
        found = around(estimate - bias, error, skew, reach(self.buckets - 1, confidence), self.fraction)
        left = changes - bias[:, None] - influences @ deviations
        jumps = left.var(1) > (1 - _SMOOTH) * changes.var(1)
        low, high = estimate.copy(), estimate.copy()
        tails = [(1 - confidence) / 2, (1 + confidence) / 2]
        low[jumps], high[jumps] = np.quantile(values[jumps, 1:], tails, axis=1)
        return found.hull(np.minimum(low, estimate), np.maximum(high, estimate))

    def _stretch(self, shares: Array) -> Array:
        """An error that a few buckets carry is itself unsure. After Welch and Satterthwaite."""
        unevenness = np.nan_to_num(np.square(shares * shares).sum(1)) - 1 / self.buckets
        freedom = (1 / unevenness.clip(1 / (self.buckets - 1), 1 / _LEAST_FREEDOM)).round()
        return np.asarray(reach(freedom) / reach(self.buckets - 1))


@cache
def _design(buckets: int) -> tuple[Array, Array]:
    """Each bucket's weight less 1 in each replicate, and the matrix that regresses on them.

    One draw serves all runs, since the buckets are random.
    """
    drawn = np.random.default_rng(buckets).poisson(1, (buckets, _REPLICATES_PER_BUCKET * buckets))
    deviations = drawn / drawn.mean(0) - 1
    return deviations, np.linalg.pinv(np.r_[np.ones((1, drawn.shape[1])), deviations], rtol=1e-9)
