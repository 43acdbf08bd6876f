"""Turns a query's aggregates into sums that rows can carry through a join, and those back into values."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from vastream.sql.calls import Call, call
from vastream.sql.continuous.changes import SUM
from vastream.sql.continuous.grouping import ROWS, total_of
from vastream.sql.continuous.plan import Adding
from vastream.sql.continuous.relations import Held, Holding, column, tables_of, types_of
from vastream.sql.errors import Unplanned
from vastream.sql.kinds import check_plain, is_number
from vastream.sql.parsing import DIALECT, excerpt


class Term(NamedTuple):
    """The sum of a product. Each factor is of one input, or else there is only one."""

    factors: tuple[exp.Expr, ...]
    how: Adding


class Measures:
    def __init__(self, held: Holding, *, as_views: bool) -> None:
        """Without views, every sum waits until the join has been spelled out."""
        self._held, self._as_views = held, as_views
        self.terms: dict[Term, str] = {}
        self.kept: dict[tuple[str, exp.Expr], str] = {}
        self.counted: dict[str, str] = {}
        self.spreads: dict[str, str] = {}
        # What the groups' rows hold of the above.
        self.totals: dict[exp.Expr, Held] = {column("", ROWS): Held(ROWS, "BIGINT")}

    def is_early(self, term: Term) -> bool:
        """Whether it can be taken before a join."""
        return self._as_views and all(len(tables_of(each)) == 1 for each in term.factors)

    def value(self, node: exp.Expr) -> exp.Expr:
        """An aggregate, over the totals."""
        if not (found := call(node)) or found.kind in ("quantile", "own"):
            raise unsupported(node)
        if not found.arguments:
            return column("", ROWS)
        argument = found.arguments[0].unnest()
        kind, own = types_of([node, argument], self._held)
        if found.kind == "count":
            return self._total(self._factors(argument), "count")
        if found.kind in ("min", "max", "distinct"):
            check_plain(argument, own)
            name = self.kept.setdefault((found.kind, argument), f"kept{len(self.kept)}")
            self.totals[column("", name)] = Held(name, kind)
            return column("", name)
        if not (is_number(own) or own in ("FLOAT", "BOOLEAN")):
            raise Unplanned(f"{excerpt(node)} needs numbers. epoch() turns a time into seconds")
        if found.kind == "spread":
            return self._spread(found, argument)
        factors, is_whole = self._factors(argument), "INT" in own or own == "BOOLEAN"
        count, total = self._total(factors, "count"), self._total(factors, "whole" if is_whole else "double")
        self.counted[total.name] = count.name
        if found.kind == "mean":
            return _parsed(f"CAST({total} / nullif({count}, 0) AS {kind})")
        return total if kind == self.totals[total].type else _parsed(f"CAST({total} AS {kind})")

    def _spread(self, of: Call, argument: exp.Expr) -> exp.Expr:
        """The digits of a product are not the products of its factors' digits, so it stays whole."""
        count, distances = self._total((argument,), "count"), self._total((argument,), "digits")
        self.spreads[distances.name] = count.name
        variance = f"CASE WHEN {count} = 1 THEN 0 ELSE {distances} END / ({count} - {of.lost})"
        return _parsed(f"CASE WHEN {count} > {of.lost} THEN pow({variance}, {of.power}) END")

    def _total(self, factors: tuple[exp.Expr, ...], how: Adding) -> exp.Expr:
        name = total_of(self.terms.setdefault(Term(factors, how), f"{SUM}{len(self.terms)}"))
        self.totals[column("", name)] = Held(name, {"count": "BIGINT", "whole": "HUGEINT"}.get(how, "DOUBLE"))
        return column("", name)

    def _factors(self, node: exp.Expr) -> tuple[exp.Expr, ...]:
        by_table: dict[frozenset[str], exp.Expr] = {}
        for each in sorted(_multiplied(node), key=lambda it: not tables_of(it)):
            tables = tables_of(each) or next(iter(by_table), frozenset())
            other = by_table.get(tables)
            by_table[tables] = exp.Mul(this=exp.paren(other), expression=exp.paren(each)) if other else each
        is_split = len(by_table) > 1 and all(len(each) == 1 for each in by_table)
        factors = tuple(by_table.values())
        return factors if is_split and all(map(is_number, types_of(factors, self._held))) else (node,)


def _parsed(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, DIALECT)


def _multiplied(node: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(node := node.unnest(), exp.Mul):
        yield from (*_multiplied(node.left), *_multiplied(node.right))
    else:
        yield node


def unsupported(node: exp.Expr) -> Unplanned:
    return Unplanned(
        f"it has {excerpt(node)}. Its aggregates are count, sum, avg, min, max, variance and stddev"
    )
