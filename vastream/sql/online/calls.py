"""Recognises the calls of aggregates in a query."""

from collections.abc import Callable
from functools import partial

from sqlglot import exp

from vastream.sql.online.aggregates import Aggregate, Bound, Count, Custom, Mean, Quantile, Spread, Sum
from vastream.sql.own import own_aggregates
from vastream.sql.parsing import excerpt
from vastream.sql.scope import Unplanned

Maker = Callable[[tuple[str, ...]], Aggregate]

_PLAIN: dict[type[exp.Expr], Maker] = {
    exp.Count: Count,
    exp.Sum: Sum,
    exp.Avg: Mean,
    exp.Variance: partial(Spread, lost=1, power=1),
    exp.VariancePop: partial(Spread, lost=0, power=1),
    exp.Stddev: partial(Spread, lost=1, power=0.5),
    exp.StddevSamp: partial(Spread, lost=1, power=0.5),
    exp.StddevPop: partial(Spread, lost=0, power=0.5),
    exp.Median: partial(Quantile, share=0.5, interpolates=True),
    exp.Min: partial(Bound, kind="min"),
    exp.Max: partial(Bound, kind="max"),
}
_QUANTILES = (exp.PercentileCont, exp.PercentileDisc, exp.Quantile)


def is_call(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in ("mean", *own_aggregates)
    return isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)


def has_call(node: exp.Expr) -> bool:
    return any(map(is_call, node.walk()))


def call(node: exp.Expr) -> tuple[Maker, list[exp.Expr]]:
    """What makes the aggregate from the names of its arguments, and those arguments."""
    if isinstance(node, exp.Filter):
        make, arguments = call(node.this)
        return make, [exp.case().when(node.expression.this, each) for each in arguments or [exp.true()]]
    make, arguments = _unfiltered(node)
    if any(isinstance(each, exp.Distinct | exp.Order | exp.Star | exp.Tuple) for each in arguments):
        raise cannot_estimate(node)
    return make, arguments


def cannot_estimate(node: exp.Expr) -> Unplanned:
    return Unplanned(f"{excerpt(node)} cannot be estimated from a sample")


def _unfiltered(node: exp.Expr) -> tuple[Maker, list[exp.Expr]]:
    match node:
        case exp.Anonymous():
            name = node.name.lower()
            return Mean if name == "mean" else partial(Custom, name=name), node.expressions
        case exp.Count(this=None | exp.Star()):
            return Count, []
        case exp.Count(this=exp.Distinct(expressions=[only])):
            return partial(Bound, kind="distinct"), [only]
        case exp.CountIf():
            return Sum, [exp.cast(exp.cast(node.this, "BOOLEAN"), "INT")]
        case exp.WithinGroup(expression=exp.Order(expressions=[by])) if not by.args.get("desc"):
            return _quantile(node.this, node.this.this), [by.this]
    if type(node) in _QUANTILES:
        return _quantile(node, node.args.get("quantile") or node.expression), [node.this]
    if type(node) not in _PLAIN or node.expressions:
        raise cannot_estimate(node)
    return _PLAIN[type(node)], [node.this]


def _quantile(node: exp.Expr, share: exp.Expr | None) -> Maker:
    if type(node) not in _QUANTILES or not (isinstance(share, exp.Literal) and share.is_number):
        raise cannot_estimate(node)
    return partial(Quantile, share=float(share.name), interpolates=isinstance(node, exp.PercentileCont))
