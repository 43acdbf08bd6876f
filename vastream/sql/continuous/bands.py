"""Finds the bands in a join's tests: bounds on how far a value of one input lies from one of another."""

from collections.abc import Iterator, Sequence
from math import inf, isfinite
from typing import NamedTuple

from sqlglot import exp

from vastream.sql.continuous.dialect import span_of
from vastream.sql.continuous.relations import Holding, tables_of, types_of
from vastream.sql.continuous.windowing import microseconds
from vastream.sql.kinds import TIMES, is_number
from vastream.sql.parsing import DIALECT
from vastream.sql.scope import constant

_DAY = 86_400e6


class _Sum(NamedTuple):
    plus: tuple[exp.Expr, ...] = ()
    minus: tuple[exp.Expr, ...] = ()
    number: float = 0
    microseconds: float = 0

    def joined(self, other: "_Sum", sign: int) -> "_Sum":
        plus, minus = (other.plus, other.minus)[::sign]
        number, time = self.number + sign * other.number, self.microseconds + sign * other.microseconds
        return _Sum(self.plus + plus, self.minus + minus, number, time)


def bands(tests: Sequence[exp.Expr], held: Holding) -> dict[tuple[exp.Expr, exp.Expr], tuple[float, float]]:
    """The least and the most that the second expression can be above the first. Times are in microseconds."""
    found: dict[tuple[exp.Expr, exp.Expr], tuple[float, float]] = {}
    for less, more in (pair for each in tests for pair in _orderings(each.unnest())):
        gap = _sum(less, held).joined(_sum(more, held), -1)
        if (len(gap.plus), len(gap.minus)) != (1, 1) or (most := _most(gap, held)) is None:
            continue
        [first], [second] = gap.minus, gap.plus
        if len(ours := tables_of(first)) == len(theirs := tables_of(second)) == 1 and ours != theirs:
            pair, ends = (
                ((second, first), (-most, inf))
                if (second, first) in found
                else ((first, second), (-inf, most))
            )
            low, high = found.get(pair, (-inf, inf))
            found[pair] = max(low, ends[0]), min(high, ends[1])
    return found


def _orderings(test: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Pairs of which the first is at most the second."""
    pairs = []
    if isinstance(test, exp.LT | exp.LTE | exp.EQ):
        pairs.append((test.left, test.right))
    if isinstance(test, exp.GT | exp.GTE | exp.EQ):
        pairs.append((test.right, test.left))
    if isinstance(test, exp.Between) and not test.args.get("symmetric"):
        pairs += [(test.args["low"], test.this), (test.this, test.args["high"])]
    for less, more in pairs:
        if isinstance(less := less.unnest(), exp.Abs) and len(tables_of(less)) > 1:
            yield from ((less.this, more), (exp.Neg(this=exp.paren(less.this)), more))
        else:
            yield less, more


def _sum(node: exp.Expr, held: Holding) -> _Sum:
    if not (tables := tables_of(node := node.unnest())):
        return _constant(node, held) or _Sum((node,))
    if isinstance(node, exp.Neg) and len(tables) > 1:
        return _Sum().joined(_sum(node.this, held), -1)
    if isinstance(node, exp.Add | exp.Sub):
        found = _sum(node.left, held).joined(_sum(node.right, held), 1 if isinstance(node, exp.Add) else -1)
        if len(tables) > 1 or (len(found.plus), found.minus) == (1, ()):
            return found
    return _Sum((node,))


def _constant(node: exp.Expr, held: Holding) -> _Sum | None:
    if is_number(*types_of([node], held)):
        value = constant(f"CAST({node.sql(DIALECT)} AS DOUBLE)")
        return _Sum(number=value) if value is not None and isfinite(value) else None
    return None if (span := span_of(node)) is None else _Sum(microseconds=microseconds(span))


def _most(gap: _Sum, held: Holding) -> float | None:
    types = types_of([*gap.plus, *gap.minus], held)
    if all(each in TIMES for each in types):
        return -(gap.microseconds + gap.number * _DAY)
    return -gap.number if all(map(is_number, types)) and not gap.microseconds else None
