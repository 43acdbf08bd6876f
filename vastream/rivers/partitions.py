"""How a window's stations are shared among partitions, each of which holds a range of their sorted names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Generic, Protocol, TypeVar

import polars as pl

from vastream.rivers.checks import Examined
from vastream.rivers.grid import TICK_NUMBER


@dataclass(frozen=True)
class Layout:
    """The `ticks` in which anything was read, and the first station of each partition that has one."""

    ticks: list[int]
    firsts: list[str]

    def owned(self, rows: pl.DataFrame, readings: pl.DataFrame) -> pl.DataFrame:
        """The rows about stations that fall to the partition with these readings.

        A station that sent nothing falls to the partition before it, or else to the first.
        """
        if readings.is_empty():
            return rows.clear()
        cuts = pl.Series(self.firsts[1:], dtype=pl.String)
        own = cuts.search_sorted(readings["station"][0], "right")
        return rows.filter(cuts.search_sorted(rows["station"], "right") == own)


class Survey:
    """The sketch of a window's `Layout`."""

    def create(self, part: Examined) -> Layout:
        ticks = part.readings.select(TICK_NUMBER.unique().sort()).to_series()
        return Layout(ticks.to_list(), part.readings["station"].bottom_k(1).to_list())

    def combine(self, results: Sequence[Layout]) -> Layout:
        ticks = {tick for each in results for tick in each.ticks}
        return Layout(sorted(ticks), sorted(first for each in results for first in each.firsts))


class OfStations(Protocol):
    @property
    def stations(self) -> pl.Series: ...


P = TypeVar("P", bound=OfStations)


class Gather(Generic[P]):
    """The sketch that lists what each partition says of its stations, in the order of their ranges."""

    def create(self, part: P) -> list[P]:
        return [part] if len(part.stations) else []

    def combine(self, results: Sequence[list[P]]) -> list[P]:
        return sorted(chain.from_iterable(results), key=lambda part: part.stations[0])
