"""Puts a query in one form: every column names its table, and no WITH or plain subquery hides one."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.merge_subqueries import merge_subqueries
from sqlglot.optimizer.qualify import qualify

from vastream.sql.errors import Unplanned
from vastream.sql.limits import MAX_TERMS, terms
from vastream.sql.parsing import DIALECT, excerpt, named_columns
from vastream.tables.duck import quoted

# By DuckDB's names, in capitals. Each of the clock's comes with its type.
_CHANCY = ("UUID", "UUIDV4", "UUIDV7", "GEN_RANDOM_UUID")
_CLOCKS = {
    **dict.fromkeys(("NOW", "CURRENT_TIMESTAMP", "GET_CURRENT_TIMESTAMP"), "TIMESTAMPTZ"),
    **dict.fromkeys(("LOCALTIMESTAMP", "CURRENT_LOCALTIMESTAMP"), "TIMESTAMP"),
    **dict.fromkeys(("CURRENT_TIME", "GET_CURRENT_TIME"), "TIMETZ"),
    **dict.fromkeys(("LOCALTIME", "CURRENT_LOCALTIME"), "TIME"),
    **dict.fromkeys(("TODAY", "CURRENT_DATE"), "DATE"),
    "TRANSACTION_TIMESTAMP": "TIMESTAMPTZ",
}
_WRITTEN = "written"


def flattened(tree: exp.Expr | None, schemas: Mapping[str, pa.Schema]) -> exp.Select:
    while isinstance(tree, exp.Subquery):
        tree = tree.this
    if tree is None:
        raise Unplanned("it has syntax that only DuckDB can read")
    if not isinstance(tree, exp.Select):
        raise Unplanned("it is not one plain SELECT")
    if terms(tree) > MAX_TERMS:
        raise _too_large()
    if chancy := next(filter(_is_chancy, tree.walk()), None):
        raise Unplanned(f"{excerpt(chancy)} differs each time")
    tree, now = (
        _without_with(tree.copy()),
        exp.cast(exp.convert(datetime.now(UTC).isoformat()), "TIMESTAMPTZ"),
    )
    if unnamed := next(filter(_hides_names, tree.walk()), None):
        raise Unplanned(f"it has {unnamed.sql(DIALECT)[:80]}. Name the columns as their table does")
    for node in list(filter(reads_clock, tree.walk())):
        # All batches must see the same one.
        kind = _CLOCKS[_function(node)]
        node.replace(exp.cast(exp.cast(now, "TIMESTAMP") if kind == "TIME" else now, kind, dialect=DIALECT))
    for clause in list(tree.find_all(exp.From)):
        # Where FROM comes first, the parser hangs the joins on its table.
        if (
            clause.parent
            and isinstance(clause.this, exp.Table)
            and (joins := clause.this.args.pop("joins", None))
        ):
            clause.parent.set("joins", [*joins, *(clause.parent.args.get("joins") or ())])
    for each in tree.find_all(exp.Coalesce):
        each.meta[_WRITTEN] = True
    columns = {
        quoted(name): dict.fromkeys(map(quoted, named_columns(tree, name, each.names)), "UNKNOWN")
        for name, each in schemas.items()
    }
    try:
        tree = qualify(tree, dialect=DIALECT, schema=columns)  # type: ignore[arg-type]
        tree.transform(_left_of_using, copy=False)
        derived = [it for it in tree.find_all(exp.Subquery) if isinstance(it.parent, exp.From | exp.Join)]
        for subquery in derived:
            _pass_on_alias(subquery)
        return merge_subqueries(tree) if derived and terms(tree, merged=True) <= MAX_TERMS else tree
    except sqlglot.errors.SqlglotError as error:
        raise Unplanned(f"only DuckDB can resolve its names ({str(error).partition('.')[0]})") from None


def sources(select: exp.Expr) -> list[exp.Expr]:
    """What it reads, in the order of FROM."""
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [each.this for each in clauses if each]


def outside_columns(node: exp.Expr) -> Iterator[exp.Column]:
    """Those that belong to no SELECT within the node."""
    for column in (each for each in node.find_all(exp.Column) if each.table):
        at: exp.Expr | None = column
        while at is not None and not _has_source(at, column.table):
            at = None if at is node else at.parent
        if at is None:
            yield column


def conjuncts(node: exp.Expr | None) -> list[exp.Expr]:
    if node is None:
        return []
    bare = node.unnest() if isinstance(node, exp.Paren) else node
    return (
        [it for each in bare.flatten(False) for it in conjuncts(each)]
        if isinstance(bare, exp.And)
        else [node]
    )


def _has_source(node: exp.Expr, name: str) -> bool:
    return isinstance(node, exp.Select) and any(each.alias_or_name == name for each in sources(node))


def _pass_on_alias(subquery: exp.Subquery) -> None:
    """So that its one table goes by the name that the user gave, once they are merged."""
    tables, columns = list(subquery.find_all(exp.Table)), list(subquery.find_all(exp.Column))
    if len(tables) != 1 or not (subquery.alias and tables[0].alias):
        return
    if all(each.table == tables[0].alias for each in columns):
        name = subquery.args["alias"].this
        tables[0].args["alias"].set("this", name.copy())
        for each in columns:
            each.set("table", name.copy())


def reads_clock(node: exp.Expr) -> bool:
    return _function(node) in _CLOCKS


def _is_chancy(node: exp.Expr) -> bool:
    return isinstance(node, exp.Rand | exp.TableSample) or _function(node) in _CHANCY


def _hides_names(node: exp.Expr) -> bool:
    is_renamed = (
        isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and node.alias_column_names
    )
    return bool(is_renamed) or isinstance(node, exp.Columns | exp.PositionalColumn)


def _function(node: exp.Expr) -> str:
    if isinstance(node, exp.Anonymous):
        return node.name.upper()
    return node.sql_name() if isinstance(node, exp.Func) else ""


def _too_large() -> Unplanned:
    return Unplanned(f"it has more than {MAX_TERMS:,} terms, with its aliases and WITH clauses spelled out")


def _left_of_using(node: exp.Expr) -> exp.Expr:
    """A column of USING has become the first of its two that is not null. Mostly that is the left one."""
    if not isinstance(node, exp.Coalesce) or node.meta.get(_WRITTEN) or not node.parent_select:
        return node
    sides = {each.side for each in node.parent_select.args.get("joins") or ()}
    return node if sides & {"RIGHT", "FULL"} else node.this


def _without_with(tree: exp.Select) -> exp.Select:
    # The deepest first, since its names hide those further out.
    for clause in reversed(list(tree.find_all(exp.With))):
        if clause.args.get("recursive"):
            raise Unplanned("it has WITH RECURSIVE")
        query, room = clause.parent or tree, MAX_TERMS
        clause.pop()
        for named in reversed(clause.expressions):
            uses = [it for it in query.find_all(exp.Table) if it.name.lower() == named.alias.lower()]
            if (room := room - len(uses) * sum(1 for _ in named.walk())) < 0:
                raise _too_large()
            for table in uses:
                alias = (table.args.get("alias") or named.args["alias"]).copy()
                alias.set("columns", alias.columns or [each.copy() for each in named.args["alias"].columns])
                table.replace(exp.Subquery(this=named.this.copy(), alias=alias))
    return tree
