"""Each station's water at each tick, and how far it stands above its base."""

from dataclasses import dataclass

import numpy as np

from vastream.core.arrays import Floats
from vastream.rivers.arrays import median
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.grid import Grid
from vastream.rivers.past import Past
from vastream.rivers.repair import Repaired

# At a station, depth and velocity grow as these powers of the flow (Leopold and Maddock, 1953).
_FLOW_POWERS = {"discharge": 1.0, "depth": 0.40, "velocity": 0.34}
# A stage has a datum of its own, so only its rise tells. This much counts as a doubled flow.
_STAGE_METRES = 0.5
# Below these a rise is a trickle or the sensor's noise, however large a multiple it is.
_FLOORS = {"discharge": 0.01, "depth": 0.05, "velocity": 0.05, "nitrogen": 0.2, "phosphorus": 0.01}


@dataclass(frozen=True)
class Water:
    """By tick and station."""

    # Each of `ATTRIBUTES`. Precipitation is that of the last 12 hours.
    now: dict[str, Floats]
    # In doublings of their base.
    flow: Floats
    nutrients: Floats
    # Above its base, and over the last day.
    ph_rise: Floats
    oxygen_swing: Floats


def water_of(grid: Grid, repaired: Repaired, past: Past) -> Water:
    rain, values = grid.is_of("precipitation"), repaired.values.copy()
    # Both in the precision that the past is kept in, so that no rain is exactly none.
    values[:, rain] = (values[:, rain].astype(np.float32) - np.nan_to_num(past.earlier[:, rain])).round(3)
    now, base, swing = (_named(grid.by_attribute(each)) for each in (values, past.base, past.swing))
    # The lesser of the two, so that one bad sensor makes no bloom.
    nutrients = np.fmin(_doublings("nitrogen", now, base), _doublings("phosphorus", now, base))
    return Water(now, _flow(now, base), nutrients, now["ph"] - base["ph"], swing["oxygen"])


def _flow(now: dict[str, Floats], base: dict[str, Floats]) -> Floats:
    doublings = [_doublings(name, now, base) / power for name, power in _FLOW_POWERS.items()]
    flow = median(np.stack(doublings, -1))
    return np.where(np.isnan(flow), (now["gage_height"] - base["gage_height"]) / _STAGE_METRES, flow)


def _doublings(name: str, now: dict[str, Floats], base: dict[str, Floats]) -> Floats:
    found: Floats = np.log2(np.maximum(now[name], _FLOORS[name]) / np.maximum(base[name], _FLOORS[name]))
    return found


def _named(cells: Floats) -> dict[str, Floats]:
    return dict(zip(ATTRIBUTES, np.moveaxis(cells, -1, 0), strict=True))
