"""Each kind of aggregate: what cells keep for it, its exact value, and its estimates."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from vastream.sql.calls import Call
from vastream.sql.online import intervals
from vastream.sql.online.intervals import Interval
from vastream.sql.online.measures import GROUP, ROWS, Measure
from vastream.sql.online.resampling import Sample
from vastream.sql.online.weighted import Weighted
from vastream.sql.own import own_aggregates
from vastream.tables.encoding import Array

# A variance below this share of the squared mean is rounding.
_FLAT = 1e-13


@dataclass(frozen=True)
class Aggregate:
    """`arguments` are columns of the block's rows."""

    arguments: tuple[str, ...]

    # What cells keep of each argument, and what more for the closed form, if it has one.
    kept: ClassVar[tuple[str, ...]] = ("count",)
    for_closed_form: ClassVar[tuple[str, ...] | None] = None
    needs_numbers: ClassVar[bool] = True

    def measures(self, closed: bool) -> list[Measure]:
        kinds = self.kept + (self.for_closed_form or () if closed else ())
        return [Measure(kind, each) for each in self.arguments for kind in kinds]  # type: ignore[arg-type]

    def type(self, of_argument: str) -> str:
        return "DOUBLE"

    def exact(self, of: Weighted) -> pl.Series:
        """For each group, of the rows seen."""
        raise NotImplementedError

    def estimates(self, of: Weighted) -> Array:
        """For each group and world. NaN stands for null."""
        raise NotImplementedError

    def closed_form(self, of: Weighted, sample: Sample) -> Interval:
        raise NotImplementedError

    def support(self, of: Weighted) -> Array:
        """How many sampled rows each group's estimate rests on."""
        return of.seen(self._kept("count"))

    def has_few(self, of: Weighted) -> Array:
        return self.support(of) < intervals.LEAST_ROWS

    def is_flat(self, of: Weighted) -> Array:
        """Where all values so far are the same, which tells nothing of how the others differ."""
        return np.zeros(of.groups, bool)

    def _kept(self, kind: str) -> str:
        return f"{kind}_{self.arguments[0]}" if self.arguments else ROWS


class Count(Aggregate):
    for_closed_form, needs_numbers = (), False

    def type(self, of_argument: str) -> str:
        return "BIGINT"

    def exact(self, of: Weighted) -> pl.Series:
        return of.whole[self._kept("count")].fill_null(0)

    def estimates(self, of: Weighted) -> Array:
        return np.asarray(of.total(of.numbers(self._kept("count"))) * of.scale)

    def closed_form(self, of: Weighted, sample: Sample) -> Interval:
        return intervals.of_count(self.support(of), sample.drawn, sample.table_rows)


class Mean(Aggregate):
    kept, for_closed_form = ("count", "sum", "squares"), ("cubes",)

    def exact(self, of: Weighted) -> pl.Series:
        return of.whole[self._kept("sum")].cast(pl.Float64) / of.whole[self._kept("count")].replace(0, None)

    def estimates(self, of: Weighted) -> Array:
        return np.asarray(of.total(of.numbers(self._kept("sum"))) / of.total(of.numbers(self._kept("count"))))

    def closed_form(self, of: Weighted, sample: Sample) -> Interval:
        return intervals.of_mean(self.support(of), *self._moments(of), sample.fraction)

    def is_flat(self, of: Weighted) -> Array:
        sums, squares = of.seen(self._kept("sum")), of.seen(self._kept("squares"))
        return np.asarray(squares - sums**2 / self.support(of) <= _FLAT * squares)

    def _moments(self, of: Weighted) -> tuple[Array, Array, Array]:
        return of.seen(self._kept("sum")), of.seen(self._kept("squares")), of.seen(self._kept("cubes"))


class Sum(Mean):
    def type(self, of_argument: str) -> str:
        if of_argument.startswith("DECIMAL"):
            return "DECIMAL(38," + of_argument.partition(",")[2]
        return "DOUBLE" if of_argument in ("DOUBLE", "FLOAT") else "HUGEINT"

    def exact(self, of: Weighted) -> pl.Series:
        return of.whole.select(pl.when(pl.col(self._kept("count")) > 0).then(self._kept("sum"))).to_series()

    def estimates(self, of: Weighted) -> Array:
        sums = of.total(of.numbers(self._kept("sum"))) * of.scale
        return np.where(self.support(of)[:, None] > 0, sums, np.nan)

    def closed_form(self, of: Weighted, sample: Sample) -> Interval:
        """Every other row of the sample counts as 0."""
        low, high = intervals.of_mean(np.full(of.groups, sample.drawn), *self._moments(of), sample.fraction)
        return Interval(low * sample.table_rows, high * sample.table_rows)

    def is_flat(self, of: Weighted) -> Array:
        return np.asarray(of.seen(self._kept("squares")) == 0)


@dataclass(frozen=True)
class Spread(Aggregate):
    """Variance, or with `power` a half, standard deviation. `lost` is 1 for those of a sample."""

    lost: int
    power: float

    kept = ("count", "mean", "spread")

    def exact(self, of: Weighted) -> pl.Series:
        count, spread = pl.col(self._kept("count")), pl.col(self._kept("spread"))
        variance = pl.when(count > self.lost).then(spread / (count - self.lost))
        return of.whole.select(variance**self.power).to_series()

    def estimates(self, of: Weighted) -> Array:
        counts, means, spreads = (of.numbers(self._kept(each)) for each in self.kept)
        middle = np.bincount(of.group, counts * means) / np.bincount(of.group, counts).clip(1)
        off, count = means - middle[of.group], of.total(counts)
        spread = of.total(spreads + counts * off**2) - of.total(counts * off) ** 2 / count
        return np.asarray(np.where(count > 1, spread.clip(0) / (count - 1), np.nan) ** self.power)

    def is_flat(self, of: Weighted) -> Array:
        mean, spread = (of.whole[self._kept(each)].fill_null(0).to_numpy() for each in ("mean", "spread"))
        return np.asarray(spread <= (_FLAT * mean) ** 2 * self.support(of))


@dataclass(frozen=True)
class Quantile(Aggregate):
    share: float
    interpolates: bool

    kept, for_closed_form = ("count", "value"), ()
    # Its interval needs this many sampled rows beyond it.
    _BEYOND = 10

    def type(self, of_argument: str) -> str:
        return "DOUBLE" if self.interpolates and "INT" in of_argument else of_argument

    def exact(self, of: Weighted) -> pl.Series:
        of, count = of.sorted_by([self._kept("value")]), self.support(of)
        if self.interpolates:
            return pl.Series(self._in_world(of, 0)).scatter(np.flatnonzero(count == 0), None)
        cells = pl.Series(self._cells_at(of, 0, self._rank(count))).scatter(np.flatnonzero(count == 0), None)
        return of.cells[self._kept("value")].gather(cells)

    def estimates(self, of: Weighted) -> Array:
        of = of.sorted_by([self._kept("value")])
        return np.stack([self._in_world(of, world) for world in range(len(of.scale))], 1)

    def closed_form(self, of: Weighted, sample: Sample) -> Interval:
        ranks = intervals.of_rank(self.support(of), self.share, sample.fraction)
        of = of.sorted_by([self._kept("value")])
        return Interval(*self._values(of)[self._cells_at(of, 0, np.stack(ranks))])

    def has_few(self, of: Weighted) -> Array:
        return super().has_few(of) | (self.support(of) * min(self.share, 1 - self.share) < self._BEYOND)

    def _rank(self, count: Array) -> Array:
        """From 0, as DuckDB has it."""
        if self.interpolates:
            return np.asarray((count - 1).clip(0) * self.share)
        return np.asarray(np.ceil(np.round(count * self.share, 6)).clip(1) - 1)

    def _in_world(self, of: Weighted, world: int) -> Array:
        count = np.bincount(of.group, of.numbers(ROWS) * of.weights[of.row, world], of.groups)
        rank = self._rank(count)
        below, above = self._values(of)[self._cells_at(of, world, np.stack([np.floor(rank), np.ceil(rank)]))]
        found = np.where(rank % 1 == 0, below, below * (1 - rank % 1) + above * (rank % 1))
        return np.where(count > 0, np.where(below == above, below, found), np.nan)

    def _values(self, of: Weighted) -> Array:
        return np.append(of.numbers(self._kept("value")), np.nan)

    def _cells_at(self, of: Weighted, world: int, ranks: Array) -> Array:
        before = np.r_[0, (of.numbers(ROWS) * of.weights[of.row, world]).cumsum()]
        found = before.searchsorted(before[of.starts[:-1]] + ranks.clip(0), "right") - 1
        return np.asarray(np.minimum(found, of.starts[1:] - 1))


@dataclass(frozen=True)
class Custom(Aggregate):
    name: str

    kept = ("count", "value")

    def exact(self, of: Weighted) -> pl.Series:
        return pl.Series([worlds[0] for worlds in self._calls(of)], dtype=pl.Float64)

    def estimates(self, of: Weighted) -> Array:
        return np.array(self._calls(of), float).reshape(of.groups, len(of.scale))

    def _calls(self, of: Weighted) -> list[list[float | None]]:
        names, function = [f"value_{each}" for each in self.arguments], own_aggregates[self.name]
        of = of.sorted_by(names)
        columns, rows = [of.numbers(each) for each in names], of.numbers(ROWS)

        def call(cells: slice, world: int) -> float | None:
            weights = rows[cells] * of.weights[of.row[cells], world] * of.scale[world]
            return function([each[cells][weights > 0] for each in columns], weights[weights > 0])

        return [[call(slice(*ends), it) for it in range(len(of.scale))] for ends in pairwise(of.starts)]


@dataclass(frozen=True)
class Bound(Aggregate):
    """A sample cannot tell how far the table's value lies beyond its own."""

    kind: Literal["min", "max", "distinct"]

    needs_numbers = False

    def measures(self, closed: bool) -> list[Measure]:
        return [Measure("value" if self.kind == "distinct" else self.kind, self.arguments[0])]

    def type(self, of_argument: str) -> str:
        return "BIGINT" if self.kind == "distinct" else of_argument

    def exact(self, of: Weighted) -> pl.Series:
        if self.kind != "distinct":
            return of.whole[self._kept(self.kind)]
        pairs = of.cells.filter(of.passes).select(GROUP, self._kept("value")).drop_nulls().unique()
        return pl.Series(np.bincount(pairs[GROUP].to_numpy(), minlength=of.groups))


def aggregate_of(call: Call, arguments: tuple[str, ...]) -> Aggregate:
    """`arguments` are the columns that hold those of the call."""
    match call.kind:
        case "min" | "max" | "distinct":
            return Bound(arguments, call.kind)
        case "spread":
            return Spread(arguments, call.lost, call.power)
        case "quantile":
            return Quantile(arguments, call.share, call.interpolates)
        case "own":
            return Custom(arguments, call.name)
    return {"count": Count, "sum": Sum, "mean": Mean}[call.kind](arguments)
