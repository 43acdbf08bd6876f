"""A query as blocks: the query itself, and each subquery over the large table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from vastream.sql.online.aggregates import Aggregate
from vastream.sql.online.measures import Measure

Method = Literal["closed form", "bootstrap", "bound", "none", "exact"]


class Test(NamedTuple):
    """The part of WHERE that hangs on subqueries."""

    # Over the operands and the subqueries' values.
    holds: str
    # Over the operands and the subqueries' ranges: for all values in them, and for some.
    surely: str
    possibly: str
    # Without those that only look a subquery up.
    operands: frozenset[str]


class Lookup(NamedTuple):
    """A subquery's value, for the group of it whose keys equal these columns."""

    inner: "Block"
    probes: tuple[str, ...]


class Output(NamedTuple):
    # Over the keys, the aggregates and the subqueries' values.
    sql: str
    # None where it is only keys and constants.
    method: Method | None
    aggregates: tuple[Aggregate, ...]
    lookups: tuple[Lookup, ...]

    @property
    def is_alone(self) -> bool:
        """Whether it is one aggregate, and no expression of it."""
        return self.sql.startswith("aggregate") and self.sql.isidentifier()

    @property
    def as_number(self) -> str:
        """Null in a world where it fails, as the root of a negative does. TRY takes no subquery."""
        return f"CAST({'' if 'SELECT' in self.sql else 'TRY'}({self.sql}) AS DOUBLE)"


@dataclass(frozen=True, eq=False)
class Block:
    # Its subqueries have lower ones.
    number: int
    # The keys, operands and arguments of each row that passes the rest of WHERE.
    rows: str
    # Or else it reads only small tables, whole.
    is_sampled: bool
    # Whether it has one group, of all the large table's rows.
    is_whole_table: bool
    keys: tuple[str, ...]
    operands: tuple[str, ...]
    aggregates: tuple[Aggregate, ...]
    measures: tuple[Measure, ...]
    # DuckDB's, of every name that the block's SQL uses.
    types: Mapping[str, str]
    test: Test | None
    tested: tuple[Lookup, ...]
    # Those that follow the grouping.
    after: tuple[Lookup, ...]
    # A subquery has one: its value, or for IN whether the key is among its rows.
    outputs: tuple[Output, ...]
    # HAVING, as WHERE, then ORDER BY and LIMIT.
    ending: str = ""
    role: Literal["query", "value", "members"] = "query"

    @property
    def is_resampled(self) -> bool:
        return self.role != "query" or any(each.method == "bootstrap" for each in self.outputs)

    @property
    def name(self) -> str:
        return f"inner{self.number}"

    def with_inner(self) -> Iterator["Block"]:
        """Each after those that it needs."""
        for each in (*self.tested, *self.after):
            yield from each.inner.with_inner()
        yield self


def typed(types: Mapping[str, str], names: list[str]) -> str:
    """The table `rows`, with the types that Arrow and estimates do not keep."""
    columns = (f"CAST({it} AS {types[it]}) AS {it}" if it in types else it for it in names)
    return f"(SELECT {', '.join(columns)} FROM rows)"
