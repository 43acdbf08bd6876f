"""An answer's values and intervals as people read them."""

import math
from datetime import UTC, datetime
from decimal import Decimal
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dashboards.shell.words import shortened

NULL = "NULL"
# From 1970, those of the years 1 to 9999.
_PYTHON_DAYS = range(-719_162, 2_932_897)


class Estimate(NamedTuple):
    value: str
    interval: str = ""


def cells(column: pl.Series) -> list[Any]:
    """As Python's values. A day that Python has none for is text."""
    if column.dtype not in (pl.Date, pl.Datetime):
        return column.to_list()
    days = column if column.dtype == pl.Date else column.cast(pl.Datetime("us")).cast(pl.Date)
    numbers = days.to_physical().to_list()
    return [column[at] if it is None or it in _PYTHON_DAYS else _far_day(it) for at, it in enumerate(numbers)]


def _far_day(days: int) -> str:
    return str(np.datetime64(days, "D")) if abs(days) < 100_000_000 else "-" * (days < 0) + "infinity"


def written(value: Any, most: int = 200, marks: str = "") -> str:
    """`marks` goes between thousands, which a year or an id should not have.

    >>> written(2024), written(1234.5, marks=","), written(None), written(0.1 + 0.2), written(True)
    ('2024', '1,234.5', 'NULL', '0.3', 'true')
    """
    if value is None:
        return NULL
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:{marks}.12g}" if isinstance(value, float) else f"{value:{marks}}"
    if isinstance(value, datetime):
        value = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    text = str(value)
    return shortened(text, most) if text.strip() else f"“{text[:most]}”"


def estimate(value: Any, low: Any, high: Any) -> Estimate:
    """With no more digits than the interval gives a meaning to.

    >>> estimate(1234.5678, 1221.91, 1247.22), estimate(7, 7, None).value
    (Estimate(value='1,235', interval='1,222 to 1,247'), '≥ 7')
    """
    if value is None or (low is not None and low == high == value):
        return Estimate(written(value, marks=","))
    if low is None and high is None:
        rough = _rounded(value, abs(value) / 100) if isinstance(value, float) else written(value, marks=",")
        return Estimate(f"≈ {rough}", "none yet")
    if low is None or high is None:
        sign, bound = ("≤", high) if low is None else ("≥", low)
        return Estimate(f"{sign} {written(bound, marks=',')}", "a bound")
    if not all(isinstance(each, int | float) for each in (value, low, high)):
        return Estimate(written(value), f"{written(low)} to {written(high)}")
    half = (float(high) - float(low)) / 2
    return Estimate(_rounded(value, half), f"{_rounded(low, half)} to {_rounded(high, half)}")


def _rounded(value: float, doubt: float) -> str:
    """To the second digit of the doubt."""
    if isinstance(value, int) or not (math.isfinite(value) and 0 < doubt < math.inf):
        return written(value, marks=",")
    places = max(1 - math.floor(math.log10(doubt)), 0)
    return f"{value:z,.{places}f}" if places <= 10 and abs(value) < 1e15 else f"{value:.6g}"


def relative(error: float) -> str:
    """
    >>> relative(0.01234), relative(2.5), relative(1e-7)
    ('±1.2%', '±250%', '±0.00001%')
    """
    return f"±{Decimal(f'{100 * error:.2g}'):,f}%"


def took(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"


def opening_comment(query: str) -> str:
    """
    >>> opening_comment("-- Who,\\n-- and where?\\nFROM t -- here")
    'Who, and where?'
    """
    lines = takewhile(lambda it: it.startswith("--"), map(str.strip, query.strip().splitlines()))
    return " ".join(each.lstrip("- ") for each in lines)
