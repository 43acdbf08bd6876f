"""What can be done before DuckDB, or without it, where each group makes one row of the answer."""

from typing import NamedTuple

from sqlglot import exp

from vastream.sql.parsing import DIALECT

COUNTED = "CAST(COALESCE(SUM({}), 0) AS BIGINT)"
# With a row for each group, these are just their column.
_AS_IT_IS = ("{}", "SUM({})", "MIN({})", "MAX({})", COUNTED)


class Top(NamedTuple):
    """Only the groups with this many of the first values of a column, ties included, can be in the answer."""

    column: str
    descending: bool
    limit: int


class Listing(NamedTuple):
    """The whole of a query that only shows some columns of the groups, in order."""

    columns: list[str]
    # As Arrow takes it.
    order: list[tuple[str, str]]
    offset: int
    limit: int | None


def shortcuts(finish: exp.Select) -> tuple[Top | None, Listing | None]:
    clauses = finish.args
    counts = {name: clauses[name].expression for name in ("limit", "offset") if clauses.get(name)}
    is_plain = clauses.get("group") and not (clauses.get("having") or clauses.get("distinct"))
    if not is_plain or not all(each and each.is_int and int(each.sql()) >= 0 for each in counts.values()):
        return None, None
    limit, offset = (int(counts[name].name) if name in counts else None for name in ("limit", "offset"))
    ordered = clauses["order"].expressions if clauses.get("order") else []
    by = [_column(finish.expressions[int(it.this.name) - 1] if it.this.is_int else it.this) for it in ordered]
    descending, shown = (
        [bool(each.args.get("desc")) for each in ordered],
        list(map(_column, finish.expressions)),
    )
    top = Top(by[0], descending[0], limit + (offset or 0)) if limit and by and by[0] else None
    if not all([*shown, *by]) or any(each.args.get("nulls_first") for each in ordered):
        return top, None
    order = [(name, "descending" if down else "ascending") for name, down in zip(by, descending, strict=True)]
    return top, Listing(shown, order, offset or 0, limit)


def _column(node: exp.Expr) -> str:
    """Empty for anything more than a column."""
    columns, text = list(node.find_all(exp.Column)), node.unnest().sql(DIALECT)
    is_one = len(columns) == 1 and any(text == each.format(columns[0].sql(DIALECT)) for each in _AS_IT_IS)
    return columns[0].name if is_one else ""
