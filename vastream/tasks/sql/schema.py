"""The names that a query can use, and how to write them. Nothing here copies a stream's table."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from sqlglot import Dialect, exp

from vastream.core.records import STATIONS
from vastream.engines.runs import result_schema
from vastream.sql.own import own_aggregates
from vastream.sql.parsing import DIALECT, parse
from vastream.tables.duck import quoted, session
from vastream.tasks.copies import names, spans, stations
from vastream.tasks.copies.answers import answer_columns
from vastream.tasks.copies.columns import kinds
from vastream.tasks.standing.naming import ANSWERS, query_names
from vastream.tasks.streams import open_stream
from vastream.tasks.tables import stored_table

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FUNCTIONS = """
    SELECT function_name, if(bool_or(function_type = 'aggregate'), 'aggregate', 'function')
    FROM duckdb_functions()
    WHERE internal AND function_type IN ('aggregate', 'scalar', 'macro')
      AND regexp_full_match(function_name, '[a-z][a-z0-9_]*')
      AND NOT regexp_matches(function_name, '^(pg|icu|has|duckdb)_')
    GROUP BY 1 ORDER BY 2, 1
"""


def columns_of(table: str) -> Mapping[str, str]:
    """Each one's type, by name, for a table of the catalog."""
    stream, dot, part = table.partition(".")
    if not dot:
        return stored_table(table).manifest.columns
    if table == names.SPANS:
        return kinds(spans.SPANS)
    if table.startswith(ANSWERS) and part in query_names():
        return answer_columns(part)
    opened = open_stream(stream)
    if part == stations.NAME and stations.has_stations(opened):
        return kinds(STATIONS)
    return kinds(opened.pipeline.schema if part == names.RECORDS else result_schema(opened, part))


def spelled(name: str) -> str:
    """In quotes only where it needs them.

    >>> print(*map(spelled, ["order", "news.records", "time"]))
    "order" "news.records" time
    """
    return name if _PLAIN.fullmatch(name) and not _is_taken(name.lower()) else quoted(name)


def functions() -> dict[str, str]:
    """Whether each is an "aggregate" or a plain "function", by name."""
    return dict.fromkeys(own_aggregates, "aggregate") | _built_in()


@cache
def _built_in() -> dict[str, str]:
    with session({}) as db:
        return dict(db.execute(_FUNCTIONS).fetchall())


@lru_cache(4_096)
def _is_taken(word: str) -> bool:
    """By either of the two parsers that read a query."""
    if word not in _keywords():
        return False
    if _keywords()[word] in ("reserved", "type_function"):
        return True
    tree = parse(f"SELECT {word}, avg({word}), {word} - 1 FROM {word} WHERE {word} > 0 GROUP BY {word}")
    return tree is None or sum(1 for _ in tree.find_all(exp.Column)) != 5


@cache
def _keywords() -> dict[str, str]:
    dialect = Dialect.get_or_raise(DIALECT)
    others = [*dialect.tokenizer_class.KEYWORDS, *dialect.parser_class.NO_PAREN_FUNCTION_PARSERS]
    with session({}) as db:
        return dict.fromkeys(map(str.lower, others), "") | dict(db.sql("FROM duckdb_keywords()").fetchall())
