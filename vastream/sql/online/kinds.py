"""The types of values that can be estimated, by DuckDB's names for them."""

from collections.abc import Mapping

from sqlglot import exp

from vastream.sql.online.aggregates import Aggregate, Bound, Quantile
from vastream.sql.online.plan import Lookup
from vastream.sql.parsing import excerpt
from vastream.sql.scope import Unplanned

_WHOLE = (
    "TINYINT",
    "SMALLINT",
    "INTEGER",
    "BIGINT",
    "HUGEINT",
    "UTINYINT",
    "USMALLINT",
    "UINTEGER",
    "UBIGINT",
)
# Polars compares these as DuckDB does.
_OTHERS = ("BOOLEAN", "VARCHAR", "DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE")


def is_number(kind: str) -> bool:
    return kind in (*_WHOLE, "DOUBLE") or (kind.startswith("DECIMAL") and kind.endswith(")"))


def check_plain(node: exp.Expr, kind: str) -> None:
    if not (is_number(kind) or kind in _OTHERS):
        raise Unplanned(f"{excerpt(node)} gives values of type {kind}")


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
        if ours != theirs and not {ours, theirs} <= set(_WHOLE[:4]):
            raise Unplanned(f"{excerpt(node)} matches values of type {ours} with those of type {theirs}")
