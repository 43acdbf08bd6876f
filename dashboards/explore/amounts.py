"""Counts as people read them. An estimate says that it is one, with no more digits than it has earned."""

from math import floor, isnan, log10

from vastream.core.wording import counted
from vastream.sql.online.intervals import CONFIDENCE
from vastream.tables.encoding import Array
from vastream.tasks.explore.sampling import Sampling

SURE = f"{CONFIDENCE:.0%}"


def rough(seen: int, sampling: Sampling | None, noun: str = "") -> str:
    """
    >>> rough(1_234, None, "row"), rough(1_234, Sampling(100_000, 5_000_000))
    ('1,234 rows', 'about 62,000')
    """
    if sampling is None:
        return _named(seen, noun)
    count = int(sampling.scaled(seen))
    return f"about {_named(round(count, 2 - len(str(count))), noun)}"


def amount(seen: int, sampling: Sampling | None, noun: str = "") -> str:
    """With the longer side of its interval, if it has one.

    >>> amount(1_234, Sampling(100_000, 5_000_000), "row")
    'about 61,700 ± 3,500 rows'
    """
    if sampling is None or not has_interval(seen, sampling):
        return rough(seen, sampling, noun)
    count, (low, high) = int(sampling.scaled(seen)), map(float, sampling.interval(seen))
    reach = max(count - low, high - count, 1)
    digits = min(places(reach), 0)
    return f"about {round(count, digits):,} ± {_named(int(round(reach, digits)), noun)}"


def scaled(seen: Array, sampling: Sampling | None) -> Array:
    return seen if sampling is None else sampling.scaled(seen)


def has_interval(seen: int, sampling: Sampling) -> bool:
    return not isnan(sampling.interval(seen).low)


def places(reach: float) -> int:
    """The decimal places that show two digits of it."""
    return 1 - floor(log10(reach))


def _named(count: int, noun: str) -> str:
    return counted(count, noun) if noun else f"{count:,}"
