"""A block's groups at one step, in as many worlds as are asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from vastream.sql.online.aggregates import Aggregate, Bound
from vastream.sql.online.measures import BUCKET, GROUP, ROWS, UNCERTAIN
from vastream.sql.online.plan import Block, Lookup, Output
from vastream.sql.online.resampling import Sample
from vastream.sql.online.values import Values, evaluated, probes_of
from vastream.sql.online.weighted import Weighted
from vastream.tables.encoding import Array


@dataclass(frozen=True)
class Moment:
    """What all blocks share at one step."""

    sample: Sample
    small: Mapping[str, pa.Table]
    # Of the subqueries so far, by name.
    values: dict[str, Values]


@dataclass(frozen=True)
class Groups:
    block: Block
    moment: Moment
    # A row for each group. Without keys there is one group, even of no rows.
    keys: pl.DataFrame
    count: int
    cells: pl.DataFrame
    worlds: int = 1

    @classmethod
    def of(cls, block: Block, cells: pl.DataFrame, moment: Moment) -> "Groups":
        group = pl.struct(block.keys).rle_id() if block.keys else pl.lit(0, pl.UInt32)
        cells = cells.with_columns(group.alias(GROUP))
        keys = cells.filter(pl.col(GROUP).is_first_distinct()).select(block.keys)
        return cls(block, moment, keys, len(keys) if block.keys else 1, cells)

    def only(self, groups: Array) -> "Groups":
        """In this order, and in all worlds."""
        number = np.full(self.count, -1)
        number[groups] = np.arange(len(groups))
        cells = self.cells.with_columns(pl.Series(GROUP, number[self.cells[GROUP].to_numpy()]))
        keys = self.keys[groups] if self.block.keys else self.keys
        cells = cells.filter(pl.col(GROUP) >= 0).sort(GROUP)
        return Groups(self.block, self.moment, keys, len(groups), cells, self.moment.sample.worlds)

    def with_empty(self, more: int) -> "Groups":
        """Further groups with no rows and null keys, and in all worlds."""
        keys = pl.concat([self.keys, self.keys.clear(more)])
        return replace(self, keys=keys, count=self.count + more, worlds=self.moment.sample.worlds)

    @cached_property
    def weighted(self) -> Weighted:
        sample, row = self.moment.sample, self.cells[BUCKET].to_numpy().astype(np.int64)
        weights, scale = sample.weights[:, : self.worlds], sample.scale[: self.worlds]
        if not self.block.is_sampled:
            weights, scale = np.ones_like(weights), np.ones_like(scale)
        if len(at := self._uncertain):
            shared, weights = len(weights), weights[np.r_[: len(weights), row[at]]]
            weights[shared:] *= self._passing()
            row[at] = shared + np.arange(len(at))
        return Weighted(self.cells, self.block.measures, self.count, weights, row, scale)

    def columns(self, outputs: Sequence[Output] | None = None) -> dict[str, pl.Series]:
        """What these outputs are made of, or the whole block, for each group's worlds in turn."""
        each = np.arange(self.count).repeat(self.worlds)
        found = {GROUP: pl.Series(each), **{it.name: it.gather(each) for it in self.keys}}
        for at, aggregate in enumerate(self.block.aggregates):
            if outputs and not any(aggregate in it.aggregates for it in outputs):
                continue
            if self.moment.sample.is_whole or isinstance(aggregate, Bound):
                found[f"aggregate{at}"] = aggregate.exact(self.weighted).gather(each)
            else:
                found[f"aggregate{at}"] = pl.Series(
                    aggregate.estimates(self.weighted).ravel(), nan_to_null=True
                )
        for lookup in self.block.after:
            found[lookup.inner.name] = self._values(lookup).at(self._rows_of(lookup, self.keys), self.worlds)
        return found

    def has_few(self, aggregate: Aggregate) -> Array:
        return aggregate.has_few(self.weighted) if self.block.is_sampled else np.zeros(self.count, bool)

    def is_flat(self, aggregate: Aggregate) -> Array:
        return aggregate.is_flat(self.weighted) if self.block.is_sampled else np.zeros(self.count, bool)

    def is_unknown(self, lookup: Lookup) -> Array:
        """Of a subquery that follows the grouping."""
        return np.asarray(self._values(lookup).is_unknown[self._rows_of(lookup, self.keys)])

    @cached_property
    def is_blind(self) -> Array:
        """Where so many rows wait on a subquery with too few, that they outweigh the sampling error."""
        if not len(at := self._uncertain):
            return np.zeros(self.count, bool)
        unknown, of = [self._values(it).is_unknown[rows] for it, rows in self._looked_up], self.weighted
        waiting = np.bincount(of.group[at], of.numbers(ROWS)[at] * np.any(unknown, 0), self.count)
        return np.asarray(waiting > np.sqrt(of.seen(ROWS)) / 2)

    @cached_property
    def _uncertain(self) -> Array:
        return np.flatnonzero(self.cells[UNCERTAIN].to_numpy() if self.block.test else [])

    @cached_property
    def _looked_up(self) -> list[tuple[Lookup, Array]]:
        """For each subquery in the test, its group that each uncertain cell asks for."""
        return [(it, self._rows_of(it, self.cells[self._uncertain])) for it in self.block.tested]

    def _passing(self) -> Array:
        """Each uncertain cell is tested against each world's own values of the subqueries."""
        assert self.block.test
        each = pl.Series(self._uncertain.astype(np.uint32).repeat(self.worlds))
        columns = {name: self.cells[name].gather(each) for name in self.block.test.operands}
        for lookup, rows in self._looked_up:
            columns[lookup.inner.name] = self._values(lookup).at(rows, self.worlds)
        shown = f"coalesce(CAST({self.block.test.holds} AS BOOLEAN), false)"
        [passes] = evaluated(shown, columns, self.block.types, {})
        found = passes.to_numpy().reshape(-1, self.worlds)
        if self._flips_whole_groups:
            # Noise carries more groups over a threshold from its crowded side, and in the replicates too.
            # So the doubtful ones fail together in the first replicates, and pass together in the last.
            found = np.c_[found[:, :1], np.sort(found[:, 1:])]
        return found

    @property
    def _flips_whole_groups(self) -> bool:
        block = self.block
        compares_rows = block.is_sampled and block.test is not None and bool(block.test.operands)
        return any(it.inner.role == "members" or (it.probes and not compares_rows) for it in block.tested)

    def _values(self, lookup: Lookup) -> Values:
        return self.moment.values[lookup.inner.name]

    def _rows_of(self, lookup: Lookup, rows: pl.DataFrame) -> Array:
        count = self.count if rows is self.keys else len(rows)
        return self._values(lookup).rows_of(probes_of(rows, lookup.probes), count)
