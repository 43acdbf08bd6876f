"""Keeps each group's totals. When they change, the old row is taken back and the new one added."""

from dataclasses import dataclass

import polars as pl

from vastream.sql.continuous.changes import DIFF, SUM, added, amounts, netted, taken_back, together, without
from vastream.sql.continuous.index import Index
from vastream.sql.continuous.plan import Group, Kept
from vastream.sql.continuous.sorting import HASH, Key, in_order
from vastream.sql.continuous.spreads import digit_names, squared_distances

ROWS = "rows"
# Stands in for the keys of a query that has one group.
_ALL = "^all"


@dataclass(frozen=True)
class Totals:
    groups: Index
    # For each kept aggregate, how often each group has each value. Empty where that is never needed.
    values: tuple[Index, ...]

    @classmethod
    def of(cls, node: Group) -> "Totals":
        keys = node.keys or (_ALL,)
        values = (Key((*keys, it.column) if it.kind == "distinct" else keys) for it in node.kept)
        return cls(Index(Key(keys)), tuple(map(Index, values)))

    @property
    def size(self) -> int:
        return sum(each.size for each in (self.groups, *self.values))

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.groups, *self.values))


def total_of(name: str) -> str:
    """A sum's name as a plain column."""
    return ROWS if name == DIFF else name.removeprefix("^")


def grouped(node: Group, totals: Totals, rows: pl.DataFrame) -> tuple[Totals, pl.DataFrame]:
    if not node.keys:
        # The one group has a row from the start.
        nothing = rows.clear(1).with_columns(pl.col(amounts(rows)).fill_null(0))
        rows = together([rows, nothing]).with_columns(pl.lit(True).alias(_ALL))
    key, sums = totals.groups.key, [total_of(each) for each in amounts(rows)]
    keys, extremes = list(key.equal), [each for each in node.kept if each.kind != "distinct"]
    news = rows.group_by(keys).agg(
        *(pl.col(each).sum().alias(total_of(each)) for each in amounts(rows)),
        *(_extreme(it, pl.col(it.column).filter(pl.col(DIFF) > 0)) for it in extremes),
    )
    values, parts = list(totals.values), [news]
    for at, kept in enumerate(node.kept):
        if kept.kind == "distinct" or node.inputs[0].retracts:
            counts = in_order(rows.select(*keys, kept.column, DIFF).drop_nulls(kept.column), values[at].key)
            parts += [_distinct_change(kept, values[at], counts, keys)] if kept.kind == "distinct" else []
            values[at] = values[at].plus(counts)
    found = totals.groups.rows_of(news)
    olds = [without(in_order(together(found), key), HASH)] if found else []
    sums += [each.name for each in node.kept if each.kind == "distinct"]
    both = pl.concat((each.lazy() for each in (*parts, *olds)), how="diagonal").group_by(keys)
    merged = both.agg(pl.col(sums).sum(), *(_extreme(it, pl.col(it.name)) for it in extremes))
    news = (merged.filter(pl.col(ROWS) != 0) if node.keys else _without_rounding(merged, sums)).collect()
    for kept, index in zip(node.kept, values, strict=True):
        if kept in extremes and node.inputs[0].retracts:
            news = _without_retracted(kept, index, rows, news)
    changes = in_order(together([added(news), *map(taken_back, olds)]), key)
    return Totals(totals.groups.plus(changes), tuple(values)), _given(node, without(changes, HASH, _ALL))


def _given(node: Group, rows: pl.DataFrame) -> pl.DataFrame:
    for name, count in node.spreads:
        digits = digit_names(name)
        distances = squared_distances(rows[count].to_numpy().astype(float), rows[digits].to_numpy().T)
        rows = without(rows, *digits).hstack([pl.Series(name, distances)])
    empty = [(total, count) for total, count in node.counted if not rows[count].to_numpy().all()]
    return rows.with_columns(pl.when(pl.col(count) != 0).then(it) for it, count in empty) if empty else rows


def _extreme(kept: Kept, values: pl.Expr) -> pl.Expr:
    """Like DuckDB, Polars takes NaN for the least only where there is nothing else."""
    return (values.min() if kept.kind == "min" else values.nan_max()).alias(kept.name)


def _distinct_change(kept: Kept, before: Index, counts: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """A value counts while any row has it."""
    olds = [each.with_columns(old=DIFF) for each in before.rows_of(counts)]
    both = together([counts.drop(HASH).with_columns(old=pl.lit(0, pl.Int64)), *olds])
    change = (pl.col(DIFF).sum() > 0).cast(pl.Int64) - (pl.col("old").sum() > 0).cast(pl.Int64)
    return both.group_by(*keys, kept.column).agg(change.alias(kept.name)).drop(kept.column)


def _without_retracted(kept: Kept, values: Index, rows: pl.DataFrame, news: pl.DataFrame) -> pl.DataFrame:
    """Only a group that has lost a row with its extreme value looks at its other values."""
    keys = list(values.key.equal)
    lost = rows.filter(pl.col(DIFF) < 0).select(*keys, pl.col(kept.column).alias(kept.name))
    doubted = news.join(lost, [*keys, kept.name], "semi", nulls_equal=True)[keys]
    if doubted.is_empty():
        return news
    left = [netted(together(found))] if (found := values.rows_of(doubted)) else []
    every = pl.concat([doubted, *left, rows[[kept.column]].clear()], how="diagonal")
    extremes = every.group_by(keys).agg(_extreme(kept, pl.col(kept.column)))
    found_anew = news.drop(kept.name).join(extremes, keys, nulls_equal=True)
    return together([news.join(doubted, keys, "anti", nulls_equal=True), found_anew])


def _without_rounding(news: pl.LazyFrame, totals: list[str]) -> pl.LazyFrame:
    sums = [each for each in totals if each.startswith(total_of(SUM))]
    return news.with_columns(pl.when(pl.col(ROWS) != 0).then(it).otherwise(0).alias(it) for it in sums)
