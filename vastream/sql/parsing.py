"""What a query's text says, and what is wrong with it."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches

import duckdb
import pyarrow as pa
import sqlglot
from sqlglot import exp

from vastream.core.errors import InputError, VastreamError
from vastream.tables.duck import MAX_SECONDS, session

DIALECT = "duckdb"
MAX_QUERY = 1_000_000
# Of continuous SQL, each with the names of its intervals.
WINDOWS = {"recent": ("AGE",), "tumble": ("SIZE",), "hop": ("SIZE", "SLIDE")}
# DuckDB's other table functions read files, run text as SQL, or change the database that all queries share.
TABLE_FUNCTIONS = ("range", "generate_series", "unnest", "json_each", "json_tree")
# By DuckDB's own parser, which sqlglot's may differ from. A query that it cannot describe gives null.
_TABLE_FUNCTIONS_CALLED = """
    SELECT if((tree ->> 'error') = 'false', tree ->> '$..function.function_name', NULL)
    FROM (SELECT json_serialize_sql(?) AS tree)
"""

# It would warn of each thing that it leaves to DuckDB.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


class NoTable(InputError):
    """DuckDB would suggest one of its own."""

    def __init__(self, name: str) -> None:
        super().__init__(f'there is no table "{name[:200]}".')
        self.name = name


def check_is_question(db: duckdb.DuckDBPyConnection, query: str) -> None:
    if len(query) > MAX_QUERY:
        raise InputError(
            f"the query is past the limit of {MAX_QUERY:,} characters. Put long lists in a table."
        )
    if [each.type for each in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        raise InputError("give one SELECT query. Tables are changed only by: vastream table")
    [(called,)] = db.execute(_TABLE_FUNCTIONS_CALLED, [query]).fetchall()
    if window := next((each for each in called or () if each.lower() in WINDOWS), None):
        raise InputError(
            f"{window}() is a window of a continuous query. "
            "Press Keep live, or use --continuous or: vastream query add"
        )
    if called is None or not {each.lower() for each in called} <= set(TABLE_FUNCTIONS):
        raise _only_tables()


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
    """None for what only DuckDB understands."""
    try:
        return sqlglot.parse_one(query, DIALECT)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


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


def explained(error: duckdb.Error, schemas: Iterable[pa.Schema] = ()) -> VastreamError:
    """DuckDB's own messages mark the place in the query. `schemas` are of the tables that it names."""
    if isinstance(error, duckdb.PermissionException):
        return _only_tables()
    if isinstance(error, duckdb.InterruptException):
        return VastreamError(f"an expression took more than {MAX_SECONDS} seconds. Make it simpler.")
    if isinstance(error, duckdb.OutOfMemoryException):
        return VastreamError(
            "the query needs more memory than tables.memory_mb. Raise that, or ask for less."
        )
    message = re.sub(r"^\w[\w ]* Error: ", "", str(error).partition("\n\nStack Trace:")[0]).replace(
        "\n\n", "\n"
    )
    if missing := re.match(r'Table with name "?(.*?)"? does not exist!', message):
        return NoTable(missing[1])
    if dotted := re.match(r'Table with name "(.+?\..+?)" does not exist because schema', message):
        return InputError(f'a table\'s name that has a dot needs quotes, as in "{dotted[1][:200]}".')
    if "argument types 'abs(INTERVAL)'" in message:
        return InputError(
            "abs() takes a length of time only in a continuous query's abs(a - b) <= INTERVAL. "
            "Write abs(epoch(a - b)), which is in seconds, or use BETWEEN."
        )
    columns = {name.lower(): name for each in schemas for name in each.names}
    unknown = re.match(
        r'Referenced column "(.*?)" not found|.* does not have a column named "(.*?)"', message
    )
    # DuckDB's candidates go by the first letters, and miss two that are swapped.
    if unknown and (near := get_close_matches((unknown[1] or unknown[2] or "").lower(), columns, 1)):
        message = re.sub("Candidate bindings.*", lambda _: f'Did you mean "{columns[near[0]]}"?', message)
    return InputError(message)


def _only_tables() -> InputError:
    return InputError(
        f"a query can read only tables, and these functions: {', '.join(TABLE_FUNCTIONS)}. "
        "Import a file first, or give it to vastream sql with --table NAME=FILE."
    )
