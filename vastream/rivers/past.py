"""What each series did in the last three days, from a sample every two hours."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vastream.core.arrays import Floats
from vastream.rivers.arrays import median
from vastream.rivers.grid import Grid
from vastream.rivers.repair import Repaired

SLOT_TICKS = 8
_DAY, _SAMPLES = 12, 36
_RAIN_SLOTS = 6
# The base falls to the usual value at once, and rises towards it with this half-life, as base flow does.
_BASE_SLOTS = 14 * _DAY


@dataclass(frozen=True)
class Past:
    """By tick and series."""

    # The median of the three days.
    usual: Floats
    base: Floats
    # At this time of day.
    yesterday: Floats
    # The last day's range, and the value twelve hours ago.
    swing: Floats
    earlier: Floats


def slots(grid: Grid, name: str) -> Iterator[tuple[slice, int]]:
    """The rows of each two-hour slot, and how many slots have ended since the rows before."""
    numbers = grid.ticks // SLOT_TICKS
    last = np.fmax.reduce(grid.recall(name), initial=np.nan)
    ended = np.diff(numbers, prepend=numbers[0] if np.isnan(last) else int(last))
    grid.keep(**{name: np.full(grid.series.height, float(numbers[-1]))})
    for start, end in pairwise(sorted({0, *np.flatnonzero(ended).tolist(), len(numbers)})):
        yield slice(start, end), int(ended[start])


def recall_past(grid: Grid, repaired: Repaired) -> Past:
    samples = grid.recall("samples", _SAMPLES)
    usual, base, swing, pending = map(grid.recall, ("usual", "base", "swing", "pending"))
    rain = grid.is_of("precipitation")
    sound = np.where(repaired.sound | rain, repaired.values, np.nan)
    past = Past(*(np.empty(sound.shape, np.float32) for _ in range(5)))
    for rows, ended in slots(grid, "slot"):
        if ended:
            # A total of rain stands until more is read.
            standing = np.where(rain, pending, np.nan)
            skipped = np.repeat(standing[:, None], min(ended - 1, _SAMPLES), 1)
            samples = np.hstack([samples, pending[:, None], skipped], dtype=np.float32)[:, -_SAMPLES:].copy()
            usual, pending = median(samples).astype(np.float64), standing
            risen = base + np.nan_to_num(usual - base) * (1 - 0.5 ** (ended / _BASE_SLOTS))
            base, day = np.fmin(risen, usual), samples[:, -_DAY:].T.copy()
            swing = np.fmax.reduce(day) - np.fmin.reduce(day)
        # Samples are taken at the end of their slot.
        phase = (grid.ticks[rows, None] % SLOT_TICKS + 1) / SLOT_TICKS
        past.yesterday[rows] = (1 - phase) * samples[:, -_DAY - 1] + phase * samples[:, -_DAY]
        past.usual[rows], past.base[rows], past.swing[rows] = usual, base, swing
        past.earlier[rows] = samples[:, -_RAIN_SLOTS]
        for values in sound[rows]:
            pending = np.where(np.isnan(values), pending, values)
    grid.keep(samples=samples, usual=usual, base=base, swing=swing, pending=pending)
    return past
