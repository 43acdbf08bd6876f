"""The language of computed columns and filters: SQL that reads one row and nothing else."""

import re
from collections.abc import Mapping
from math import prod
from typing import NamedTuple

import duckdb
import pyarrow as pa
import sqlglot
from sqlglot import exp

from vastream.core.errors import InputError
from vastream.core.wording import suggestion
from vastream.sql.errors import Unplanned, explained
from vastream.sql.limits import MAX_TERMS, terms
from vastream.sql.parsing import DIALECT, with_typed_literals_bracketed
from vastream.sql.scope import Scope, check_row_wise, constant, type_of
from vastream.sql.where import condition
from vastream.tables.conditions import Condition, every
from vastream.tables.duck import Field

# Also with the computed columns that it names spelled out.
MAX_LENGTH = 4_000
# How many times longer than its longest cell an expression may make a text.
MAX_GROWTH = 20
_CASTS = (
    "text",
    "varchar",
    "int",
    "bigint",
    "double",
    "boolean",
    "date",
    "timestamp",
    "timestampntz",
    "timestamptz",
)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between)
_PLAIN = (*_COMPARISONS, exp.Connector, exp.Is, exp.Like, exp.ILike)
_SPELLINGS = {
    "integer": ("BIGINT", "a whole number"),
    "number": ("DOUBLE", "a number"),
    "boolean": ("BOOLEAN", "true or false"),
    "date": ("DATE", "a day such as '2024-03-05'"),
    "time": ("TIMESTAMPTZ", "a time such as '2024-03-05 14:30'"),
}


class Column(NamedTuple):
    field: Field
    # One of the store's types.
    type: str


class BadExpression(InputError):
    """`text[start:end]` is where it is wrong."""

    def __init__(self, problem: str, text: str, start: int, end: int) -> None:
        super().__init__(problem)
        self.text, self.start, self.end = text, start, end


class Expressions:
    def __init__(self, schema: pa.Schema, columns: Mapping[str, Column]) -> None:
        """`columns` has the computed ones too."""
        self._schema, self._columns, self._scope = schema, columns, Scope("", schema)

    def column(self, text: str) -> Column:
        """A row on which it fails gets an empty cell."""
        field, kind = self._bound(self._checked(text), text)
        name, cast = _stored_as(kind)
        return Column(field._replace(sql=f"TRY({cast.format(field.sql)})"), name)

    def condition(self, text: str) -> Condition:
        """A row on which it fails does not pass."""
        tree = self._checked(text)
        if not pa.types.is_boolean(self._bound(tree, text)[1]):
            raise BadExpression("a filter must be true or false, as in: size > 10", text, 0, len(text))
        plain = self._spelled_out(tree).unnest()
        parts = plain.flatten() if isinstance(plain, exp.And) else [plain]
        try:
            return every(condition(exp.Try(this=it) if _can_fail(it) else it, self._scope) for it in [*parts])
        except duckdb.Error as error:
            raise BadExpression(_plainly(error), text, 0, len(text)) from None

    def _checked(self, text: str) -> exp.Expr:
        tree = _parsed(text)
        for node in tree.walk():
            if problem := self._fault(node):
                raise BadExpression(problem, text, *_span(node, text))
        if _growth(tree) > MAX_GROWTH:
            raise BadExpression(f"a text may grow at most {MAX_GROWTH} times.", text, 0, len(text))
        return tree

    def _bound(self, tree: exp.Expr, text: str) -> tuple[Field, pa.DataType]:
        try:
            return self._typed(tree)
        except duckdb.Error as error:
            # From the leaves up, so that the smallest part that fails is the one marked.
            for node in reversed([*tree.find_all(exp.Func, exp.Binary)]):
                try:
                    self._typed(node)
                except duckdb.Error as inner:
                    raise BadExpression(_plainly(inner), text, *_span(node, text)) from None
            raise BadExpression(_plainly(error), text, *_span(tree, text)) from None

    def _fault(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Column) and (node.table or not self._named(node)):
            hint = suggestion(node.name, self._columns, "column")
            return f"there is no column {node.sql(DIALECT)}. {hint} Text goes in 'single quotes'."
        if isinstance(node, exp.Cast) and not node.to.is_type(*_CASTS):
            return "cast to text, bigint, double, boolean, date or timestamp."
        if isinstance(node, exp.Replace) and not (node.args.get("replacement") or node).is_string:
            return "replace takes its new text in 'single quotes'."
        if isinstance(node, exp.Literal) and isinstance(node.parent, _COMPARISONS):
            return self._misfit(node, node.parent)
        try:
            check_row_wise(node)
        except Unplanned:
            what = f"the function {node.sql(DIALECT).partition('(')[0].lower()}"
            return f"{what if isinstance(node, exp.Func) else 'this'} cannot be used here."
        return ""

    def _misfit(self, literal: exp.Literal, comparison: exp.Expr) -> str:
        """DuckDB would find out only on the rows."""
        other = next((it for it in comparison.iter_expressions() if isinstance(it, exp.Column)), None)
        if not (other and (column := self._named(other))):
            return ""
        if column.type == "text":
            return "" if literal.is_string else f"{other.name} is text, so write '{literal.name}'."
        kind, example = _SPELLINGS[column.type]
        fits = not literal.is_string or constant(f"TRY_CAST({literal.sql(DIALECT)} AS {kind}) IS NOT NULL")
        return "" if fits else f"{other.name} needs {example}."

    def _named(self, node: exp.Column) -> Column | None:
        return next((it for name, it in self._columns.items() if name.lower() == node.name.lower()), None)

    def _spelled_out(self, tree: exp.Expr) -> exp.Expr:
        def stored(node: exp.Expr) -> exp.Expr:
            column = isinstance(node, exp.Column) and self._named(node)
            return sqlglot.parse_one(column.field.sql, DIALECT) if column else node

        return tree.transform(stored)

    def _typed(self, tree: exp.Expr) -> tuple[Field, pa.DataType]:
        plain = self._spelled_out(tree)
        field = self._scope.field(plain)
        if len(field.sql) > MAX_LENGTH or _growth(plain) > MAX_GROWTH or terms(plain) > MAX_TERMS:
            raise InputError("the expression is too large, with the computed columns that it uses.")
        field = field._replace(reads=field.reads or tuple(self._schema.names[:1]))
        return field, type_of(field, pa.schema(map(self._schema.field, field.reads)))


def _parsed(text: str) -> exp.Expr:
    if len(text) > MAX_LENGTH:
        raise InputError(f"the expression is past the limit of {MAX_LENGTH:,} characters.")
    try:
        [tree] = sqlglot.parse(with_typed_literals_bracketed(text, sqlglot.tokenize(text, DIALECT)), DIALECT)
    except sqlglot.ParseError as error:
        found = error.errors[0] if error.errors else {}
        before = sum(len(each) for each in text.splitlines(keepends=True)[: (found.get("line") or 1) - 1])
        end = before + (found.get("col") or len(text))
        start = max(end - len(found.get("highlight") or " "), 0)
        raise BadExpression("something is missing or out of place here.", text, start, end) from None
    except sqlglot.TokenError:
        start = max(text.rfind("'"), text.rfind('"'), 0)
        raise BadExpression("a quote is not closed.", text, start, len(text)) from None
    except (ValueError, RecursionError):
        tree = None
    if tree is None or max(each.depth for each in tree.walk()) > 60:
        raise BadExpression("give one expression, at most 60 deep.", text, 0, len(text))
    return tree


def _span(node: exp.Expr, text: str) -> tuple[int, int]:
    """Only names and literals know their places. A function is marked by its name."""
    while not (known := [each.meta for each in node.walk() if "start" in each.meta]):
        if not node.parent:
            return 0, len(text)
        node = node.parent
    start, end = min(each["start"] for each in known), max(each["end"] for each in known) + 1
    if isinstance(node, exp.Cast) and (cast := re.match(r"(?i)\s*(::|as)\s*(\w+)", text[end:])):
        return end + cast.start(2), end + cast.end(2)
    if isinstance(node, exp.Func) and "start" in node.meta:
        return node.meta["start"], node.meta["end"] + 1
    name = isinstance(node, exp.Func) and re.search(r"(\w+)\s*\(\s*$", text[:start])
    return name.span(1) if name else (start, end)


def _can_fail(test: exp.Expr) -> bool:
    """Plain comparisons stay as they are, for the dictionaries to settle."""
    sides = (side for each in test.find_all(*_COMPARISONS) for side in [*each.iter_expressions()][1:])
    working = (each for each in test.find_all(exp.Func, exp.Binary) if not isinstance(each, _PLAIN))
    return any(each.find(exp.Column) for each in (*sides, *working))


def _growth(tree: exp.Expr) -> float:
    def of(node: exp.Replace) -> float:
        old = node.expression
        return max(1, len(node.args["replacement"].name) / max(len(old.name) if old.is_string else 1, 1))

    joined = sum(1 for each in tree.find_all(exp.Column) if each.find_ancestor(exp.DPipe))
    return max(joined, 1) * prod(map(of, tree.find_all(exp.Replace)))


def _plainly(error: duckdb.Error) -> str:
    said = str(explained(error)).partition("\n")[0]
    hint = " For a length of time in seconds, write epoch(a - b)." * ("INTERVAL" in said)
    return re.sub(r"\.? (You might need|- an explicit).*", ".", said) + hint


def _stored_as(kind: pa.DataType) -> tuple[str, str]:
    """The store's type, and the SQL that gives it. A length of time becomes its seconds."""
    tests = [
        (pa.types.is_boolean, "boolean", "{}"),
        (pa.types.is_integer, "integer", "CAST({} AS BIGINT)"),
        (pa.types.is_floating, "number", "CAST({} AS DOUBLE)"),
        (pa.types.is_decimal, "number", "CAST({} AS DOUBLE)"),
        (pa.types.is_interval, "number", "EPOCH({})"),
        (pa.types.is_date, "date", "{}"),
        (pa.types.is_timestamp, "time", "CAST({} AS TIMESTAMPTZ)"),
    ]
    return next(((name, cast) for fits, name, cast in tests if fits(kind)), ("text", "CAST({} AS TEXT)"))
