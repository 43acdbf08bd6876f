"""What counts in a sample say of the whole table."""

from typing import NamedTuple

import numpy as np

from vastream.sql.online.intervals import LEAST_ROWS, Interval, of_count
from vastream.tables.encoding import Array


class Sampling(NamedTuple):
    """So many of the table's rows were drawn. `seen` is always a count among those."""

    drawn: int
    rows: int
    # Where a view is itself a matter of chance, the sample has made that choice anew.
    is_redrawn: bool = False

    @property
    def share(self) -> float:
        return self.drawn / self.rows

    def scaled(self, seen: Array | int) -> Array:
        return np.asarray(np.rint(seen / self.share), np.int64)

    def interval(self, seen: Array | int) -> Interval:
        """NaN where too few were seen."""
        counts = np.asarray(seen)
        # The view's own chance then adds to the variance, as if fewer had been drawn.
        worth = (1 - self.share) / (1 + self.share) if self.is_redrawn else 1
        ends = of_count(counts * worth, self.drawn * worth, self.rows)
        return Interval(*(np.where(counts < LEAST_ROWS, np.nan, each) for each in ends))
