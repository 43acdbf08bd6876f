"""The FROM and WHERE of one SELECT, sorted into what is known at once and what waits for a subquery."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from vastream.sql.errors import Unplanned
from vastream.sql.flattening import conjuncts, outside_columns, sources
from vastream.sql.online.small import Small
from vastream.sql.parsing import DIALECT, excerpt


@dataclass
class Reading:
    # What the SELECT calls the large table. Empty if it does not read it.
    alias: str
    joined: list[exp.Expr] = field(default_factory=list)
    certain: list[exp.Expr] = field(default_factory=list)
    uncertain: list[exp.Expr] = field(default_factory=list)
    # Of a correlated subquery: its own expressions, each with the outer one that it must equal.
    correlated: list[tuple[exp.Expr, exp.Expr]] = field(default_factory=list)
    # The small tables that WHERE has thinned, by their aliases.
    thinned: dict[str, str] = field(default_factory=dict)

    def sql(self, further: Sequence[exp.Expr] = ()) -> str:
        select = exp.Select(from_=self.joined[0], joins=self.joined[1:]).copy()
        where = f" WHERE {exp.and_(*tests).sql(DIALECT)}" if (tests := [*self.certain, *further]) else ""
        return select.sql(DIALECT).removeprefix("SELECT ") + where


def reads(node: exp.Expr, table: str) -> bool:
    return any(each.name == table for each in node.find_all(exp.Table))


def reading(select: exp.Select, large: str, small: Small) -> Reading:
    found, own = Reading(_alias(select, large)), {each.alias_or_name for each in sources(select)}
    filters: dict[str, list[exp.Expr]] = {each: [] for each in _filterable(select) if each != found.alias}
    for test in conjuncts(where.this if (where := select.args.get("where")) else None):
        tables = {each.table for each in outside_columns(test)}
        if tables - own:
            found.correlated.append(_sides(test, own, large))
        elif reads(test, large):
            found.uncertain.append(test)
        elif len(tables) == 1 and tables <= filters.keys():
            filters[tables.pop()].append(test)
        else:
            found.certain.append(small.within(test))
    for source in sources(select):
        clause, name = (source.parent or source).copy(), source.alias_or_name
        if name != found.alias:
            clause.set("this", piece := small.source(source, filters.get(name, ())))
            found.thinned |= {name: piece.name} if filters.get(name) else {}
        if on := clause.args.get("on"):
            clause.set("on", small.within(on))
        found.joined.append(clause)
    return found


def _alias(select: exp.Select, large: str) -> str:
    if not sources(select):
        raise Unplanned("it has a SELECT without FROM")
    reading = [each for each in sources(select) if reads(each, large)]
    for source in sources(select):
        if source in reading and not (isinstance(source, exp.Table) and source.name == large):
            raise Unplanned(f"it reads from {excerpt(source.unalias())}, which needs all of {large} first")
        if any(outside_columns(source)) or source.args.get("pivots") or source.args.get("joins"):
            raise Unplanned(f"it reads from {excerpt(source)}")
    if len(reading) > 1:
        raise Unplanned(f"it joins {large} to itself")
    for join in select.args.get("joins") or ():
        # Whether a row has a partner in the large table is known only at the end.
        waits = join.side in ("RIGHT", "FULL") or (join.this in reading and not _is_inner(join))
        if waits or join.method or ((on := join.args.get("on")) and reads(on, large)):
            raise Unplanned(f"{excerpt(join)} needs all of {large} first")
    return reading[0].alias_or_name if reading else ""


def _is_inner(join: exp.Expr | None) -> bool:
    return not isinstance(join, exp.Join) or (not join.side and join.kind in ("", "INNER", "CROSS"))


def _filterable(select: exp.Select) -> list[str]:
    return [each.alias_or_name for each in sources(select) if _is_inner(each.parent)]


def _sides(test: exp.Expr, own: set[str], large: str) -> tuple[exp.Expr, exp.Expr]:
    if isinstance(equal := test.unnest(), exp.EQ) and not reads(test, large):
        for inner, outer in ((equal.left, equal.right), (equal.right, equal.left)):
            inside, outside = ({it.table for it in outside_columns(side)} for side in (inner, outer))
            if inside <= own and not outside & own:
                return inner, outer
    raise Unplanned(f"{excerpt(test)} ties a subquery to the outer row by more than an equality")
