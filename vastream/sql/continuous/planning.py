"""Turns a query into a graph of operators, or names the clause that cannot be kept up to date."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import duckdb
import polars as pl
import pyarrow as pa
from sqlglot import exp

from vastream.core.errors import InputError
from vastream.sql.calls import group_keys, has_call, is_call
from vastream.sql.continuous.dialect import Windowed, in_duckdbs, window_calls
from vastream.sql.continuous.linking import Linker
from vastream.sql.continuous.measuring import Measures, unsupported
from vastream.sql.continuous.plan import (
    WINDOW_END,
    WINDOW_START,
    Group,
    Kept,
    Node,
    Project,
    Source,
    Summed,
    Window,
)
from vastream.sql.continuous.relations import (
    Edge,
    Held,
    Holding,
    Relation,
    column,
    computed,
    is_of_one_row,
    test,
    types_of,
)
from vastream.sql.errors import Unplanned, explained
from vastream.sql.flattening import conjuncts, flattened, reads_clock, sources
from vastream.sql.frames import unique_names
from vastream.sql.limits import TOO_LONG_A_CHAIN
from vastream.sql.parsing import DIALECT, clauses, column_names, excerpt, named_columns, named_tables, parse
from vastream.sql.preparing import question
from vastream.tables.duck import session

STEP, CHANGE = "_step", "_diff"
_CLAUSES = {"expressions", "from_", "joins", "where", "group", "having", "distinct"}


@dataclass(frozen=True)
class Plan:
    # Its columns are named by their positions.
    answer: Node
    names: list[str]
    # The columns in use of each table.
    schemas: dict[str, pl.Schema]

    def named(self, changes: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({name: changes[f"output{at}"] for at, name in enumerate(self.names)})


def tables_named(query: str, known: Collection[str]) -> list[str]:
    tree = parse(query)
    arguments = (each.this.expressions[:1] for each in (window_calls(tree) if tree else ()))
    windowed = {it.name.lower() for each in arguments for it in each}
    return sorted({*named_tables(tree, known), *(each for each in windowed if each in known)})


def plan(
    query: str, schemas: Mapping[str, pa.Schema], revised: Collection[str] = (), *, as_views: bool = True
) -> Plan:
    """Rows of the `revised` tables may be taken back."""
    try:
        tree, windows = in_duckdbs(parsed, schemas) if (parsed := parse(query)) else (None, {})
        text = tree.sql(DIALECT) if tree and tree != parsed else query
        known = {**schemas, **{name: each.schema(schemas) for name, each in windows.items()}}
        tree = question(text)
        names = unique_names([STEP, CHANGE, *column_names(text, known)])[2:]
        _check_clock(tree)
        if isinstance(tree, exp.SetOperation):
            _check_clauses(tree)
        planner = _Planner(flattened(tree, known), known, windows, revised, as_views)
        answer = planner.select(planner.tree).node
        _check_read_alike(answer)
    except (Unplanned, RecursionError) as error:
        why = error if isinstance(error, Unplanned) else TOO_LONG_A_CHAIN
        raise InputError(f"the query cannot run continuously: {why}.") from None
    except duckdb.Error as error:
        raise explained(error) from None
    used = {each.table: each.columns for each in answer.with_inputs() if isinstance(each, Source)}
    return Plan(
        answer, names, {it: pl.DataFrame(schemas[it].empty_table().select(used[it])).schema for it in used}
    )


def _check_clock(tree: exp.Expr | None) -> None:
    if node := next(filter(reads_clock, tree.walk() if tree else ()), None):
        raise Unplanned(
            f"{excerpt(node)} moves by itself. For the newest rows, read recent(TABLE, TIME_COLUMN, AGE)"
        )


def _check_read_alike(answer: Node) -> None:
    """A closed window would miss the later rows of its own table."""
    reads = [(it, each) for each in answer.with_inputs() for it in each.inputs if isinstance(it, Source)]
    closing = [(it.table, isinstance(reader, Window) and bool(reader.slide)) for it, reader in reads]
    if both := {it for it, closes in closing if closes} & {it for it, closes in closing if not closes}:
        raise Unplanned(f"it reads {min(both)} both in windows that close and outside them")


@dataclass(frozen=True)
class _Planner:
    tree: exp.Select
    schemas: Mapping[str, pa.Schema]
    windows: Mapping[str, Windowed]
    revised: Collection[str]
    as_views: bool

    def select(self, select: exp.Expr) -> Relation:
        _check_clauses(select)
        relations = {each.alias_or_name: self._relation(each) for each in sources(select)}
        conditions = [
            *(each.args.get("on") for each in select.args.get("joins") or ()),
            select.args.get("where"),
        ]
        tests = [
            it for each in conditions for it in conjuncts(each.this if isinstance(each, exp.Where) else each)
        ]
        linker, shown = Linker(relations, tests), [each.unalias() for each in select.expressions]
        having = [clause.this] if (clause := select.args.get("having")) else []
        for node in (
            it for each in shown + having for it in each.find_all(exp.Anonymous) if not has_call(it)
        ):
            if not is_of_one_row(node, linker.columns):
                raise unsupported(node)
        closes = any(each.closes for each in relations.values())
        if (keys := group_keys(select)) or having or any(map(has_call, shown)):
            found = self._grouped(linker, keys, shown, having, closes)
        else:
            for each in shown:
                linker.need(each)
            found = _shown(linker.node(), linker.held, shown, [])
        node, columns = found
        if select.args.get("distinct"):
            _check_closing(closes, columns, "SELECT DISTINCT")
            groups = Group((node,), tuple(each.name for each in columns))
            held = {column("", each.name): each for each in columns}
            node, columns = _shown(groups, held, list(held), [])
        return Relation(
            node,
            dict(zip([each.alias_or_name for each in select.expressions], columns, strict=False)),
            closes,
        )

    def _grouped(
        self,
        linker: Linker,
        keys: list[exp.Expr],
        shown: list[exp.Expr],
        having: list[exp.Expr],
        closes: bool,
    ) -> tuple[Node, list[Held]]:
        measures = Measures(linker.columns, as_views=self.as_views)

        def finished(part: exp.Expr) -> exp.Expr:
            if part in keys:
                # A copy, since `transform` goes on into a part that it gets back.
                return part.copy()
            if isinstance(part, exp.Column):
                raise Unplanned(f"{excerpt(part)} is not grouped by")
            return measures.value(part) if is_call(part) else part

        shown, having = ([it.transform(finished) for it in each] for each in (shown, having))
        late = {term: name for term, name in measures.terms.items() if not measures.is_early(term)}
        for term in (each for each in measures.terms if each not in late):
            linker.add_up(measures.terms[term], term)
        products = {it: _product(it.factors) for it in late}
        wanted = list(dict.fromkeys([*keys, *(argument for _, argument in measures.kept)]))
        made = {each: f"group{at}" for at, each in enumerate(dict.fromkeys([*wanted, *products.values()]))}
        for each in made:
            linker.need(each)
        node, held = linker.node(), linker.held
        rows = Project(
            (node,),
            tuple(computed(name, each, held) for each, name in made.items()),
            sums=tuple(Summed(name, made[products[it]], it.how) for it, name in late.items()),
            dropped=tuple(name for each, name in made.items() if each not in wanted),
        )
        kept = (Kept(name, kind, made[argument]) for (kind, argument), name in measures.kept.items())  # type: ignore[arg-type]
        own = {
            it: _held(made[it], it, kind, held) for it, kind in zip(keys, types_of(keys, held), strict=True)
        }
        _check_closing(closes, list(own.values()), "GROUP BY")
        counted, spreads = tuple(measures.counted.items()), tuple(measures.spreads.items())
        groups = Group((rows,), tuple(made[it] for it in keys), tuple(kept), counted, spreads)
        return _shown(groups, own | measures.totals, shown, having)

    def _relation(self, source: exp.Expr) -> Relation:
        if isinstance(source, exp.Subquery):
            return self.select(source.unnest())
        if (
            not isinstance(source, exp.Table)
            or source.name not in self.schemas
            or clauses(source) - {"this", "alias"}
        ):
            raise Unplanned(f"it reads from {excerpt(source)}")
        window = self.windows.get(source.name)
        table = window.table if window else source.name
        names = self._columns_of(table)
        with session({"rows": self.schemas[table].empty_table().select(names)}) as db:
            kinds = zip(map(str.lower, names), db.sql("FROM rows").types, strict=True)
        node, columns = (
            Source((), table, names, table in self.revised),
            {it: Held(it, str(kind)) for it, kind in kinds},
        )
        if not window:
            return Relation(node, columns)
        for end in (WINDOW_START, WINDOW_END) if window.slide else ():
            columns[end] = Held(
                end, "TIMESTAMP WITH TIME ZONE", Edge(end, window.size, window.slide or window.size)
            )
        return Relation(Window((node,), *window[1:]), columns, bool(window.slide))

    def _columns_of(self, table: str) -> tuple[str, ...]:
        names = self.schemas[table].names
        named = named_columns(self.tree, table, names)
        times = {each.time for each in self.windows.values() if each.table == table}
        return tuple(each for each in names if each in named or each.lower() in times)


def _check_clauses(select: exp.Expr) -> None:
    if not isinstance(select, exp.Select):
        raise Unplanned(f"it has {select.key.upper()}")
    if extra := clauses(select) - _CLAUSES:
        raise Unplanned(f"it has {'ORDER BY' if 'order' in extra else min(extra).upper()}")
    if not sources(select):
        raise Unplanned("it has a SELECT without FROM")
    if (distinct := select.args.get("distinct")) and distinct.args.get("on"):
        raise Unplanned("it has DISTINCT ON")
    for join in select.args.get("joins") or ():
        if join.side or join.method or join.kind not in ("", "INNER", "CROSS"):
            raise Unplanned(f"it has {' '.join(filter(None, (join.method, join.side, join.kind)))} JOIN")
    inside = {id(it) for each in sources(select) for it in each.walk()}
    for node in (each for each in select.walk() if id(each) not in inside and each is not select):
        if isinstance(node, exp.Query):
            raise Unplanned(f"it has the subquery {excerpt(node)}. Join to it in FROM instead")
        if isinstance(
            node, exp.Window | exp.Explode | exp.Unnest | exp.Columns | exp.TableColumn | exp.Collate
        ):
            raise Unplanned(f"it has {excerpt(node)}")
        if isinstance(node, exp.Column) and node.table not in {
            each.alias_or_name for each in sources(select)
        }:
            raise Unplanned(f"{excerpt(node)} is no column of its own FROM")


def _check_closing(closes: bool, columns: Sequence[Held], clause: str) -> None:
    if closes and not any(each.edge for each in columns):
        raise Unplanned(f"{clause} over windows needs {WINDOW_START} or {WINDOW_END}, as a plain column")


def _shown(
    node: Node, held: Holding, shown: list[exp.Expr], tests: list[exp.Expr]
) -> tuple[Node, list[Held]]:
    made = tuple(computed(f"output{at}", each, held) for at, each in enumerate(shown))
    columns = [
        _held(it.name, each, kind, held)
        for it, each, kind in zip(made, shown, types_of(shown, held), strict=True)
    ]
    return Project((node,), made, test(tests, held)), columns


def _held(name: str, node: exp.Expr, kind: str, held: Holding) -> Held:
    return Held(name, kind, held[node].edge if node in held else None)


def _product(factors: Sequence[exp.Expr]) -> exp.Expr:
    first, *others = factors
    return exp.Mul(this=exp.paren(first), expression=exp.paren(_product(others))) if others else first
