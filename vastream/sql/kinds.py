"""The types of values that online and continuous queries can hold, by DuckDB's names for them."""

from sqlglot import exp

from vastream.sql.errors import Unplanned
from vastream.sql.parsing import excerpt

SIGNED = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
TIMES = ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE")
_NUMBERS = (*SIGNED, *(f"U{each}" for each in SIGNED), "HUGEINT", "DOUBLE")
# Polars compares these as DuckDB does.
_OTHERS = ("BOOLEAN", "VARCHAR", "TIME", *TIMES)


def is_number(kind: str) -> bool:
    return kind in _NUMBERS or (kind.startswith("DECIMAL") and kind.endswith(")"))


def check_plain(node: exp.Expr, kind: str) -> None:
    if not (is_number(kind) or kind in _OTHERS):
        raise Unplanned(f"{excerpt(node)} gives values of type {kind}")
