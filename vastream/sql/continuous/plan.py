"""A continuous query as a graph of operators. Equal parts of a query are equal nodes, and run once."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

WINDOW_START, WINDOW_END = "window_start", "window_end"


# Of a column's values: their number, their sum as whole numbers or as doubles, or the digits of `spreads`.
Adding = Literal["count", "whole", "double", "digits"]


class Computed(NamedTuple):
    name: str
    # None for a column as it is.
    sql: str | None
    reads: tuple[str, ...]


class Summed(NamedTuple):
    """A sum that rows carry from here on."""

    name: str
    column: str
    how: Adding


class Band(NamedTuple):
    """The column `right` less the column `left` lies from `low` to `high`. It only narrows a search."""

    left: str
    right: str
    low: float
    high: float


class Kept(NamedTuple):
    """An aggregate that sums cannot give."""

    name: str
    kind: Literal["min", "max", "distinct"]
    column: str


@dataclass(frozen=True)
class Node:
    inputs: tuple["Node", ...]

    def with_inputs(self) -> list["Node"]:
        """Each once, and after those that it reads."""
        return list(dict.fromkeys(self._walk()))

    @property
    def retracts(self) -> bool:
        """Whether it can take a row back."""
        return any(each.retracts for each in self.inputs)

    @property
    def tables(self) -> list[str]:
        return [each.table for each in self.with_inputs() if isinstance(each, Source)]

    def _walk(self) -> Iterator["Node"]:
        for each in self.inputs:
            yield from each.with_inputs()
        yield self


@dataclass(frozen=True)
class Source(Node):
    table: str
    # As the table spells them. They go on in lower case.
    columns: tuple[str, ...]
    is_revised: bool

    @property
    def retracts(self) -> bool:
        return self.is_revised


@dataclass(frozen=True)
class Window(Node):
    """With a `slide`, each row gets the windows that it lies in. With none, it is taken back at that age."""

    time: str
    size: timedelta
    slide: timedelta | None

    @property
    def retracts(self) -> bool:
        return True


@dataclass(frozen=True)
class Project(Node):
    columns: tuple[Computed, ...]
    where: Computed | None = None
    sums: tuple[Summed, ...] = ()
    # The columns that are there only for the sums.
    dropped: tuple[str, ...] = ()


@dataclass(frozen=True)
class Join(Node):
    # For each input: what the query calls it, and its columns. Columns of one name must be equal.
    names: tuple[str, ...]
    columns: tuple[tuple[str, ...], ...]
    bands: tuple[Band, ...]
    # What else a row of the join must pass.
    tests: tuple[Computed, ...]
    # It also gives the weights and sums.
    gives: tuple[str, ...]


@dataclass(frozen=True)
class Group(Node):
    """Gives a row for each group: its keys, the kept aggregates, and each sum under its name without `^`."""

    keys: tuple[str, ...]
    kept: tuple[Kept, ...] = ()
    # Sums, each with the count of its values. A sum of none is given as null.
    counted: tuple[tuple[str, str], ...] = ()
    # Sums of digits, likewise. Each is given as its values' squared distances from their mean.
    spreads: tuple[tuple[str, str], ...] = ()

    @property
    def retracts(self) -> bool:
        return True
