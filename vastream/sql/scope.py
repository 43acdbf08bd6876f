"""The expressions of a query over one table, as the store's fields."""

from functools import lru_cache
from typing import Any

import pyarrow as pa
from sqlglot import exp

from vastream.sql.errors import Unplanned
from vastream.sql.parsing import DIALECT
from vastream.tables.duck import Field, session

# What depends on nothing but its own row. Anything else is left to DuckDB.
_ROW_WISE = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Null, exp.Boolean, exp.Var, exp.Interval, exp.Paren),
    *(exp.DataType, exp.DataTypeParam, exp.Cast, exp.Try, exp.Case, exp.If, exp.Coalesce, exp.Nullif),
    *(exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Greatest, exp.Least),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Pow),
    *(exp.Abs, exp.Sign, exp.Round, exp.Floor, exp.Ceil, exp.Sqrt, exp.Exp, exp.Ln, exp.Log, exp.IsNan),
    *(exp.Like, exp.ILike, exp.RegexpLike, exp.RegexpExtract, exp.StartsWith, exp.EndsWith, exp.Contains),
    *(exp.DPipe, exp.Lower, exp.Upper, exp.Length, exp.Trim, exp.Replace),
    *(exp.Substring, exp.Left, exp.Right, exp.SplitPart, exp.MD5),
    *(exp.Date, exp.DateTrunc, exp.TimestampTrunc, exp.Extract, exp.TimeToUnix, exp.DayOfWeek),
    *(exp.Year, exp.Month, exp.Day, exp.Hour, exp.Minute, exp.Second),
)


class Scope:
    def __init__(self, name: str, schema: pa.Schema) -> None:
        """`name` is what the query calls the table."""
        self._name, self._schema = name.lower(), schema
        self._columns = {each.lower(): each for each in schema.names}

    def column(self, node: exp.Expr) -> str | None:
        """The one that a node names, if any."""
        if isinstance(node, exp.Column) and not node.db and node.table.lower() in ("", self._name):
            return self._columns.get(node.name.lower())
        return None

    def field(self, node: exp.Expr) -> Field:
        """Equal for expressions that differ only in case, quotes and outer brackets."""
        node, reads = node.unnest(), dict[str, None]()
        if name := self.column(node):
            return Field.of(name)

        def plain(part: exp.Expr) -> exp.Expr:
            check_row_wise(part)
            if not isinstance(part, exp.Column):
                return part
            if not (name := self.column(part)):
                raise Unplanned(f"{part.sql(DIALECT)} is not one of the table's columns")
            reads[name] = None
            return exp.column(name, quoted=True)

        return Field(node.transform(plain).sql(DIALECT, comments=False), tuple(reads))

    def stored(self, node: exp.Expr) -> tuple[Field, pa.DataType]:
        """A field that the store can hold, and its type."""
        if not (field := self.field(node)).reads:
            raise Unplanned(f"{field.sql} is a constant")
        types = pa.schema([self._schema.field(name) for name in field.reads])
        kind = types[0].type if field.is_column else type_of(field, types)
        plain = (
            pa.float64(),
            pa.large_string(),
            pa.bool_(),
            pa.date32(),
            pa.timestamp("us"),
            pa.timestamp("us", "UTC"),
        )
        if not (kind in plain or pa.types.is_signed_integer(kind)):
            raise Unplanned(f"{field.sql} gives values of type {kind}")
        return field, kind


def check_row_wise(node: exp.Expr) -> None:
    if not isinstance(node, _ROW_WISE) or (isinstance(node, exp.In) and not node.expressions):
        raise Unplanned(f"it has {node.sql(DIALECT)[:60]}")


@lru_cache(4_096)
def constant(sql: str) -> Any:
    with session({}) as db:
        return db.sql(f"SELECT {sql}").to_arrow_table()[0][0].as_py()


@lru_cache(1_024)
def type_of(field: Field, reads: pa.Schema) -> pa.DataType:
    return field.over(reads.empty_table()).type
