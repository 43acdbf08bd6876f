"""Recognises the aggregates of a query and the keys of its groups, however they are written."""

from typing import Literal, NamedTuple

from sqlglot import exp

from vastream.sql.errors import Unplanned
from vastream.sql.own import own_aggregates
from vastream.sql.parsing import excerpt


class Call(NamedTuple):
    kind: Literal["count", "sum", "mean", "spread", "quantile", "min", "max", "distinct", "own"]
    arguments: tuple[exp.Expr, ...] = ()
    # Of a spread: 1 for that of a sample, and a half for a standard deviation.
    lost: int = 0
    power: float = 1
    # Of a quantile.
    share: float = 0.5
    interpolates: bool = True
    # Of a user's own.
    name: str = ""


_PLAIN: dict[type[exp.Expr], Call] = {
    exp.Count: Call("count"),
    exp.Sum: Call("sum"),
    exp.Avg: Call("mean"),
    exp.Variance: Call("spread", lost=1),
    exp.VariancePop: Call("spread"),
    exp.Stddev: Call("spread", lost=1, power=0.5),
    exp.StddevSamp: Call("spread", lost=1, power=0.5),
    exp.StddevPop: Call("spread", power=0.5),
    exp.Median: Call("quantile"),
    exp.Min: Call("min"),
    exp.Max: Call("max"),
}
_QUANTILES = (exp.PercentileCont, exp.PercentileDisc, exp.Quantile)


def is_call(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in ("mean", *own_aggregates)
    return isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)


def has_call(node: exp.Expr) -> bool:
    return any(map(is_call, node.walk()))


def call(node: exp.Expr) -> Call | None:
    """None for an aggregate that only DuckDB knows. A FILTER becomes part of the arguments."""
    found = _unfiltered(node.this if isinstance(node, exp.Filter) else node)
    odd = exp.Distinct | exp.Order | exp.Tuple
    if not found or any(isinstance(each, odd) or each.is_star for each in found.arguments):
        return None
    if not isinstance(node, exp.Filter):
        return found
    kept = (exp.case().when(node.expression.this, each) for each in found.arguments or [exp.true()])
    return found._replace(arguments=tuple(kept))


def group_keys(select: exp.Expr) -> list[exp.Expr]:
    """Of a `flattened` SELECT, each once. GROUP BY ALL over constants alone has none, and groups nothing."""
    if not (group := select.args.get("group")):
        return []
    if group.find(exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Collate):
        raise Unplanned(f"it has {excerpt(group)}")
    shown = (each.unalias() for each in select.expressions)
    every = (each for each in shown if each.find(exp.Column) and not has_call(each))
    keys = every if group.args.get("all") else group.expressions
    return list(dict.fromkeys(each.unnest() for each in keys))


def _unfiltered(node: exp.Expr) -> Call | None:
    match node:
        case exp.Anonymous():
            name = node.name.lower()
            return Call("mean" if name == "mean" else "own", tuple(node.expressions), name=name)
        case exp.Count(this=None | exp.Star()):
            return Call("count")
        case exp.Count(this=exp.Distinct(expressions=[only])):
            return Call("distinct", (only,))
        case exp.CountIf():
            return Call("sum", (exp.cast(exp.cast(node.this, "BOOLEAN"), "INT"),))
        case exp.WithinGroup(expression=exp.Order(expressions=[by])) if not by.args.get("desc"):
            return _quantile(node.this, by.this, node.this.this)
    if type(node) in _QUANTILES:
        return _quantile(node, node.this, node.args.get("quantile") or node.expression)
    if type(node) not in _PLAIN or node.expressions:
        return None
    return _PLAIN[type(node)]._replace(arguments=(node.this,))


def _quantile(node: exp.Expr, of: exp.Expr, share: exp.Expr | None) -> Call | None:
    if type(node) not in _QUANTILES or not (isinstance(share, exp.Literal) and share.is_number):
        return None
    return Call("quantile", (of,), share=float(share.name), interpolates=isinstance(node, exp.PercentileCont))
