"""A WHERE clause as a condition of the store. Null is neither true nor false, so NOT asks for the false."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
from sqlglot import exp

from vastream.sql.errors import Unplanned
from vastream.sql.parsing import DIALECT
from vastream.sql.scope import Scope, constant
from vastream.tables.conditions import Among, Compared, Condition, Holds, Not, either, every
from vastream.tables.duck import Field

# Each one's operator where it is true, and where it is false.
_ORDERS: dict[type[exp.Expr], Any] = {
    exp.LT: ("<", ">="),
    exp.LTE: ("<=", ">"),
    exp.GT: (">", "<="),
    exp.GTE: (">=", "<"),
}
# DuckDB reads longer numbers in ways of its own.
_EXACT_DIGITS = 15


def condition(node: exp.Expr, scope: Scope, truth: bool = True) -> Condition:
    """The rows for which `node` has this truth."""
    match node := node.unnest():
        case exp.And() | exp.Or():
            join = every if isinstance(node, exp.And) == truth else either
            return join(condition(each, scope, truth) for each in node.flatten())
        case exp.Not():
            return condition(node.this, scope, not truth)
    with suppress(Unplanned, OverflowError):
        return by_dictionary(node, scope, truth)
    test = scope.field(node)
    test = test._replace(sql=f"coalesce(CAST(({test.sql}) AS BOOLEAN) = {truth}, false)")
    if not test.reads:
        return bool(constant(test.sql))
    return Holds(Field.of(test.reads[0]), test) if len(test.reads) == 1 else Among(test, (True,))


def by_dictionary(node: exp.Expr, scope: Scope, truth: bool) -> Condition:
    """Comparisons with constants, which a search in the sorted values settles."""
    if not isinstance(node, (exp.Is, exp.In, exp.Between, exp.EQ, exp.NEQ, *_ORDERS)):
        raise Unplanned
    if node.args.get("negate") or node.args.get("symmetric"):
        raise Unplanned
    field, kind = scope.stored(node.this)
    if isinstance(node, exp.Is):
        if not isinstance(node.expression, exp.Null):
            raise Unplanned
        return Among(field, (None,)) if truth else Not(Among(field, (None,)))
    if isinstance(node, exp.Between):
        ends = ((exp.GTE, node.args["low"]), (exp.LTE, node.args["high"]))
        parts = [Compared(field, _ORDERS[order][not truth], _value(end, kind)) for order, end in ends]
        return every(parts) if truth else either(parts)
    if type(node) in _ORDERS:
        return Compared(field, _ORDERS[type(node)][not truth], _value(node.expression, kind))
    listed = node.expressions if isinstance(node, exp.In) else [node.expression]
    if not (values := tuple(_value(each, kind) for each in listed)):
        raise Unplanned
    return Among(field, values) if truth != isinstance(node, exp.NEQ) else Not(Among(field, (None, *values)))


def _value(node: exp.Expr, kind: pa.DataType) -> Any:
    """A literal that plainly has this type."""
    text = node.sql(DIALECT, comments=False)
    if pa.types.is_large_string(kind) and node.is_string:
        return node.name
    if pa.types.is_integer(kind) and node.is_int:
        return int(text)
    if pa.types.is_floating(kind) and node.is_number and len(text) <= _EXACT_DIGITS:
        return float(text)
    if pa.types.is_temporal(kind):
        own = "DATE" if pa.types.is_date(kind) else "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
        fits = ("date",) if own == "DATE" else ("date", "timestamp", "timestampntz", "timestamptz")
        if node.is_string or (type(node) is exp.Cast and node.this.is_string and node.to.is_type(*fits)):
            return constant(f"CAST({text} AS {own})")
    raise Unplanned
