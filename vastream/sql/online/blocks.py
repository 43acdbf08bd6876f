"""Plans one SELECT as a block, and its subqueries over the large table as further ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import duckdb
from sqlglot import exp

from vastream.sql.calls import call, group_keys, has_call, is_call
from vastream.sql.errors import Unplanned
from vastream.sql.flattening import outside_columns
from vastream.sql.kinds import check_plain, is_number
from vastream.sql.online import verdicts
from vastream.sql.online.aggregates import Aggregate, Bound, aggregate_of
from vastream.sql.online.checking import cannot_estimate, check_argument, check_lookup
from vastream.sql.online.measures import BUCKET
from vastream.sql.online.plan import Block, Lookup, Method, Output, Test
from vastream.sql.online.reading import reading, reads
from vastream.sql.online.small import Small
from vastream.sql.parsing import DIALECT, clauses, excerpt
from vastream.tables.draws import LOT
from vastream.tables.duck import quoted

_CLAUSES = {"expressions", "from_", "joins", "where", "group", "having"}
_ENDING = ("order", "limit", "offset")


@dataclass
class Context:
    # It has the tables without their rows.
    db: duckdb.DuckDBPyConnection
    large: str
    small: Small
    numbers: Iterator[int]
    # For each block that reads the large table: its alias there, and the certain parts of WHERE.
    filters: list[tuple[str, list[exp.Expr]]] = field(default_factory=list)


class _Named(dict[exp.Expr, str]):
    """Expressions over a block's rows, as columns with a number after their role."""

    def __init__(self, role: str) -> None:
        self._role = role

    def __missing__(self, node: exp.Expr) -> str:
        return self.setdefault(node.copy(), f"{self._role}{len(self)}")


class BlockPlanner:
    def __init__(self, select: exp.Expr, context: Context, *, is_inner: bool = False) -> None:
        if not isinstance(select, exp.Select):
            raise cannot_estimate(select)
        allowed = _CLAUSES | set(() if is_inner else _ENDING)
        if extra := clauses(select) - allowed:
            clause = "ORDER BY" if min(extra) == "order" else min(extra).upper()
            raise Unplanned(f"{'a subquery' if is_inner else 'it'} has {clause}")
        self._select, self._context = select, context
        self._reading = reading(select, context.large, context.small)
        self._keys, self._operands, self._arguments = _Named("key"), _Named("operand"), _Named("argument")
        self._aggregates: dict[Aggregate, exp.Expr] = {}
        self._tested: dict[exp.Expr, Lookup] = {}
        self._after: dict[exp.Expr, Lookup] = {}
        self._further: list[exp.Expr] = []
        for each in group_keys(select):
            self._keys[each]

    def query(self) -> Block:
        shown = [self._grouped(each.unalias()) for each in self._select.expressions]
        if not (self._keys or self._aggregates):
            raise Unplanned("it has no aggregate")
        ending = [f"WHERE {having.sql(DIALECT)}"] if (having := self._having()) else []
        if self._keys and not self._select.args.get("order"):
            ending.append(f"ORDER BY {', '.join(self._keys.values())}")
        written = (self._select.args.get(each) for each in _ENDING)
        ending += [self._grouped(each).sql(DIALECT) for each in written if each]
        return self._block(shown, ending=" ".join(ending))

    def _value(self) -> Block:
        if self._keys or not has_call(self._select.expressions[0]):
            raise Unplanned(f"the subquery {excerpt(self._select)} is not one aggregate")
        value, having = self._grouped(self._select.expressions[0].unalias()), self._having()
        for own, _ in self._reading.correlated:
            if own.unnest() in self._keys:
                raise cannot_estimate(self._select)
            self._keys[own.unnest()]
        return self._block([exp.case().when(having, value) if having else value], role="value")

    def _members(self) -> Block:
        shown = [each.unalias().unnest() for each in self._select.expressions]
        if self._reading.correlated or shown != list(self._keys) or not (having := self._having()):
            raise Unplanned(f"the rows of {excerpt(self._select)} are not groups that HAVING picks")
        if self._reading.uncertain:
            having = exp.and_(having, self._grouped(exp.Count(this=exp.Star())) > 0)
        return self._block([exp.Coalesce(this=having, expressions=[exp.false()])], role="members")

    def _having(self) -> exp.Expr | None:
        return self._grouped(having.this) if (having := self._select.args.get("having")) else None

    def _grouped(self, node: exp.Expr) -> exp.Expr:
        """The same, over the block's keys and aggregates and the values of subqueries."""
        aliases = [each.alias for each in self._select.expressions]

        def replaced(part: exp.Expr) -> exp.Expr:
            if part in self._keys:
                return exp.column(self._keys[part])
            if isinstance(part, exp.Window):
                raise cannot_estimate(part)
            if is_call(part):
                return exp.column(self._aggregate(part))
            if self._is_subquery(part):
                return self._looked_up(part, self._after)
            if isinstance(part, exp.Query) and not any(outside_columns(part)):
                return self._context.small.within(part)
            if isinstance(part, exp.Column) and not part.table and aliases.count(part.name) == 1:
                return exp.column(f"output{aliases.index(part.name)}")
            if isinstance(part, exp.Column | exp.Star | exp.Query):
                culprit = part if isinstance(part, exp.Query) else part.find_ancestor(exp.Anonymous)
                own = (it for it in self._select.walk() if it.parent_select is self._select)
                if not (culprit or self._keys or any(map(is_call, own))):
                    raise Unplanned("it lists rows rather than adding them up")
                raise cannot_estimate(culprit or part)
            return part

        return node.transform(replaced)

    def _aggregate(self, node: exp.Expr) -> str:
        if not (found := call(node)):
            raise cannot_estimate(node)
        made = aggregate_of(found, tuple(self._arguments[each.unnest()] for each in found.arguments))
        self._aggregates.setdefault(made, node)
        return f"aggregate{list(self._aggregates).index(made)}"

    def _is_subquery(self, node: exp.Expr) -> bool:
        query = node.args.get("query") if isinstance(node, exp.In) else node
        return isinstance(query, exp.Query) and reads(query, self._context.large)

    def _looked_up(self, node: exp.Expr, lookups: dict[exp.Expr, Lookup]) -> exp.Expr:
        if isinstance(node.parent, exp.Exists | exp.Any | exp.All | exp.Array):
            raise cannot_estimate(node.parent)
        if node not in lookups:
            is_in = isinstance(node, exp.In)
            inner = BlockPlanner(
                (node.args["query"] if is_in else node).unnest(), self._context, is_inner=True
            )
            probes = [node.this] if is_in else [outer for _, outer in inner._reading.correlated]
            if any(map(has_call, probes)):
                raise cannot_estimate(node)
            if not is_in:
                inner._further = list(self._narrowing(inner._reading.correlated))
            named = self._operands if lookups is self._tested else self._keys
            lookup = Lookup(
                inner._members() if is_in else inner._value(), tuple(named[it.unnest()] for it in probes)
            )
            lookups[node.copy()] = lookup
        return exp.column(lookups[node].inner.name)

    def _narrowing(self, correlated: list[tuple[exp.Expr, exp.Expr]]) -> Iterator[exp.Expr]:
        """A subquery needs only the groups that what is left of a small table can ask for."""
        for own, outer in correlated:
            if isinstance(outer, exp.Column) and (piece := self._reading.thinned.get(outer.table)):
                asked = exp.select(exp.Column(this=outer.this.copy())).from_(exp.table_(piece, quoted=True))
                yield exp.In(this=exp.paren(own), query=asked.subquery())

    def _test(self) -> Test | None:
        def replaced(part: exp.Expr) -> exp.Expr:
            if self._is_subquery(part):
                return self._looked_up(part, self._tested)
            if not reads(part, self._context.large) and part.find(exp.Column, exp.Query):
                return exp.column(self._operands[part.unnest() if isinstance(part, exp.Paren) else part])
            return part

        if not self._reading.uncertain:
            return None
        test = exp.and_(*self._reading.uncertain).transform(replaced)
        written = {name: node for node, name in self._operands.items()}
        return verdicts.test(test, written | {it.inner.name: node for node, it in self._tested.items()})

    def _block(self, outputs: list[exp.Expr], **rest: Any) -> Block:
        test, alias = self._test(), self._reading.alias
        rows, types = self._rows()
        for at, (aggregate, node) in enumerate(self._aggregates.items()):
            for each in aggregate.arguments:
                check_argument(aggregate, node, types[each], in_subquery="role" in rest)
            types[f"aggregate{at}"] = aggregate.type(
                types[aggregate.arguments[0]] if aggregate.arguments else ""
            )
        for node, lookup in (*self._tested.items(), *self._after.items()):
            check_lookup(lookup, node, types)
            types[lookup.inner.name] = lookup.inner.types["output0"]
        nulls = ", ".join(f"CAST(NULL AS {kind}) AS {name}" for name, kind in types.items())
        texts = [each.sql(DIALECT) for each in outputs]
        kinds = self._context.db.sql(f"SELECT {', '.join(texts)} FROM (SELECT {nulls})").types
        types |= {f"output{at}": str(kind) for at, kind in enumerate(kinds)}
        is_plain = bool(alias) and len(self._reading.joined) == 1 and not test and "role" not in rest
        found = tuple(self._output(it, str(kind), is_plain) for it, kind in zip(outputs, kinds, strict=True))
        closed = {each.aggregates[0] for each in found if each.method == "closed form"}
        if alias:
            self._context.filters.append((alias, self._reading.certain))
        return Block(
            number=next(self._context.numbers),
            rows=rows,
            is_sampled=bool(alias),
            is_whole_table=is_plain and not self._reading.certain and not self._keys,
            keys=tuple(self._keys.values()),
            operands=tuple(self._operands.values()),
            aggregates=tuple(self._aggregates),
            measures=tuple(
                dict.fromkeys(it for each in self._aggregates for it in each.measures(each in closed))
            ),
            types=types,
            test=test,
            tested=tuple(self._tested.values()),
            after=tuple(self._after.values()),
            outputs=found,
            **rest,
        )

    def _rows(self) -> tuple[str, dict[str, str]]:
        """Their query, and the types of its columns."""
        columns = [*self._keys.items(), *self._operands.items(), *self._arguments.items()]
        for node, _ in columns:
            if reads(node, self._context.large):
                raise Unplanned(f"{excerpt(node)} changes for every row while its subquery is an estimate")
        lot = f"{quoted(self._reading.alias)}.{quoted(LOT)}" if self._reading.alias else "CAST(0 AS UTINYINT)"
        shown = [f"{self._context.small.within(node).sql(DIALECT)} AS {name}" for node, name in columns]
        rows = f"SELECT {', '.join([*shown, f'{lot} AS {BUCKET}'])} {self._reading.sql(self._further)}"
        kinds = list(map(str, self._context.db.sql(rows).types))
        for (node, _), kind in zip(columns, kinds, strict=False):
            check_plain(node, kind)
        return rows, dict(zip([*(name for _, name in columns), BUCKET], kinds, strict=True))

    def _output(self, node: exp.Expr, kind: str, is_plain: bool) -> Output:
        names = {each.name for each in node.find_all(exp.Column)}
        aggregates = tuple(it for at, it in enumerate(self._aggregates) if f"aggregate{at}" in names)
        lookups = tuple(each for each in self._after.values() if each.inner.name in names)
        alone = aggregates[0] if aggregates and isinstance(node.unnest(), exp.Column) else None
        method: Method | None = "bootstrap"
        if not (aggregates or lookups):
            method = None
        elif isinstance(alone, Bound) and not self._tested:
            method = "bound"
        elif not is_number(kind) or any(isinstance(each, Bound) for each in aggregates):
            method = "none"
        elif alone and is_plain and alone.for_closed_form is not None:
            method = "closed form"
        return Output(node.sql(DIALECT), method, aggregates, lookups)
