"""The work on one partition, before and after its stations hear from their neighbours.

An engine may run a stage again, or in another process, so none changes what it is given.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.core.arrays import Floats
from vastream.rivers.checks import FLAGS, Examined, unexplained
from vastream.rivers.features import describe
from vastream.rivers.forecast import depart, drifted, own_misses
from vastream.rivers.grid import Grid
from vastream.rivers.habits import SERIES
from vastream.rivers.logistic import classify
from vastream.rivers.network import Links
from vastream.rivers.news import News, heard_by
from vastream.rivers.partitions import Layout
from vastream.rivers.past import recall_past
from vastream.rivers.repair import Repaired, mended_spikes, repair
from vastream.rivers.results import HISTORIES, Findings
from vastream.rivers.settings import CheckSettings, RepairSettings
from vastream.rivers.storms import InStorms
from vastream.rivers.water import Water, water_of


@dataclass(frozen=True)
class Tracked:
    """All that a partition's stations can know alone."""

    examined: Examined
    grid: Grid
    repaired: Repaired
    misses: list[Floats]
    water: Water


def track(examined: Examined, layout: Layout, series: pl.DataFrame, settings: RepairSettings) -> Tracked:
    """Repairs each series and sets it against its past, whether or not it was read in this window."""
    grid = Grid(examined.readings, np.array(layout.ticks), layout.owned(series, examined.readings))
    repaired = repair(grid, settings)
    past = recall_past(grid, repaired)
    return Tracked(examined, grid, repaired, own_misses(grid, repaired, past), water_of(grid, repaired, past))


def tell(own: Tracked) -> News:
    grid, water = own.grid, own.water
    misses = [grid.by_attribute(each) for each in own.misses]
    rain = water.now["precipitation"]
    return News(grid.stations, own.examined.signs, misses, water.flow, rain, water.nutrients)


def judge(
    own: Tracked,
    news: News,
    links: Links,
    in_storms: InStorms,
    weights: pl.DataFrame,
    settings: CheckSettings,
) -> Findings:
    """Flags what neither the peers nor a storm explain, and gives each station its status at each tick."""
    examined, grid = own.examined, own.grid.continued()
    heard = heard_by(grid.stations, news, links)
    departures = depart(grid, own.misses, heard.misses)
    doubts = pl.concat([examined.flags.select(FLAGS.names()), drifted(grid, departures, settings)])
    flags = unexplained(doubts, in_storms)
    features = describe(grid, own.repaired, own.water, departures, flags, heard, settings, in_storms)
    return Findings(
        grid.stations,
        _in_order(examined.readings),
        flags,
        pl.concat([own.repaired.fills, mended_spikes(examined.flags)]),
        classify(features, weights),
        examined.habits,
        grid.after(),
    )


def _in_order(vetted: pl.DataFrame) -> pl.DataFrame:
    """Only failed readings can be out of it."""
    readings = vetted.select(HISTORIES["readings"].names())
    return readings.sort(*SERIES, "time") if vetted["failed"].any() else readings
