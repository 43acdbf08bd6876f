"""A partition as arrays with a row for each tick and a column for each series, and each series' state."""

from collections.abc import Iterable
from copy import copy
from datetime import timedelta
from typing import Self

import numpy as np
import polars as pl

from vastream.core.arrays import Bools, Floats, Ints, positions
from vastream.core.records import TIME
from vastream.rivers.arrays import carried, picked
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.habits import FORGET, SERIES
from vastream.rivers.settings import TICK

TICK_SECONDS = TICK // timedelta(seconds=1)
# A reading's tick, numbered from the Unix epoch.
TICK_NUMBER = pl.col("time").dt.epoch("us") // (TICK_SECONDS * 10**6)

_NAMES = pl.Schema(dict.fromkeys(SERIES, pl.String()))
_CODES = {name: code for code, name in enumerate(ATTRIBUTES)}


class Grid:
    """Its `ticks` are those in which any partition read. Series keep the order in which they were first read.

    `before` has a `numbered` row for each series. Stages `recall` its columns, and `keep` those of the next
    window's.
    """

    def __init__(self, readings: pl.DataFrame, ticks: Ints, before: pl.DataFrame) -> None:
        self.ticks, self._before = ticks, before
        self._kept: dict[str, Floats] = {}
        self._arrivals = before.select("row", since=pl.lit(None, TIME))
        self.series = before.select(SERIES)
        found = self.placed(readings)
        if found["column"].has_nulls():
            new = found.filter(pl.col("column").is_null()).group_by(SERIES).agg(since=pl.min("time"))
            new = new.sort("since", *SERIES)
            self._arrivals = pl.concat([self._arrivals, new.select("since")], how="diagonal")
            self.series = pl.concat([self.series, new.select(SERIES)], rechunk=True)
            found = self.placed(readings)
        self.readings = found
        self.stations = self.series["station"].unique(maintain_order=True)
        # Each series' position among `stations`, and among `ATTRIBUTES` or else -1.
        self.station = positions(self.series["station"], self.stations)
        self.attribute = positions(self.series["attribute"], pl.Series(list(ATTRIBUTES)))
        # Each station's series, padded with -1.
        rank = _ranks(self.station)
        self.sensors = np.full((len(self.stations), rank.max(initial=0) + 1), -1)
        self.sensors[self.station, rank] = np.arange(len(rank))
        self._spare = _ranks(self.station * (len(_CODES) + 1) + self.attribute + 1)
        # The last second of each tick.
        self.now = ((self.ticks + 1) * TICK_SECONDS - 1.0)[:, None]

    def placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows about readings, each with its `tick`, its time in `seconds` and its series' `column`."""
        found = rows.join(
            self.series.with_row_index("column"), SERIES, "left", nulls_equal=True, maintain_order="left"
        )
        return found.with_columns(tick=TICK_NUMBER, seconds=pl.col("time").dt.epoch("us") // 10**6)

    def spread(self, placed: pl.DataFrame, name: str) -> Floats:
        """A column of rows in each series' time order, at their ticks. Of several in one, the last counts."""
        cells = np.full((len(self.ticks), self.series.height), np.nan)
        rows = np.searchsorted(self.ticks, placed["tick"].to_numpy())
        cells[rows, placed["column"].to_numpy()] = placed[name].cast(pl.Float64).to_numpy()
        return cells

    def latest(self, name: str, cells: Floats) -> Floats:
        """Each series' latest value at each tick, which is kept under `name` for the next window."""
        found = carried(self.recall(name), cells)
        self.keep(**{name: found[-1]})
        return found

    def recall(self, name: str, *shape: int) -> Floats:
        """As it was kept, with NaN for new series."""
        if name not in self._before.schema:
            return np.full((self.series.height, *shape), np.nan, np.float32 if shape else np.float64)
        known: Floats = self._before[name].to_numpy()
        new = self.series.height - len(known)
        return np.concatenate([known, np.full((new, *shape), np.nan, known.dtype)]) if new else known

    def keep(self, **columns: Floats) -> None:
        self._kept |= columns

    def continued(self) -> Self:
        """A copy for further stages, so that what they `keep` does not change a cached partition."""
        grid = copy(self)
        grid._kept = dict(self._kept)
        return grid

    def after(self) -> pl.DataFrame:
        """What was kept, with each series' `row` in the state, or else the time `since` which it is read."""
        kept = (pl.Series(name, values) for name, values in self._kept.items())
        return self.series.with_columns(*kept, *self._arrivals)

    def by_station(self, cells: Floats) -> Floats:
        """By tick, station and each of its series."""
        return picked(cells, self.sensors)

    def by_attribute(self, cells: Floats) -> Floats:
        """By tick, station and `ATTRIBUTES`. A second sensor counts only while the first has no value."""
        found = np.full((len(cells), len(self.stations), len(_CODES)), np.nan, np.float32)
        known = self.attribute >= 0
        for rank in range(self._spare[known].max(initial=-1) + 1):
            columns = np.flatnonzero(known & (self._spare == rank))
            at = slice(None), self.station[columns], self.attribute[columns]
            found[at] = (
                np.where(np.isnan(found[at]), cells[:, columns], found[at]) if rank else cells[:, columns]
            )
        return found

    def is_of(self, attribute: str) -> Bools:
        found: Bools = self.attribute == _CODES[attribute]
        return found


def numbered(series: pl.DataFrame | None) -> pl.DataFrame:
    """The state of all series, with the `row` by which each finds its place again."""
    return (_NAMES.to_frame() if series is None else series).with_row_index("row")


def reunited(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The state `after` each partition, as one grid of all the series would order it."""
    return pl.concat(parts).sort("row", "since", nulls_last=True, maintain_order=True).drop("row", "since")


def remembered(series: pl.DataFrame, tick: int) -> pl.DataFrame:
    """Without those that have been silent for too long by the end of a tick."""
    return series.filter(pl.col("seen") >= (tick + 1) * TICK_SECONDS - 1 - FORGET.total_seconds())


def as_times(seconds: Floats | Ints) -> pl.Series:
    return (pl.Series(seconds).cast(pl.Int64) * 10**6).cast(TIME)


def _ranks(groups: Ints) -> Ints:
    """How many before it are in its group."""
    order = np.argsort(groups, kind="stable")
    places, ordered = np.arange(len(groups)), groups[order]
    ranks = np.empty_like(places)
    ranks[order] = places - np.maximum.accumulate(np.where(np.diff(ordered, prepend=-1) != 0, places, 0))
    return ranks
