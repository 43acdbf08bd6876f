"""How statuses, clusters, attributes and features are named and drawn."""

from dataclasses import dataclass
from typing import Any

from dash.development.base_component import Component

from dashboards.shell.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED
from dashboards.shell.widgets import text
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.statuses import FEATURES


@dataclass(frozen=True)
class Look:
    title: str
    colour: str
    # Plotly's name for its shape, and the same as a character.
    symbol: str
    sign: str


NO_READINGS = "no readings"
_STATUSES = {
    NO_READINGS: Look("No readings", GREY, "circle-open", "○"),
    "flood": Look("Flood", BLUE, "triangle-up", "▲"),
    "faulty": Look("Faulty", RED, "x", "✖"),
    "eutrophic": Look("Eutrophic", GREEN, "diamond", "◆"),
    "normal": Look("Normal", GREY, "circle", "●"),
}
_CLUSTERS = [
    (BLUE, "circle", "●"),
    (ORANGE, "square", "■"),
    (GREEN, "diamond", "◆"),
    (PURPLE, "triangle-up", "▲"),
    (RED, "x", "✖"),
    ("#56b4e9", "triangle-down", "▼"),
    ("#8d6e3f", "cross", "✚"),
    (GREY, "star", "★"),
]
_UNITS = {"degC": "°C", "m3/s": "m³/s", "uS/cm": "µS/cm", "pH": ""}


def look(group: Any) -> Look:
    """Of a status, or of a cluster's number."""
    return _STATUSES.get(group) or Look(f"Cluster {group}", *_CLUSTERS[(group - 1) % len(_CLUSTERS)])


def named(group: Any) -> list[Any]:
    found = look(group)
    sign: Component = text(found.sign, "sign")
    sign.style = {"color": found.colour}  # type: ignore[attr-defined]
    return [sign, found.title]


def title(name: str) -> str:
    """Of an attribute or a feature. Any other column goes by its own name."""
    found = ATTRIBUTES.get(name) or FEATURES.get(name)
    return found.title if found else name


def unit(name: str) -> str:
    return _UNITS.get(ATTRIBUTES[name].unit, ATTRIBUTES[name].unit) if name in ATTRIBUTES else ""


def with_unit(name: str) -> str:
    return title(name) + (f" ({unit(name)})" if unit(name) else "")


def summed(name: str) -> str:
    """As `with_unit`, for a column of `statuses`."""
    return "Rain in 12 hours (mm)" if name == "precipitation" else with_unit(name)


def number(value: float) -> str:
    """
    >>> number(1234.56), number(-0.00123), number(8.0)
    ('1,235', '-0.00123', '8')
    """
    return (
        f"{value:,.0f}"
        if 1_000 <= abs(value) < 1e9
        else f"{value:.4g}"
        if abs(value) >= 1
        else f"{value:.3g}"
    )
