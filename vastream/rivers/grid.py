"""A window as arrays with a row for each tick and a column for each series, and the state of each series."""

from datetime import timedelta

import numpy as np
import polars as pl

from vastream.core.records import TIME
from vastream.rivers.arrays import Bools, Floats, Ints, carried, picked
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.habits import FORGET, SERIES
from vastream.rivers.settings import TICK

TICK_SECONDS = TICK // timedelta(seconds=1)

_NAMES = pl.Schema(dict.fromkeys(SERIES, pl.String()))
_CODES = {name: code for code, name in enumerate(ATTRIBUTES)}


class Grid:
    """Ticks in which nothing was read are left out. Series keep the order in which they were first read.

    `before` has a row for each series. Stages `recall` its columns, and `keep` those of the next window's.
    """

    def __init__(self, readings: pl.DataFrame, before: pl.DataFrame | None) -> None:
        self._before = _NAMES.to_frame() if before is None else before
        self._kept: dict[str, Floats] = {}
        self.series = self._before.select(SERIES)
        found = self.placed(readings)
        if found["column"].has_nulls():
            new = found.filter(pl.col("column").is_null()).group_by(SERIES).agg(pl.min("time"))
            self.series = pl.concat([self.series, new.sort("time", *SERIES).select(SERIES)], rechunk=True)
            found = self.placed(readings)
        self.readings = found
        # Numbered from the Unix epoch.
        self.ticks: Ints = found["tick"].unique().sort().to_numpy()
        self.stations = self.series["station"].unique(maintain_order=True)
        # Each series' position among `stations`, and among `ATTRIBUTES` or else -1.
        self.station = (
            self.series["station"].replace_strict(self.stations, np.arange(len(self.stations))).to_numpy()
        )
        self.attribute = self.series["attribute"].replace_strict(_CODES, default=-1).to_numpy()
        # Each station's series, padded with -1.
        rank = _ranks(self.station)
        self.sensors = np.full((len(self.stations), rank.max() + 1), -1)
        self.sensors[self.station, rank] = np.arange(len(rank))
        self._spare = _ranks(self.station * (len(_CODES) + 1) + self.attribute + 1)
        # The last second of each tick.
        self.now = ((self.ticks + 1) * TICK_SECONDS - 1.0)[:, None]

    def placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows about readings, each with its `tick`, its time in `seconds` and its series' `column`."""
        found = rows.join(
            self.series.with_row_index("column"), SERIES, "left", nulls_equal=True, maintain_order="left"
        )
        micros = pl.col("time").dt.epoch("us")
        return found.with_columns(tick=micros // (TICK_SECONDS * 10**6), seconds=micros // 10**6)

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

    def after(self) -> pl.DataFrame:
        kept = self.series.with_columns(pl.Series(name, values) for name, values in self._kept.items())
        forgotten = self.now[-1] - self._kept["seen"] > FORGET.total_seconds()
        return kept.filter(~forgotten) if forgotten.any() else kept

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


def as_times(seconds: Floats | Ints) -> pl.Series:
    return (pl.Series(seconds).cast(pl.Int64) * 10**6).cast(TIME)


def _ranks(groups: Ints) -> Ints:
    """How many before it are in its group."""
    order = np.argsort(groups, kind="stable")
    places, ordered = np.arange(len(groups)), groups[order]
    ranks = np.empty_like(places)
    ranks[order] = places - np.maximum.accumulate(np.where(np.diff(ordered, prepend=-1) != 0, places, 0))
    return ranks
