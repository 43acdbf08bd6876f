"""A block's cells, each with its weight in each world."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from vastream.sql.online.measures import GROUP, Measure, merged
from vastream.tables.encoding import Array


@dataclass(frozen=True)
class Weighted:
    # In the order of their groups.
    cells: pl.DataFrame
    measures: Sequence[Measure]
    groups: int
    # Certain cells share the row of their bucket. An uncertain one has its own, with 0 where it fails.
    weights: Array
    row: Array
    scale: Array

    @cached_property
    def group(self) -> Array:
        return self.cells[GROUP].to_numpy()

    @cached_property
    def passes(self) -> Array:
        """By the estimates."""
        return np.asarray(self.weights[self.row, 0] > 0)

    @cached_property
    def whole(self) -> pl.DataFrame:
        """A row for each group, of the cells that pass, in the measures' own types."""
        found = merged(self.cells.filter(self.passes), [GROUP], self.measures)
        every = pl.DataFrame({GROUP: np.arange(self.groups)}).cast(self.cells[GROUP].dtype)
        return every.join(found, GROUP, "left", maintain_order="left")

    def numbers(self, name: str) -> Array:
        """With 0 for null."""
        if name not in self._numbers:
            found = self.cells[name].cast(pl.Float64)
            self._numbers[name] = (found.fill_null(0) if found.has_nulls() else found).to_numpy()
        return self._numbers[name]

    @cached_property
    def _numbers(self) -> dict[str, Array]:
        return {}

    def seen(self, name: str) -> Array:
        """Each group's sum over the sample."""
        if (key := f"seen {name}") not in self._numbers:
            passing = np.where(self.passes, self.numbers(name), 0)
            self._numbers[key] = np.bincount(self.group, passing, self.groups)
        return self._numbers[key]

    def total(self, numbers: Array) -> Array:
        """For each group and world, not scaled to the table."""
        by_row = csr_array((numbers, self.row, self.starts), (self.groups, len(self.weights)))
        return np.asarray(by_row @ self.weights)

    @cached_property
    def starts(self) -> Array:
        return self.group.searchsorted(np.arange(self.groups + 1))

    def sorted_by(self, names: Sequence[str]) -> "Weighted":
        """Within each group, and without the cells where any of them is null."""
        order = self.cells.select(GROUP, *names).with_row_index().drop_nulls().sort(GROUP, *names)["index"]
        return replace(self, cells=self.cells[order], row=self.row[order.to_numpy()])
