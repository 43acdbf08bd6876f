"""Turns a query's aggregates into sums that rows can carry through a join, and those back into values."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from vastream.sql.continuous.changes import SUM
from vastream.sql.continuous.grouping import ROWS, total_of
from vastream.sql.continuous.relations import Held, Holding, column, tables_of, types_of
from vastream.sql.online.aggregates import Bound, Count, Mean, Spread, Sum
from vastream.sql.online.calls import call
from vastream.sql.online.kinds import check_plain, is_number
from vastream.sql.parsing import DIALECT, excerpt
from vastream.sql.scope import Unplanned


class Term(NamedTuple):
    """The sum of a product to a power. Each factor is of one input, or else there is only one."""

    factors: tuple[exp.Expr, ...]
    power: int
    is_whole: bool


class Measures:
    def __init__(self, held: Holding, *, as_views: bool) -> None:
        """Without views, every sum waits until the join has been spelled out."""
        self._held, self._as_views = held, as_views
        self.terms: dict[Term, str] = {}
        self.kept: dict[tuple[str, exp.Expr], str] = {}
        self.counted: dict[str, str] = {}
        # What the groups' rows hold of the above.
        self.totals: dict[exp.Expr, Held] = {column("", ROWS): Held(ROWS, "BIGINT")}

    def is_early(self, term: Term) -> bool:
        """Whether it can be taken before a join."""
        return self._as_views and all(len(tables_of(each)) == 1 for each in term.factors)

    def value(self, node: exp.Expr) -> exp.Expr:
        """An aggregate, over the totals."""
        try:
            make, arguments = call(node)
        except Unplanned:
            raise unsupported(node) from None
        aggregate, [kind, *kinds] = make(()), types_of([node, *arguments], self._held)
        if isinstance(aggregate, Count):
            return self._total(arguments[0], 0, True) if arguments else column("", ROWS)
        if isinstance(aggregate, Bound):
            check_plain(arguments[0], kinds[0])
            name = self.kept.setdefault((aggregate.kind, arguments[0].unnest()), f"kept{len(self.kept)}")
            self.totals[column("", name)] = Held(name, kind)
            return column("", name)
        if not isinstance(aggregate, Mean | Spread):
            raise unsupported(node)
        if not (is_number(kinds[0]) or kinds[0] in ("FLOAT", "BOOLEAN")):
            raise Unplanned(f"{excerpt(node)} needs numbers. epoch() turns a time into seconds")
        is_whole = ("INT" in kinds[0] or kinds[0] == "BOOLEAN") and not isinstance(aggregate, Spread)
        of_count, of_total = (self._total(arguments[0], power, is_whole) for power in (0, 1))
        count, total = of_count.sql(DIALECT), of_total.sql(DIALECT)
        self.counted[of_total.name] = of_count.name
        if isinstance(aggregate, Sum) and kind == self.totals[of_total].type:
            return of_total
        found, least = total if isinstance(aggregate, Sum) else f"{total} / {count}", 0
        if isinstance(aggregate, Spread):
            squares, least = self._total(arguments[0], 2, False).sql(DIALECT), aggregate.lost
            spread = (
                f"CASE WHEN {count} = 1 THEN 0 ELSE greatest({squares} - {total} * {total} / {count}, 0) END"
            )
            found = f"pow({spread} / ({count} - {least}), {aggregate.power})"
        return sqlglot.parse_one(f"CAST(CASE WHEN {count} > {least} THEN {found} END AS {kind})", DIALECT)

    def _total(self, argument: exp.Expr, power: int, is_whole: bool) -> exp.Expr:
        term = Term(self._factors(argument.unnest()), power, is_whole or not power)
        name = total_of(self.terms.setdefault(term, f"{SUM}{len(self.terms)}"))
        self.totals[column("", name)] = Held(
            name, "BIGINT" if not power else "HUGEINT" if is_whole else "DOUBLE"
        )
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


def _multiplied(node: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(node := node.unnest(), exp.Mul):
        yield from (*_multiplied(node.left), *_multiplied(node.right))
    else:
        yield node


def unsupported(node: exp.Expr) -> Unplanned:
    return Unplanned(
        f"it has {excerpt(node)}. Its aggregates are count, sum, avg, min, max, variance and stddev"
    )
