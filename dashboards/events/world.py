"""The map of events (T1)."""

import math

import polars as pl
from dash.development.base_component import Component

from dashboards.events.view import choose, only, selected_id
from dashboards.shell.charts import BLUE, GREY, ORANGE, Figure, Trace, chart, plain, tip, world
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link
from vastream.core.wording import counted, when
from vastream.tasks.events import listing
from vastream.tasks.events.listing import name

MAP_TOOLS = ("pan2d", "select2d", "zoomInGeo", "zoomOutGeo", "resetGeo")
_MARKS, _LABELS = 300, 8
# In degrees: a label needs about this much room on the whole map.
_LABEL_WIDTH, _LABEL_HEIGHT = 62, 13


@panel("map", "Where")
def event_map(scene: Scene) -> list[Component]:
    found = listing.events(scene.moment, only(scene))
    figure = map_figure(found, selected_id(scene), only(scene).region)
    parts = [chart("map", figure, MAP_TOOLS)]
    if found.is_empty():
        parts.append(box("No event to place.", "corner"))
    elif unplaced := found["lat"].null_count():
        label = f"{counted(unplaced, 'event')} without a known place"
        parts.append(box(link(label, change(region=listing.UNPLACED)), "corner"))
    return parts


def map_figure(events: pl.DataFrame, selected: str, region: str) -> Figure:
    placed = events.drop_nulls("lat").head(_MARKS).with_columns(chosen=pl.col("event_id") == selected)
    largest = max(placed["posts"], default=1)
    others = placed.filter(~pl.col("chosen"))
    traces = [
        _marks("Earlier", others.filter(now=False), largest, GREY, "circle-open"),
        _marks("In this window", others.filter(now=True), largest, BLUE, "circle"),
        _marks("Selected", placed.filter("chosen"), largest, ORANGE, "diamond"),
        _labels(placed.sort("chosen", descending=True, maintain_order=True)),
    ]
    if edges := listing.box(region):
        traces.append(_outline(*edges))
    return world(traces)


def _marks(label: str, events: pl.DataFrame, largest: int, colour: str, symbol: str) -> Trace:
    # The small ones go on top, where they can be clicked.
    rows = events.sort("posts", descending=True, maintain_order=True).to_dicts()
    return {
        "type": "scattergeo",
        "mode": "markers",
        "name": label,
        "lat": [each["lat"] for each in rows],
        "lon": [each["lon"] for each in rows],
        "customdata": [choose(each["event_id"]) for each in rows],
        "hovertext": [
            tip(
                name(each["title"], 4),
                f"{each['place'] or 'Unnamed place'} ({each['place_confidence']:.0%} sure)",
                f"{counted(each['posts'], 'post')} from {when(each['window_start'])} UTC",
                each["headline"],
            )
            for each in rows
        ],
        "marker": {
            "size": [round(8 + 16 * math.sqrt(each["posts"] / largest)) for each in rows],
            "color": colour,
            "symbol": symbol,
            "opacity": 0.85,
            "line": {"color": "#fff", "width": 2 if symbol.endswith("open") else 1},
        },
    }


def _labels(events: pl.DataFrame) -> Trace:
    """For the first few events that leave each other room."""
    shown: list[tuple[float, float, str]] = []
    for lat, lon, keywords in events["lat", "lon", "title"].iter_rows():
        if all(abs(lat - y) > _LABEL_HEIGHT or abs(lon - x) > _LABEL_WIDTH for y, x, _ in shown):
            shown.append((lat, lon, plain(name(keywords, 2))))
    shown = shown[:_LABELS]
    return {
        "type": "scattergeo",
        "mode": "markers+text",
        "lat": [lat for lat, _, _ in shown],
        "lon": [lon for _, lon, _ in shown],
        "text": [words for _, _, words in shown],
        "textposition": "top center",
        "textfont": {"size": 11},
        # Unseen marks, around which assets/names.js finds room for the words.
        "marker": {"size": 18, "opacity": 0},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _outline(west: float, south: float, east: float, north: float) -> Trace:
    # Lines on a map follow great circles, so each parallel is drawn in short steps.
    along = [west + ((east - west) % 360) * step / 36 for step in range(37)]
    return {
        "type": "scattergeo",
        "mode": "lines",
        "name": "Region",
        "lon": [*along, *reversed(along), west],
        "lat": [south] * len(along) + [north] * len(along) + [south],
        "line": {"color": BLUE, "width": 1.5, "dash": "dot"},
        "hoverinfo": "skip",
    }
