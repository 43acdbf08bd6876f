"""Splits a query in two: the store folds the rows into groups, and DuckDB finishes the query on those."""

from dataclasses import dataclass

import pyarrow as pa
import sqlglot
from sqlglot import exp

from vastream.sql.errors import Unplanned
from vastream.sql.parsing import DIALECT, clauses
from vastream.sql.scope import Scope, check_row_wise
from vastream.sql.shortcuts import COUNTED, Listing, Top, shortcuts
from vastream.sql.where import condition
from vastream.tables.conditions import Condition
from vastream.tables.duck import Field
from vastream.tables.scanning import Measure

# The groups' table has the number of rows, then the keys and measures by position.
GROUPS, ROWS, KEY, MEASURE = "*groups", "^rows", "^key{}", "^measure{}"
_CLAUSES = {"expressions", "from_", "where", "group", "having", "order", "limit", "offset", "distinct"}
_STRUCTURE = (exp.Alias, exp.Ordered, exp.Order, exp.Having, exp.Limit, exp.Offset)


@dataclass(frozen=True)
class Plan:
    keys: tuple[Field, ...]
    measures: tuple[Measure, ...]
    # Of each measure.
    types: list[pa.DataType]
    finish: str
    # Of a query that only picks and orders the groups.
    top: Top | None
    listing: Listing | None


def only_table(tree: exp.Expr | None) -> exp.Table:
    """The one that a plain SELECT reads."""
    source = tree.args.get("from_") if isinstance(tree, exp.Select) else None
    if tree is None or source is None or [*tree.find_all(exp.Table)] != [source.this]:
        raise Unplanned("it is not a SELECT from one table")
    table: exp.Table = source.this
    renames = table.args.get("alias") and table.args["alias"].columns
    if (
        clauses(table) - {"this", "alias"}
        or renames
        or clauses(tree) & {"with_", "joins", "sample", "laterals"}
    ):
        raise Unplanned("it is not a SELECT from one table")
    return table


def selected(tree: exp.Expr, scope: Scope) -> Condition:
    return condition(where.this, scope) if (where := tree.args.get("where")) else True


def plan(tree: exp.Expr, scope: Scope) -> Plan:
    if extra := clauses(tree) - _CLAUSES:
        raise Unplanned(f"it has {min(extra).upper()}")
    return _Planner(tree, scope).plan()


class _Planner:
    def __init__(self, tree: exp.Expr, scope: Scope) -> None:
        self._tree, self._scope = tree, scope
        self._aliases = {each.alias.lower(): each.this for each in tree.expressions if each.alias}
        if len(self._aliases) < sum(bool(each.alias) for each in tree.expressions):
            raise Unplanned("two of its columns have one name")
        self._grouped = list(dict.fromkeys(scope.stored(each)[0] for each in self._group_by()))
        # GROUP BY ALL over constants alone has no keys.
        if not (self._grouped or tree.find(exp.AggFunc)):
            raise Unplanned("it does not group")
        # What an aggregate needs the distinct values of becomes a further key.
        self._keys = list(self._grouped)
        self._measures: dict[Measure, pa.DataType] = {}

    def plan(self) -> Plan:
        tree = self._tree
        finish = exp.select(*(self._finished(each.unalias()) for each in tree.expressions), copy=False)
        finish.set("from_", exp.From(this=exp.table_(GROUPS, quoted=True)))
        if self._grouped:
            finish.set(
                "group", exp.Group(expressions=[_named(KEY.format(at)) for at in range(len(self._grouped))])
            )
        for clause in ("having", "order", "limit", "offset"):
            if tree.args.get(clause):
                finish.set(clause, self._finished(tree.args[clause]))
        if distinct := tree.args.get("distinct"):
            if distinct.args.get("on"):
                raise Unplanned("it has DISTINCT ON")
            finish.set("distinct", exp.Distinct())
        measures, types = tuple(self._measures), list(self._measures.values())
        # With further keys, several rows of the groups' table make one of the answer.
        top, listing = shortcuts(finish) if self._keys == self._grouped else (None, None)
        return Plan(tuple(self._keys), measures, types, finish.sql(DIALECT), top, listing)

    def _group_by(self) -> list[exp.Expr]:
        group, shown = self._tree.args.get("group"), [each.unalias() for each in self._tree.expressions]
        if not group:
            return shown if self._tree.args.get("distinct") and not self._tree.find(exp.AggFunc) else []
        if clauses(group) == {"all"}:
            return [each for each in shown if each.find(exp.Column) and not each.find(exp.AggFunc)]
        if clauses(group) != {"expressions"}:
            raise Unplanned("it has grouping sets")
        return [
            shown[int(each.name) - 1] if each.is_int else self._aliased(each) or each
            for each in group.expressions
        ]

    def _aliased(self, node: exp.Expr) -> exp.Expr | None:
        """What a name stands for. A column goes before an alias, except for a name by itself in ORDER BY."""
        if not isinstance(node, exp.Column) or node.table:
            return None
        found = self._aliases.get(node.name.lower())
        if found and (column := self._scope.column(node)) and not isinstance(node.parent, exp.Ordered):
            if self._scope.column(found) != column and node.find_ancestor(exp.Having, exp.Order):
                raise Unplanned(f"{column} is both a column and an alias")
            return None
        return found

    def _finished(self, node: exp.Expr) -> exp.Expr:
        """The same, over the groups' table."""
        if aliased := self._aliased(node):
            if not aliased.find(exp.Column, exp.AggFunc):
                raise Unplanned(f"{node.name} is a constant")
            return exp.paren(self._finished(aliased), copy=False)
        if isinstance(node, exp.AggFunc):
            return _parsed(self._aggregate(node))
        if not isinstance(node, _STRUCTURE):
            check_row_wise(node)
            if node.find(exp.Column) and (key := self._key(node)):
                return key
        if isinstance(node, exp.Column):
            raise Unplanned(f"{node.sql(DIALECT)} is not grouped by")
        finished = type(node)()
        for name, arg in node.args.items():
            parts = [
                self._finished(each) if isinstance(each, exp.Expr) else each
                for each in (arg if isinstance(arg, list) else [arg])
            ]
            finished.set(name, parts if isinstance(arg, list) else parts[0])
        return finished

    def _key(self, node: exp.Expr) -> exp.Expr | None:
        try:
            return _named(KEY.format(self._grouped.index(self._scope.field(node))))
        except (Unplanned, ValueError):
            return None

    def _aggregate(self, node: exp.AggFunc) -> str:
        name, of = node.key, node.this
        if name not in ("count", "sum", "avg", "min", "max") or node.expressions:
            raise Unplanned(f"it has {node.sql(DIALECT)[:60]}")
        if name == "count" and (
            of is None or isinstance(of, exp.Literal) or (isinstance(of, exp.Star) and not clauses(of))
        ):
            return COUNTED.format(f'"{ROWS}"')
        if is_distinct := isinstance(of, exp.Distinct) and len(of.expressions) == 1:
            of = of.expressions[0]
        field, kind = self._scope.stored(of)
        if len(field.reads) > 1 and not is_distinct:
            # Its values are mostly distinct, so storing them takes longer than many a scan.
            raise Unplanned(f"{field.sql[:60]} is of several columns")
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        if is_distinct or (name in ("min", "max") and not (is_number or pa.types.is_temporal(kind))):
            self._keys += [field] if field not in self._keys else []
            return f'{name}(DISTINCT "{KEY.format(self._keys.index(field))}")'
        if name in ("sum", "avg") and not is_number:
            raise Unplanned(f"it adds up values of type {kind}")
        count = self._measure(Measure("count", field), pa.int64())
        if name == "count":
            return COUNTED.format(count)
        if name in ("min", "max"):
            return f"{name}({self._measure(Measure(name, field), kind)})"  # type: ignore[arg-type]
        total = self._measure(Measure("sum", field), kind if pa.types.is_floating(kind) else pa.int64())
        return f"sum({total})" if name == "sum" else f"(sum({total}) / sum({count}))"

    def _measure(self, measure: Measure, kind: pa.DataType) -> str:
        self._measures.setdefault(measure, kind)
        return f'"{MEASURE.format(list(self._measures).index(measure))}"'


def _named(column: str) -> exp.Expr:
    return exp.column(column, quoted=True)


def _parsed(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, DIALECT)
