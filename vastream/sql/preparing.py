"""All that follows from a query's text and its tables' columns. It is kept, for a query that comes again."""

from functools import lru_cache
from typing import NamedTuple

import duckdb
import pyarrow as pa
from sqlglot import exp

from vastream.sql.errors import Unplanned, explained
from vastream.sql.parsing import check_is_question, column_names, parse
from vastream.sql.planning import Plan, only_table, plan, selected
from vastream.sql.scope import Scope
from vastream.tables.conditions import Condition
from vastream.tables.duck import session

# A computed field is tried on every value, also on those that the query would never reach.
LEFT_TO_DUCKDB = (Unplanned, duckdb.Error, OverflowError, RecursionError)
_KEPT = 64


class Prepared(NamedTuple):
    # Of the answer's columns.
    names: list[str]
    # What the store can select by, for the one table that the query reads. Or else empty.
    where: dict[str, Condition]
    plan: Plan | None
    # Why there is no plan.
    why: str = ""


@lru_cache(_KEPT)
def question(query: str) -> exp.Expr | None:
    """Checked. The tree is shared, so it must not be changed."""
    tree = parse(query)
    try:
        with session({}) as db:
            check_is_question(db, query)
    except duckdb.Error as error:
        raise explained(error) from None
    return tree


@lru_cache(_KEPT)
def prepared(query: str, schemas: tuple[tuple[str, pa.Schema], ...], stored: tuple[str, ...]) -> Prepared:
    """`stored` names the tables that have rows in the store."""
    names = column_names(query, dict(schemas))
    tree, where = question(query), dict[str, Condition]()
    try:
        source = only_table(tree)
        if tree is None or (name := source.name.lower()) not in stored:
            raise Unplanned("it reads no stored rows")
        scope = Scope(source.alias_or_name, dict(schemas)[name])
        where[name] = selected(tree, scope)
        return Prepared(names, where, plan(tree, scope))
    except LEFT_TO_DUCKDB as error:
        return Prepared(names, where, None, reason(error))


def reason(error: Exception) -> str:
    return str(error) if isinstance(error, Unplanned) else "an expression fails on some of the table's values"
