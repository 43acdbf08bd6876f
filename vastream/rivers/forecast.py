"""How far each sensor is from what its own past and its neighbours foretell, and which has drifted."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.core.arrays import Bools, Floats
from vastream.rivers.checks import FLAGS, TESTS
from vastream.rivers.grid import Grid
from vastream.rivers.limits import limits_of
from vastream.rivers.past import Past, slots
from vastream.rivers.repair import Repaired
from vastream.rivers.settings import CheckSettings

# In tolerances. The usual miss starts at the first, weighing a few ticks, and stays over the second.
_FIRST_MISS, _LEAST_MISS, _FIRST_TICKS = 0.5, 0.1, 4
# A miss counts for at most this many usual ones, so that a fault does not soon become usual.
_CLIP = 4
_HALF_LIFE_SLOTS = 24
# A share of less than this is no yardstick.
_LEAST_UNIT = 1e-12
# A drift is at least this many tolerances, and this many times the departure of any other sensor there.
_DRIFT_TOLERANCES, _ALONE = 3, 4
_KNOWN_TICKS = 48
# What a shower washes in has passed by then. Turbidity is exempt, since real water can be muddy for days.
_LASTING_SECONDS = 6 * 3_600


@dataclass(frozen=True)
class Departures:
    """By tick and series: the miss of the nearest forecast, in tolerances and in usual misses."""

    miss: Floats
    departure: Floats
    # Whether the usual miss rests on enough ticks to accuse a sensor.
    known: Bools


def own_misses(grid: Grid, repaired: Repaired, past: Past) -> list[Floats]:
    """Of the usual value and of yesterday's: by tick and series, in tolerances and with their sign."""
    tolerance, share = limits_of(grid.attribute, "tolerance"), limits_of(grid.attribute, "share")
    # Where errors grow with the value, rivers of any size compare by shares of it.
    unit = np.where(share > 0, np.maximum(share * np.abs(past.usual), tolerance / 30), tolerance)
    unit = np.where((unit > _LEAST_UNIT) & ~grid.is_of("precipitation"), unit, np.nan)
    return [((repaired.values - each) / unit).astype(np.float32) for each in (past.usual, past.yesterday)]


def depart(grid: Grid, misses: list[Floats], peers: list[Floats]) -> Departures:
    """There are four forecasts: the usual value and yesterday's, each alone and moved as the peers' are."""
    miss = np.full(misses[0].shape, np.nan, np.float32)
    for own, theirs in zip(misses, peers, strict=True):
        shared = np.where(grid.attribute >= 0, theirs[:, grid.station, grid.attribute], np.nan)
        miss = np.fmin(miss, np.fmin(np.abs(own), np.abs(own - shared)))
    usual, ticks = _usual_misses(grid, miss)
    return Departures(miss, miss / usual, ticks >= _KNOWN_TICKS)


def drifted(grid: Grid, departures: Departures, settings: CheckSettings) -> pl.DataFrame:
    """`FLAGS` for readings far from every forecast, while the station's other sensors show calm water."""
    far = departures.known & (departures.departure > settings.drift) & (departures.miss > _DRIFT_TOLERANCES)
    last_near = grid.latest("near", np.where(far, np.nan, grid.now))
    rows, columns = np.nonzero((grid.now - last_near >= _LASTING_SECONDS) & ~grid.is_of("turbidity"))
    sensors = grid.sensors[grid.station[columns]]
    others = np.where(
        (sensors >= 0) & (sensors != columns[:, None]), departures.departure[rows[:, None], sensors], np.nan
    )
    alone = departures.departure[rows, columns] > _ALONE * np.fmax.reduce(others, 1)
    cells = pl.DataFrame({"tick": grid.ticks[rows[alone]], "column": columns[alone].astype(np.uint32)})
    found = grid.readings.join(cells, ["tick", "column"], "semi")
    return found.with_columns(flag=pl.lit(TESTS["drift"]), test=pl.lit("drift")).select(FLAGS.names())


def _usual_misses(grid: Grid, miss: Floats) -> tuple[Floats, Floats]:
    """A fading mean, which is renewed once a slot, and the number of ticks in it."""
    total, ticks, usual, basis = map(grid.recall, ("miss_total", "miss_ticks", "usual_miss", "miss_basis"))
    total, ticks = (
        np.nan_to_num(total, nan=_FIRST_MISS * _FIRST_TICKS),
        np.nan_to_num(ticks, nan=_FIRST_TICKS),
    )
    # As the end of a slot would leave them, which a partition of only new series cannot know of.
    usual, basis = np.nan_to_num(usual, nan=_FIRST_MISS), np.nan_to_num(basis, nan=_FIRST_TICKS)
    usuals, counts = np.empty_like(miss), np.empty_like(miss)
    for rows, ended in slots(grid, "miss_slot"):
        if ended:
            usual, basis = np.maximum(total / ticks, _LEAST_MISS), ticks
            fading = np.where(ticks > _FIRST_TICKS, 0.5 ** (1 / _HALF_LIFE_SLOTS), 1)
            total, ticks = total * fading, ticks * fading
        usuals[rows], counts[rows] = usual, basis
        # Tick by tick: NumPy would add up a lone series in another order, and round differently.
        total = total + sum(np.nan_to_num(np.minimum(miss[rows], _CLIP * usual)))
        ticks = ticks + (~np.isnan(miss[rows])).sum(0)
    grid.keep(miss_total=total, miss_ticks=ticks, usual_miss=usual, miss_basis=basis)
    return usuals, counts
