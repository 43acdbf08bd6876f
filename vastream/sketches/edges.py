"""Round edges for a range: steps of 1, 2 and 5, or of the clock and the calendar."""

import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import count, pairwise
from math import floor, inf, log10, nextafter
from typing import Any

import numpy as np

SECOND = 1_000_000
DAY = 86_400 * SECOND
_CLOCK = [
    *(each * 10**power for power in range(6) for each in (1, 2, 5)),
    *(each * SECOND for each in (1, 2, 5, 10, 15, 30)),
    *(each * 60 * SECOND for each in (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)),
]
_DAYS = (1, 2, 7, 14)
# 5 January 1970.
_MONDAY = 4


@lru_cache(1_024, typed=True)
def round_edges(low: Any, high: Any, kind: str, most: int) -> tuple[Any, ...]:
    """Of at most `most` bins, which is 2 or more. The last edge is above `high`.

    >>> round_edges(3, 47, "integer", 5)
    (0, 10, 20, 30, 40, 50)
    >>> round_edges(0.12, 0.3, "number", 4)
    (0.1, 0.2, 0.3, 0.4)
    """
    if kind == "number":
        return _decimal(low, high, most)
    if kind == "time":
        found = next(filter(None, (_multiples(low, high, step, most) for step in _CLOCK)), None)
        return found or tuple(each * DAY for each in round_edges(low // DAY, high // DAY, "date", most))
    if kind == "date":
        found = next(filter(None, (_multiples(low, high, step, most, _MONDAY) for step in _DAYS)), None)
        return found or _months(low, high, most)
    return next(filter(None, (_multiples(low, high, step, most) for step in _steps())))


@lru_cache(256)
def finer(edges: tuple[Any, ...], times: int, whole: bool) -> tuple[Any, ...]:
    """Cuts each bin into so many. Between whole numbers, some may be empty."""

    def within(low: Any, high: Any) -> Sequence[Any]:
        if whole:
            return [low - (low - high) * at // times for at in range(times)]
        return [low, *(min(low + (high / times - low / times) * at, high) for at in range(1, times))]

    return (*(each for pair in pairwise(edges) for each in within(*pair)), edges[-1])


def _steps() -> Iterator[int]:
    return (each * 10**power for power in count() for each in (1, 2, 5))


def _multiples(low: int, high: int, step: int, most: int, origin: int = 0) -> tuple[int, ...] | None:
    first, last = (low - origin) // step, (high - origin) // step + 1
    return tuple(origin + each * step for each in range(first, last + 1)) if last - first <= most else None


def _months(low: int, high: int, most: int) -> tuple[int, ...]:
    # Counted from the year 0, so that decades and centuries begin where they should.
    first, last = (np.array([low, high], "M8[D]").astype("M8[M]").astype(int) + 1970 * 12).tolist()
    steps = (each for part in ((1, 2, 3, 6), (12 * years for years in _steps())) for each in part)
    months = next(filter(None, (_multiples(first, last, step, most) for step in steps)))
    return tuple((np.array(months) - 1970 * 12).astype("M8[M]").astype("M8[D]").astype(int).tolist())


def _decimal(low: float, high: float, most: int) -> tuple[float, ...]:
    reach = max(abs(low), abs(high))
    # No finer than 64 bits can tell apart.
    least = max(high / most - low / most, reach * 1e-14, 1e-300) if high > low else max(reach / 100, 1e-300)
    unit = Decimal(10) ** floor(log10(least if reach else 1))
    steps = round_edges(floor(Decimal(repr(low)) / unit), floor(Decimal(repr(high)) / unit), "integer", most)
    edges = [max(-sys.float_info.max, float(each * unit)) for each in steps]
    return (*edges[:-1], max(edges[-1], nextafter(high, inf)))
