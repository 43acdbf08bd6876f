"""A column's summary as a table: exact, or what a sample can tell of it."""

from dash.development.base_component import Component

from dashboards.explore.amounts import amount, has_interval, places
from dashboards.explore.words import shown
from dashboards.shell.widgets import table
from vastream.sketches.summary import KEPT_HASHES, Summarised
from vastream.tasks.explore.charts import Picture
from vastream.tasks.explore.estimates import SampledSummary
from vastream.tasks.explore.sampling import Sampling

_DISTINCT_ERROR = 2 / KEPT_HASHES**0.5
_NUMBERS = ("integer", "number")


def summary(picture: Picture, type: str, *, is_whole: bool) -> Component:
    """`is_whole` if the view has all the table's rows, whose number is known."""
    if picture.sampling is None:
        facts = _exact(picture.value, type)
    else:
        facts = _estimated(picture.value, picture.sampling, type)
        facts |= {"Rows": f"{picture.sampling.rows:,}"} if is_whole else {}
    return table(["Type", type], facts.items(), [1])


def _exact(found: Summarised, type: str) -> dict[str, str]:
    distinct = (
        f"{found.distinct:,}" if found.is_exact else f"about {found.distinct:,} (±{_DISTINCT_ERROR:.1%})"
    )
    facts = {"Rows": f"{found.rows:,}", "Empty": f"{found.empty:,}", "Different values": distinct}
    facts |= dict(zip(("Least", "Greatest"), (shown(each, type, 50) for each in found.ends), strict=False))
    if found.finite and type in _NUMBERS:
        facts["Mean"] = f"{found.mean:.6g}"
        facts |= {} if found.deviation is None else {"Standard deviation": f"{found.deviation:.6g}"}
    return facts


def _estimated(sampled: SampledSummary, sampling: Sampling, type: str) -> dict[str, str]:
    found = sampled.found
    distinct = found.distinct if found.is_exact else int(round(found.distinct * (1 - _DISTINCT_ERROR), -2))
    facts = {
        "Rows": _count(found.rows, sampling),
        "Empty": _count(found.empty, sampling),
        "Different values": f"at least {distinct:,}",
    }
    beyond = ("earlier", "later") if type in ("time", "date", "text") else ("less", "more")
    for name, end, word in zip(("Least", "Greatest"), found.ends, beyond, strict=False):
        facts[name] = f"{shown(end, type, 50)} or {word}"
    if found.finite and type in _NUMBERS:
        facts["Mean"] = _mean(found.mean, sampled.mean)
        if found.deviation is not None:
            facts["Standard deviation"] = f"about {float(f'{found.deviation:.2g}'):g}"
    return facts


def _count(seen: int, sampling: Sampling) -> str:
    if has_interval(seen, sampling):
        return amount(seen, sampling)
    return f"{amount(seen, sampling)} (no interval)" if seen else "none in the sample"


def _mean(mean: float, ends: tuple[float, float] | None) -> str:
    """By its ends, since it reaches further on the side of a long tail.

    >>> _mean(304.871, (301.52, 308.46))
    'about 304.9 (301.5 to 308.5)'
    """
    if ends is None or not ends[0] < ends[1]:
        return f"about {mean:.6g} (no interval)"
    middle, low, high = (f"{round(each, places(ends[1] - ends[0])):.15g}" for each in (mean, *ends))
    return f"about {middle} ({low} to {high})"
