"""The inputs of one SELECT while it is planned, and its expressions over their columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import duckdb
from sqlglot import exp

from vastream.sql.continuous.plan import Computed, Node
from vastream.sql.parsing import DIALECT
from vastream.tables.duck import quoted, session

# Frames hold these as they are. Other types are held as the nearest, and cast back.
_AS_THEY_ARE = ("BIGINT", "INTEGER", "DOUBLE", "VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP WITH TIME ZONE")


class Edge(NamedTuple):
    """A column that names a window which closes."""

    end: str
    size: timedelta
    slide: timedelta


class Held(NamedTuple):
    """A column of some rows, with DuckDB's type."""

    name: str
    type: str
    edge: Edge | None = None

    @property
    def sql(self) -> str:
        return quoted(self.name) if self.type in _AS_THEY_ARE else f"CAST({quoted(self.name)} AS {self.type})"


@dataclass(frozen=True)
class Relation:
    node: Node
    # By the names that a query knows them by.
    columns: Mapping[str, Held]
    # Whether its rows lie in windows that close.
    closes: bool = False


# What some rows hold, by the expression that each column stands for.
Holding = Mapping[exp.Expr, Held]


def column(table: str, name: str) -> exp.Expr:
    return exp.column(name, table or None, quoted=True)


def holding(alias: str, relation: Relation) -> dict[exp.Expr, Held]:
    return {column(alias, name): each for name, each in relation.columns.items()}


def tables_of(node: exp.Expr) -> frozenset[str]:
    return frozenset(each.table for each in node.find_all(exp.Column))


def computed(name: str, node: exp.Expr, held: Holding) -> Computed:
    if (node := node.unnest()) in held:
        return Computed(name, None, (held[node].name,))
    reads = dict[str, None]()

    def replaced(part: exp.Expr) -> exp.Expr:
        if part not in held:
            return part
        reads[held[part].name] = None
        return exp.Var(this=held[part].sql)

    return Computed(name, node.transform(replaced).sql(DIALECT, comments=False), tuple(reads))


def test(nodes: Sequence[exp.Expr], held: Holding) -> Computed | None:
    if not nodes:
        return None
    found = computed("", exp.and_(*nodes), held)
    return found._replace(sql=found.sql or quoted(found.reads[0]))


def types_of(nodes: Iterable[exp.Expr], held: Holding) -> list[str]:
    """Aggregates too."""
    made = [computed("", each, held) for each in nodes]
    types = {each.name: each.type for each in held.values()}
    used = dict.fromkeys(name for each in made for name in each.reads)
    nulls = ", ".join([*(f"CAST(NULL AS {types[it]}) AS {quoted(it)}" for it in used), "1"])
    with session({}) as db:
        return [
            str(db.sql(f"SELECT {it.sql} FROM (SELECT {nulls})").types[0]) if it.sql else types[it.reads[0]]
            for it in made
        ]


def is_of_one_row(node: exp.Expr, held: Holding) -> bool:
    """Only DuckDB knows which of its functions are aggregates. Beside one, a plain column is a mistake."""
    try:
        types_of([exp.Tuple(expressions=[node.copy(), next(iter(held)).copy()])], held)
    except duckdb.BinderException:
        return False
    return True
