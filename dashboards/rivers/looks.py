"""How statuses and clusters are named and drawn."""

from dataclasses import dataclass
from typing import Any

from dash.development.base_component import Component

from dashboards.shell.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED
from dashboards.shell.widgets import text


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


def look(group: Any) -> Look:
    """Of a status, or of a cluster's number."""
    return _STATUSES.get(group) or Look(f"Cluster {group}", *_CLUSTERS[(group - 1) % len(_CLUSTERS)])


def named(group: Any) -> list[Any]:
    found = look(group)
    sign: Component = text(found.sign, "sign")
    sign.style = {"color": found.colour}  # type: ignore[attr-defined]
    return [sign, found.title]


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
