"""What continuous SQL adds to DuckDB's: windows in FROM, and the absolute value of an interval."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from vastream.core.errors import InputError
from vastream.sql.continuous.plan import WINDOW_END, WINDOW_START
from vastream.sql.errors import NoTable
from vastream.sql.parsing import DIALECT, WINDOWS, excerpt
from vastream.sql.scope import constant

_MOST_OVERLAP, _LONGEST = 1_000, timedelta(days=36_600)
_TIME = pa.timestamp("us", "UTC")


class Windowed(NamedTuple):
    table: str
    time: str
    size: timedelta
    slide: timedelta | None

    def schema(self, schemas: Mapping[str, pa.Schema]) -> pa.Schema:
        """A table's own columns of the windows' names give way."""
        edges = (WINDOW_START, WINDOW_END) if self.slide else ()
        own = (each for each in schemas[self.table] if each.name.lower() not in edges)
        return pa.schema([*own, *((each, _TIME) for each in edges)])


def window_calls(tree: exp.Expr) -> list[exp.Table]:
    calls = (each for each in tree.find_all(exp.Table) if isinstance(each.this, exp.Anonymous))
    return [each for each in calls if each.this.name.lower() in WINDOWS]


def in_duckdbs(tree: exp.Expr, schemas: Mapping[str, pa.Schema]) -> tuple[exp.Expr, dict[str, Windowed]]:
    """Each window has become a table. Those are given by their names."""
    tree, names = tree.copy(), dict[Windowed, str]()
    for call in window_calls(tree):
        _check_reads_table(call.this, tree)
        name = names.setdefault(window := _windowed(call.this, schemas), f"^window{len(names)}")
        alias = call.args.get("alias") or exp.TableAlias(this=exp.to_identifier(window.table, quoted=True))
        call.set("this", exp.to_identifier(name, quoted=True))
        call.set("alias", alias)
    for test in list(tree.find_all(exp.LT, exp.LTE, exp.GT, exp.GTE)):
        size, most = (
            (test.left, test.right) if isinstance(test, exp.LT | exp.LTE) else (test.right, test.left)
        )
        if isinstance(size, exp.Abs) and isinstance(most.unnest(), exp.Interval):
            gap, below = exp.paren(size.this), exp.LT if isinstance(test, exp.LT | exp.GT) else exp.LTE
            sides = ((gap, most), (exp.Neg(this=exp.paren(most)), gap))
            test.replace(exp.paren(exp.and_(*(below(this=a.copy(), expression=b.copy()) for a, b in sides))))
    return tree, {name: window for window, name in names.items()}


def span_of(node: exp.Expr) -> timedelta | None:
    """Of a constant interval, unless it has months, whose length varies."""
    sql = node.sql(DIALECT)
    if (
        node.find(exp.Column, exp.Query)
        or constant(f"typeof({sql})") != "INTERVAL"
        or not (span := constant(sql))
    ):
        return None
    return None if span.months else timedelta(span.days, microseconds=span.nanoseconds // 1_000)


def _check_reads_table(call: exp.Anonymous, tree: exp.Expr) -> None:
    own = call.find_ancestor(exp.CTE)
    named = {each.alias.lower() for each in tree.find_all(exp.CTE) if each is not own}
    if call.expressions and (name := call.expressions[0].name).lower() in named:
        raise InputError(
            f'{call.name} takes a table, not "{name}" of a WITH clause. Put the window in there.'
        )


def _windowed(call: exp.Anonymous, schemas: Mapping[str, pa.Schema]) -> Windowed:
    wanted, arguments = WINDOWS[name := call.name.lower()], call.expressions
    if len(arguments) != 2 + len(wanted) or not all(isinstance(each, exp.Column) for each in arguments[:2]):
        raise InputError(
            f"write {name}(TABLE, TIME_COLUMN, {', '.join(wanted)}), with intervals such as INTERVAL 1 HOUR."
        )
    if (table := arguments[0].name.lower()) not in schemas:
        raise NoTable(table)
    times = [each.name for each in schemas[table] if pa.types.is_temporal(each.type)]
    if (time := arguments[1].name.lower()) not in map(str.lower, times):
        known = f"It has {', '.join(times)}." if times else "It has none."
        raise InputError(f'{name} needs a column of times of {table}, not "{arguments[1].name}". {known}')
    spans = []
    for each in arguments[2:]:
        if not (span := span_of(each)) or not timedelta() < span <= _LONGEST:
            raise InputError(
                f"{name} needs a length of time in days or less, up to 100 years, "
                f"such as INTERVAL 6 HOUR, not {excerpt(each)}."
            )
        spans.append(span)
    if not 1 <= spans[0] / spans[-1] <= _MOST_OVERLAP:
        raise InputError(f"hop's size is from 1 to {_MOST_OVERLAP:,} times its slide.")
    return Windowed(table, time, spans[0], None if name == "recent" else spans[-1])
