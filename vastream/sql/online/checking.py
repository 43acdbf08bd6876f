"""Refuses the aggregates and subqueries that cannot be estimated."""

from collections.abc import Mapping

from sqlglot import exp

from vastream.sql.errors import Unplanned
from vastream.sql.kinds import SIGNED, is_number
from vastream.sql.online.aggregates import Aggregate, Bound, Quantile
from vastream.sql.online.plan import Lookup
from vastream.sql.parsing import excerpt


def cannot_estimate(node: exp.Expr) -> Unplanned:
    return Unplanned(f"{excerpt(node)} cannot be estimated from a sample")


def check_argument(aggregate: Aggregate, node: exp.Expr, kind: str, *, in_subquery: bool) -> None:
    is_rounded = isinstance(aggregate, Quantile) and aggregate.interpolates and kind.startswith("DECIMAL")
    if is_rounded or (aggregate.needs_numbers and not is_number(kind)):
        raise Unplanned(f"{excerpt(node)} takes values of type {kind}")
    if in_subquery and isinstance(aggregate, Bound):
        raise Unplanned(f"a subquery has {excerpt(node)}, of which a sample gives only a bound")


def check_lookup(lookup: Lookup, node: exp.Expr, types: Mapping[str, str]) -> None:
    inner = lookup.inner
    if not (is_number(kind := inner.types["output0"]) or kind == "BOOLEAN"):
        raise Unplanned(f"{excerpt(node)} gives values of type {kind}")
    for probe, key in zip(lookup.probes, inner.keys, strict=True):
        ours, theirs = types[probe], inner.types[key]
        if ours != theirs and not {ours, theirs} <= set(SIGNED):
            raise Unplanned(f"{excerpt(node)} matches values of type {ours} with those of type {theirs}")
