"""Builds a query in Python, with no SQL to write. It is planned like any other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from sqlglot import exp

from vastream.core.errors import InputError
from vastream.sql.parsing import DIALECT


def _operator(kind: type[exp.Expr], *, swapped: bool = False) -> Callable[["Value", Any], "Value"]:
    def applied(self: "Value", other: Any) -> "Value":
        left, right = (self, other)[:: -1 if swapped else 1]
        return Value(exp.paren(kind(this=_node(left), expression=_node(right))))

    return applied


@dataclass(frozen=True, eq=False)
class Value:
    """A column, or what is computed from columns. Tests are combined by `&`, `|` and `~`."""

    node: exp.Expr

    __eq__, __ne__ = _operator(exp.EQ), _operator(exp.NEQ)  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = map(_operator, (exp.LT, exp.LTE, exp.GT, exp.GTE))
    __add__, __sub__, __mul__, __truediv__ = map(_operator, (exp.Add, exp.Sub, exp.Mul, exp.Div))
    __radd__, __rsub__, __rmul__, __rtruediv__ = (
        _operator(it, swapped=True) for it in (exp.Add, exp.Sub, exp.Mul, exp.Div)
    )
    __and__, __or__ = _operator(exp.And), _operator(exp.Or)

    def __invert__(self) -> "Value":
        return Value(exp.paren(exp.not_(self.node)))

    def __neg__(self) -> "Value":
        return Value(exp.paren(exp.Neg(this=self.node.copy())))

    def __abs__(self) -> "Value":
        return Value(exp.Abs(this=self.node.copy()))

    def __bool__(self) -> bool:
        raise TypeError("combine tests by &, | and ~, with each in brackets.")

    def between(self, low: Any, high: Any) -> "Value":
        return Value(exp.paren(exp.Between(this=_node(self), low=_node(low), high=_node(high))))

    def apply(self, function: str, *others: Any) -> "Value":
        """Any of SQL's functions, aggregates too, with this as its first argument."""
        return Value(
            exp.Anonymous(this=exp.to_identifier(function), expressions=list(map(_node, (self, *others))))
        )


@dataclass(frozen=True)
class Rows:
    """What `vastream.table` gives.

    >>> rain, stage = Rows.of("rain"), Rows.of("stage")
    >>> near = rain.join(stage, abs(rain["time"] - stage["time"]) <= timedelta(hours=2))
    >>> wet = near.where(rain["mm"] > 10).group_by(stage["station"])
    >>> print(wet.select(stage["station"], peak=stage["level"].apply("max")).text[:61])
    SELECT "stage"."station", MAX("stage"."level") AS "peak" FROM
    """

    tree: exp.Select
    alias: str
    # Files or frames, by the tables' names.
    given: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, source: Any = None, *, alias: str | None = None) -> "Rows":
        table = exp.table_(name, quoted=True, alias=exp.to_identifier(alias or name, quoted=True))
        return cls(exp.select("*").from_(table), alias or name, {} if source is None else {name: source})

    def __getitem__(self, column: str) -> Value:
        return Value(exp.column(column, self.alias, quoted=True))

    @property
    def text(self) -> str:
        return self.tree.sql(DIALECT)

    def count(self) -> Value:
        return Value(exp.Count(this=exp.Star()))

    def recent(self, time: str, age: timedelta) -> "Rows":
        return self._windowed("recent", time, age)

    def windows(self, time: str, size: timedelta, slide: timedelta | None = None) -> "Rows":
        return self._windowed("hop", time, size, slide or size)

    def where(self, test: Value) -> "Rows":
        return replace(self, tree=self._open().where(_test(test)))

    def join(self, other: "Rows", on: Value | str) -> "Rows":
        """On a test, or on the name of a column that both have."""
        how: dict[str, Any] = (
            {"using": [exp.to_identifier(on, quoted=True)]} if isinstance(on, str) else {"on": _test(on)}
        )
        tree = self._open().join(other._as_source(), **how)
        return replace(self, tree=tree, given={**self.given, **other.given})

    def group_by(self, *keys: Value | str) -> "Rows":
        return replace(self, tree=self.tree.group_by(*map(_column, keys)))

    def having(self, test: Value) -> "Rows":
        return replace(self, tree=self.tree.having(_test(test)))

    def select(self, *columns: Value | str, **named: Value | str) -> "Rows":
        shown = [*map(_column, columns), *(_column(it).as_(name, quoted=True) for name, it in named.items())]
        return replace(self, tree=self.tree.select(*shown, append=False))

    def _open(self) -> exp.Select:
        """What follows `select` sees the columns that it made."""
        return self.tree if self.tree.is_star else exp.select("*").from_(self._as_source())

    def _as_source(self) -> exp.Expr:
        return self.tree.subquery(exp.to_identifier(self.alias, quoted=True))

    def _windowed(self, function: str, time: str, *spans: timedelta) -> "Rows":
        table = (tree := self.tree.copy()).args["from_"].this
        names = (exp.column(each, quoted=True) for each in (table.name, time))
        table.set("this", exp.Anonymous(this=function, expressions=[*names, *map(_node, spans)]))
        return replace(self, tree=tree)


def _column(value: Value | str) -> exp.Expr:
    return exp.column(value, quoted=True) if isinstance(value, str) else _node(value)


def _test(test: Value) -> exp.Expr:
    if not isinstance(test, Value):
        raise InputError(f'a test is made of columns, as in rain["mm"] > 3, not {test!r}.')
    return test.node


def _node(value: Any) -> exp.Expr:
    if isinstance(value, timedelta):
        return exp.Interval(
            this=exp.Literal.string(value // timedelta(microseconds=1)), unit=exp.var("MICROSECOND")
        )
    return value.node.copy() if isinstance(value, Value) else exp.convert(value)
