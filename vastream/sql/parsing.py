"""Checks a query's text, and tells what it names."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import duckdb
import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from vastream.core.errors import InputError
from vastream.sql.errors import TABLE_FUNCTIONS, explained, only_tables
from vastream.sql.limits import check_growth, check_length, check_nesting, too_deep
from vastream.tables.duck import session

DIALECT = "duckdb"
# Of continuous SQL, each with the names of its intervals.
WINDOWS = {"recent": ("AGE",), "tumble": ("SIZE",), "hop": ("SIZE", "SLIDE")}
# By DuckDB's own parser, which sqlglot's may differ from. A query that it cannot describe gives null.
_TABLE_FUNCTIONS_CALLED = """
    SELECT if((tree ->> 'error') = 'false', tree ->> '$..function.function_name', NULL)
    FROM (SELECT json_serialize_sql(?) AS tree)
"""

# It would warn of each thing that it leaves to DuckDB.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def check_is_question(db: duckdb.DuckDBPyConnection, query: str) -> None:
    if [each.type for each in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        raise InputError("give one SELECT query. Tables are changed only by: vastream table")
    if re.fullmatch(r"\s*show\s+(all\s+)?tables[\s;]*", query, re.IGNORECASE):
        raise InputError("the SQL page lists the tables, and so does: vastream table list")
    [(called,)] = db.execute(_TABLE_FUNCTIONS_CALLED, [query]).fetchall()
    if window := next((each for each in called or () if each.lower() in WINDOWS), None):
        raise InputError(
            f"{window}() is a window of a continuous query. "
            "Press Keep live, or use --continuous or: vastream query add"
        )
    if called is None or not {each.lower() for each in called} <= set(TABLE_FUNCTIONS):
        raise only_tables()


def column_names(query: str, schemas: Mapping[str, pa.Schema]) -> list[str]:
    """Also checks the query, for which its tables need no rows."""
    with session({name: schema.empty_table() for name, schema in schemas.items()}) as db:
        try:
            with suppress(duckdb.BinderException, duckdb.CatalogException):
                return db.sql(query).columns
            # This fails too, with a message that marks the place.
            return [each[0] for each in db.execute(query).description]
        except duckdb.Error as error:
            raise explained(error, schemas.values()) from None


def parse(query: str) -> exp.Expr | None:
    """None for what only DuckDB understands. A query that is past a limit is refused."""
    check_length(query)
    try:
        check_nesting(tokens := sqlglot.tokenize(query, DIALECT))
        tree = sqlglot.parse_one(with_typed_literals_bracketed(query, tokens), DIALECT)
    except sqlglot.errors.SqlglotError as error:
        if isinstance(error.__cause__, RecursionError):
            raise too_deep() from None
        return None
    check_growth(tree)
    return tree


def with_typed_literals_bracketed(text: str, tokens: Sequence[Token]) -> str:
    """Before a cast, which DuckDB applies to the whole literal, and sqlglot to its string alone.

    >>> with_typed_literals_bracketed(text := "DATE '2024-03-05'::TEXT", sqlglot.tokenize(text))
    "(DATE '2024-03-05')::TEXT"
    """
    pieces, done = [], 0
    for kind, string, cast in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_cast = (string.token_type, cast.token_type) == (TokenType.STRING, TokenType.DCOLON)
        if is_cast and kind.token_type in sqlglot.Parser.TYPE_TOKENS:
            pieces += [text[done : kind.start], "(", text[kind.start : (done := string.end + 1)], ")"]
    return "".join([*pieces, text[done:]])


def excerpt(node: exp.Expr) -> str:
    """For a message: as the user may have written it, and short."""

    def plain(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Alias):
            return part.this.transform(plain)  # type: ignore[no-any-return]
        if isinstance(part, exp.Column | exp.Table) and isinstance(part.this, exp.Identifier):
            return type(part)(this=exp.to_identifier(part.name))
        return part

    text = node.transform(plain).sql(DIALECT, comments=False).strip()
    return text if len(text) <= 80 else f"{text[:79]}…"


def clauses(node: exp.Expr) -> set[str]:
    """The parts that it has, by sqlglot's names."""
    return {name for name, value in node.args.items() if value}


def named_tables(tree: exp.Expr | None, known: Collection[str]) -> list[str]:
    """All of them, if in doubt."""
    if not isinstance(tree, exp.Query):
        return list(known)
    return [name for name in sorted({it.name.lower() for it in tree.find_all(exp.Table)}) if name in known]


def named_columns(tree: exp.Expr | None, table: str, columns: list[str]) -> list[str]:
    """Those that a query may read: all of them, if in doubt, and never none."""
    if not isinstance(tree, exp.Query) or any(map(_reaches_any_column, tree.walk())):
        return columns
    named = {each.name.lower() for each in tree.find_all(exp.Identifier, exp.Var)}
    # A table's name by itself stands for its whole row.
    rows = {table, *(each.name.lower() for each in tree.find_all(exp.TableAlias))}
    if any(each.name.lower() in rows for each in tree.find_all(exp.Column)):
        return columns
    return [name for name in columns if name.lower() in named] or columns[:1]


def _reaches_any_column(node: exp.Expr) -> bool:
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    if isinstance(node, exp.Join):
        return bool(node.method)
    if isinstance(node, exp.TableAlias):
        return bool(node.columns)
    return isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot | exp.Summarize | exp.Describe)
