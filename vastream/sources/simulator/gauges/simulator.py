"""Joins the network, the weather, the water and the sensors into a stream of readings and its truth."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import READINGS, STATIONS, TIME
from vastream.rivers.attributes import ATTRIBUTES
from vastream.sources.simulator.gauges.blooms import EUTROPHIC, Blooms
from vastream.sources.simulator.gauges.calendar import START, TICK, Calendar, Floats, Grid
from vastream.sources.simulator.gauges.faults import Faults
from vastream.sources.simulator.gauges.network import PAPER_STATIONS, SEA, river_network
from vastream.sources.simulator.gauges.sensors import NAMES, Sensors
from vastream.sources.simulator.gauges.water import Water
from vastream.sources.simulator.gauges.weather import FLOOD, Storms

MIN_STATIONS, MAX_STATIONS = 4, 250_000
MAX_BATCH = 250_000  # readings, unless one tick has more

# `storm` says that rain or storm water is at the station, whether or not it makes a flood.
STATUS_TRUTH = pl.Schema({"station": pl.String(), "time": TIME, "status": pl.String(), "storm": pl.Boolean()})

TRUTH = pl.Schema(
    {
        "id": pl.String(),  # shared by the series that fail together
        "kind": pl.String(),  # storm, bloom, spike, flat, drift, offset or dropout
        "station": pl.String(),  # a storm's centre, or a bloom's source
        "attribute": pl.String(),  # null for storms and blooms
        "start": TIME,
        "end": TIME,  # it touches readings before this time
        "size": pl.Float64(),  # a storm's rain in mm, a bloom's strength, or a fault's error in tolerances
        "stations": pl.List(pl.String),  # all that it reaches
    }
)

_STATUSES = pl.Series(["faulty", "flood", "eutrophic", "normal"])  # the first that holds counts
_NOTICEABLE_SURGE = 0.05
_LONGEST_BATCH = timedelta(days=1) // TICK


class GaugeSimulator:
    """The readings of any stretch of time depend on the arguments alone, wherever a run begins.

    Without `faults`, the same water is read by sensors that never fail.

    >>> readings = next(GaugeSimulator(stations=4).batches(end=START + 2 * TICK))
    >>> readings["station"].n_unique(), readings["time"].n_unique()
    (4, 2)
    """

    def __init__(self, stations: int = PAPER_STATIONS, seed: int = 1, *, faults: bool = True) -> None:
        if not MIN_STATIONS <= stations <= MAX_STATIONS:
            raise InputError(
                f"cannot simulate {stations:,} stations. Give from {MIN_STATIONS} to {MAX_STATIONS:,}."
            )
        self._network = river_network(stations, seed)
        self._storms, self._blooms = Storms(self._network, seed), Blooms(self._network, seed)
        self._water, self._sensors = Water(self._network, seed), Sensors(stations, seed)
        self._faults = Faults(self._sensors, self._sound_readings, seed) if faults else None
        self._numbers = pl.int_range(1, stations + 1, eager=True).cast(pl.String).str.zfill(6)
        self._ids = "SIM" + self._numbers

    def stations(self) -> pl.DataFrame:
        lon, lat = self._network.points.T
        downstream = self._ids.gather(pl.Series(self._network.downstream).replace(SEA, None))
        columns = (self._ids, "Simulated gauge " + self._numbers, lat, lon, downstream)
        return pl.DataFrame(dict(zip(STATIONS, columns, strict=True)), STATIONS)

    def batches(self, start: datetime = START, end: datetime | None = None) -> Iterator[pl.DataFrame]:
        """`READINGS` from `start` until before `end`, or for ever. A batch holds whole ticks."""
        _check_range(start, end)
        return map(self._readings, self._grids(start, end))

    def statuses(self, start: datetime, end: datetime) -> pl.DataFrame:
        """One row of `STATUS_TRUTH` for each station at each tick from `start` until before `end`."""
        _check_range(start, end)
        return pl.concat([STATUS_TRUTH.to_frame(), *map(self._statuses, self._grids(start, end))])

    def truth(self, start: datetime, end: datetime) -> pl.DataFrame:
        """A row of `TRUTH` for each storm, bloom and faulty series at some tick in that range."""
        _check_range(start, end)
        first, last = _tick(start), _tick(end) - 1
        if last < first:
            return TRUTH.to_frame()
        planted = [self._storm_rows(block) for block in self._storms.waves.blocks(first, last)]
        planted += [self._bloom_rows(block) for block in self._blooms.calendar.blocks(first, last)]
        if self._faults:
            calendar = self._faults.calendar
            planted += [self._fault_rows(calendar, block) for block in calendar.blocks(first, last)]
        return (
            pl.concat(planted, how="diagonal")
            .filter(pl.col("start") <= last, pl.col("end") > first)
            .with_columns(
                start=_time(pl.col("start")), end=_time(pl.col("end")), size=pl.col("size").round(2)
            )
            .pipe(lambda rows: pl.concat([TRUTH.to_frame(), rows], how="diagonal"))
            .sort("start", "id", "attribute")
        )

    def _grids(self, start: datetime, end: datetime | None) -> Iterator[Grid]:
        step = min(max(MAX_BATCH // int(self._sensors.fitted.sum()), 1), _LONGEST_BATCH)
        tick, stations = _tick(start), np.arange(len(self._network))
        while end is None or tick < _tick(end):
            until = min(tick + step, _tick(end)) if end else tick + step
            yield Grid(np.arange(tick, until)[:, None], stations)
            tick = until

    def _sound_readings(self, grid: Grid) -> Floats:
        surge = self._storms.surge(grid)
        true = self._water.at(grid, surge, self._blooms.strength(grid))
        true["precipitation"] = self._storms.rain(grid)
        return self._sensors.read(grid, np.stack([true[name] for name in NAMES], axis=-1), surge)

    def _readings(self, grid: Grid) -> pl.DataFrame:
        values = self._sound_readings(grid)
        if self._faults:
            self._faults.spoil(values, int(grid.ticks[0, 0]))
        present = self._sensors.fitted & ~np.isnan(values)
        row, station, sensor = np.nonzero(present)
        columns = {
            "station": self._ids.gather(station),
            "tick": grid.ticks[row, 0],
            "attribute": pl.Series(NAMES).gather(sensor),
            "value": values[present],
            "unit": pl.Series([ATTRIBUTES[name].unit for name in NAMES]).gather(sensor),
        }
        readings = pl.DataFrame(columns).with_columns(
            time=_time(pl.col("tick")),
            source_column="attribute",
            source_value="value",
            source_unit="unit",
            qualifier=pl.lit(None, pl.String),
        )
        return readings.select(READINGS.names())

    def _statuses(self, grid: Grid) -> pl.DataFrame:
        surge = self._storms.surge(grid)
        faulty = self._faults.severity(grid) >= 1 if self._faults else np.zeros(grid.shape, bool)
        eutrophic = (self._blooms.strength(grid) >= EUTROPHIC) & self._sensors.sees_blooms
        status = np.select([faulty, surge >= FLOOD, eutrophic], [0, 1, 2], 3)
        columns = {
            "station": self._ids.gather(np.tile(grid.stations, len(grid.ticks))),
            "time": np.repeat(grid.ticks, len(grid.stations)),
            "status": _STATUSES.gather(status.ravel()),
            "storm": ((surge >= _NOTICEABLE_SURGE) | (self._storms.rain(grid) > 0)).ravel(),
        }
        return pl.DataFrame(columns).with_columns(time=_time(pl.col("time")))

    def _storm_rows(self, block: int) -> pl.DataFrame:
        rows = pl.concat([self._storms.showers.block(block), self._storms.waves.block(block)], how="diagonal")
        return self._episodes(rows, "storm", block)

    def _bloom_rows(self, block: int) -> pl.DataFrame:
        return self._episodes(self._blooms.calendar.block(block), "bloom", block)

    def _episodes(self, rows: pl.DataFrame, kind: str, block: int) -> pl.DataFrame:
        """Gathers the rows of each storm or bloom, whose first says where it is and how large."""
        return (
            rows.with_columns(station=self._ids.gather(rows["station"]))
            .group_by(id=pl.format(f"{kind}:{block}:{{}}", "number"))
            .agg(
                pl.first("station", "size"),
                pl.min("start"),
                pl.max("end"),
                stations=pl.col("station").unique(maintain_order=True),
            )
            .with_columns(kind=pl.lit(kind))
        )

    def _fault_rows(self, calendar: Calendar, block: int) -> pl.DataFrame:
        rows = calendar.block(block)
        return rows.with_columns(
            station=self._ids.gather(rows["station"]), attribute=pl.Series(NAMES).gather(rows["sensor"])
        ).select(
            "kind",
            "station",
            "attribute",
            "start",
            "end",
            id=pl.format(f"fault:{block}:{{}}", "number"),
            size=pl.when(~pl.col("kind").is_in(["flat", "dropout"])).then("size"),
            stations=pl.concat_list("station"),
        )


@cache
def demo_gauges() -> GaugeSimulator:
    """The demo's streams of readings and of riverside posts share one."""
    return GaugeSimulator()


def _check_range(start: datetime, end: datetime | None) -> None:
    for time in (start, end or start):
        if time.utcoffset() is None:
            raise InputError(f"the time {time.isoformat()} names no zone. Give it one, such as UTC.")
    if end and end < start:
        raise InputError(
            f"the end, {end.isoformat()}, is before the start, {start.isoformat()}. Give a later end."
        )


def _tick(time: datetime) -> int:
    """The first tick at or after a time."""
    return -((START - time) // TICK)


def _time(tick: pl.Expr) -> pl.Expr:
    return pl.lit(START, TIME) + pl.duration(microseconds=tick * (TICK // timedelta(microseconds=1)))
