"""Decides a test for all values in its subqueries' ranges at once, by interval arithmetic.

A subquery's value is the column `innerN`, and its range `innerN_low` to `innerN_high`: null while unknown.
"""

from collections.abc import Mapping

from sqlglot import exp

from vastream.sql.errors import Unplanned
from vastream.sql.online.plan import Test
from vastream.sql.parsing import DIALECT, excerpt

_OPPOSITES: dict[type[exp.Expr], type[exp.Expr]] = {exp.LT: exp.GTE, exp.LTE: exp.GT, exp.EQ: exp.NEQ}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_RISING = (exp.Round, exp.Floor, exp.Ceil)


class _Unbounded(Exception):
    """Its argument is the part whose range is not known."""


def test(node: exp.Expr, written: Mapping[str, exp.Expr]) -> Test:
    """`written` has what each column stands for in the user's query."""
    try:
        surely, possibly = _verdicts(node, True)
    except _Unbounded as error:
        part = error.args[0].transform(lambda it: written[it.name] if isinstance(it, exp.Column) else it)
        raise Unplanned(f"{excerpt(part)} has no known range while its subquery is an estimate") from None
    operands = frozenset(each.name for each in node.find_all(exp.Column) if not _is_uncertain(each))
    return Test(node.sql(DIALECT), f"coalesce({surely}, false)", f"coalesce({possibly}, false)", operands)


def _verdicts(node: exp.Expr, truth: bool) -> tuple[str, str]:
    """Whether it surely, and whether it possibly has this truth. Null counts as no."""
    if not _is_uncertain(node := node.unnest()):
        holds = f"(CAST({node.sql(DIALECT)} AS BOOLEAN) = {truth})"
        return holds, holds
    match node:
        case exp.And() | exp.Or():
            word = " AND " if isinstance(node, exp.And) == truth else " OR "
            surely, possibly = zip(*(_verdicts(each, truth) for each in node.flatten()), strict=True)
            return f"({word.join(surely)})", f"({word.join(possibly)})"
        case exp.Not():
            return _verdicts(node.this, not truth)
        case exp.Between() if not node.args.get("symmetric"):
            ends = ((exp.GTE, "low"), (exp.LTE, "high"))
            both = (order(this=node.this.copy(), expression=node.args[end].copy()) for order, end in ends)
            return _verdicts(exp.and_(*both), truth)
        case exp.Column():
            return _compared(exp.GT if truth else exp.LT, node, exp.Literal.number(0.5))
    if type(node) not in _OPPOSITES:
        raise _Unbounded(node)
    return _compared(type(node) if truth else _OPPOSITES[type(node)], node.this, node.expression)


def _compared(order: type[exp.Expr], left: exp.Expr, right: exp.Expr) -> tuple[str, str]:
    doubts: list[str] = []
    (a, b), (c, d) = _ends(left, doubts), _ends(right, doubts)
    by_order: dict[type[exp.Expr], tuple[str, str]] = {
        exp.LT: (f"{b} < {c}", f"{a} < {d}"),
        exp.LTE: (f"{b} <= {c}", f"{a} <= {d}"),
        exp.GT: (f"{a} > {d}", f"{b} > {c}"),
        exp.GTE: (f"{a} >= {d}", f"{b} >= {c}"),
        exp.EQ: ("false", f"{a} <= {d} AND {c} <= {b}"),
        exp.NEQ: (f"{b} < {c} OR {d} < {a}", "true"),
    }
    (surely, possibly), unknown = by_order[order], " OR ".join(doubts)
    return f"(({surely}) AND NOT ({unknown}))", f"(({possibly}) OR {unknown})"


def _ends(node: exp.Expr, doubts: list[str]) -> tuple[str, str]:
    """Its least and greatest value, which mean nothing where one of the `doubts` holds."""
    if not _is_uncertain(node := node.unnest()):
        return f"({node.sql(DIALECT)})", f"({node.sql(DIALECT)})"
    if isinstance(node, exp.Column):
        doubts.append(f"{node.name}_low IS NULL")
        return f"{node.name}_low", f"{node.name}_high"
    if not isinstance(node, (exp.Neg, exp.Abs, exp.Add, exp.Sub, exp.Mul, exp.Div, *_RISING)):
        raise _Unbounded(node)
    a, b = _ends(node.this, doubts)
    if isinstance(node, _RISING):
        if (digits := node.args.get("decimals")) and _is_uncertain(digits):
            raise _Unbounded(node)
        rest = f", {digits.sql(DIALECT)}" if digits else ""
        return f"{node.key}({a}{rest})", f"{node.key}({b}{rest})"
    if isinstance(node, exp.Neg):
        return f"(-{b})", f"(-{a})"
    if isinstance(node, exp.Abs):
        return f"(CASE WHEN {a} <= 0 AND {b} >= 0 THEN 0 ELSE least(abs({a}), abs({b})) END)", (
            f"greatest(abs({a}), abs({b}))"
        )
    c, d = _ends(node.expression, doubts)
    if isinstance(node, exp.Add):
        return f"({a} + {c})", f"({b} + {d})"
    if isinstance(node, exp.Sub):
        return f"({a} - {d})", f"({b} - {c})"
    if isinstance(node, exp.Div):
        doubts.append(f"coalesce({c} <= 0 AND {d} >= 0, false)")
        c, d = f"nullif({c}, 0)", f"nullif({d}, 0)"
    sign = "/" if isinstance(node, exp.Div) else "*"
    corners = ", ".join(dict.fromkeys(f"{one} {sign} {other}" for one in (a, b) for other in (c, d)))
    if len(corners) > 100_000:
        raise _Unbounded(node)
    return f"least({corners})", f"greatest({corners})"


def _is_uncertain(node: exp.Expr) -> bool:
    return any(each.name.startswith("inner") for each in node.find_all(exp.Column))
