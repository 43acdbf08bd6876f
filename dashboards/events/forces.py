"""The force layout of the selected event's keywords."""

import math
from collections.abc import Iterable
from typing import Any

import dash_cytoscape as cyto
import networkx as nx
from dash import Input, Output, State, callback, html, no_update
from dash.development.base_component import Component

from dashboards.events.view import explain, in_focus, selected
from dashboards.shell.access import VIEWER, needs
from dashboards.shell.actions import in_browser
from dashboards.shell.charts import FONT, GREY, ORANGE
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.sharing import SCENE_SECONDS, shared
from dashboards.shell.widgets import box
from vastream.tasks.events.keywords import Point, keyword_graph

# Half the drawing's size, in its own units.
_HALF_WIDTH, _HALF_HEIGHT = 150, 120
_STYLES = [
    {
        "selector": "node",
        "style": {
            "label": "data(word)",
            "shape": "round-rectangle",
            "width": "data(width)",
            "height": "data(height)",
            "font-size": "data(size)",
            "font-family": FONT,
            "text-valign": "center",
            "color": "#fff",
            "background-color": "data(colour)",
        },
    },
    {"selector": "node:selected", "style": {"border-width": 3, "border-color": ORANGE}},
    {"selector": "edge", "style": {"width": "data(width)", "line-color": GREY, "opacity": 0.5}},
]


@panel("forces-note", "")
def _note(scene: Scene) -> Component:
    in_focus(scene)
    return box("Joined where they share posts. Tap one for why.", "about")


def forces() -> Component:
    drawing = cyto.Cytoscape(
        id="keywords",
        layout=_fitted([]),
        # That refresh waits on a timer, and fails if the graph has gone from the page by then.
        autoRefreshLayout=False,
        stylesheet=_STYLES,
        style={"width": "100%", "height": "100%"},
        minZoom=0.5,
        maxZoom=1.3,
        userZoomingEnabled=False,
    )
    heading = html.Header(html.H2("Keywords"))
    return html.Section([heading, _note.slot(), box(drawing, "drawing")], className="card", id="forces")


def _fitted(words: Iterable[str]) -> dict[str, Any]:
    """A layout runs when it differs from the last, so the view is fitted anew only for other words."""
    return {"name": "preset", "padding": 8, "words": " ".join(sorted(words))}


def elements(graph: "nx.Graph[str]", event_id: str) -> list[dict[str, Any]]:
    most = max((count for _, count in graph.nodes(data="originals")), default=1)
    found: list[dict[str, Any]] = []
    for word, about in graph.nodes(data=True):
        share = math.sqrt(about["originals"] / most)
        size, (x, y) = round(10 + 4 * share), about["position"]
        letters = sum(1.7 if ord(letter) > 0x2E80 else 1 for letter in word)
        data = {
            "id": f"{event_id} {word}",
            "word": word,
            "change": explain(word),
            "size": size,
            "width": round(size * (0.6 * letters + 1)),
            "height": round(size * 1.6),
            "colour": "#1864ab" if share > 0.6 else "#5f7489",
        }
        found.append({"data": data, "position": {"x": x * _HALF_WIDTH, "y": y * _HALF_HEIGHT}})
    for a, b, count in graph.edges(data="originals"):
        ends = {"source": f"{event_id} {a}", "target": f"{event_id} {b}"}
        found.append({"data": {"id": f"{event_id} {a} {b}", **ends, "width": round(1 + 5 * count / most, 1)}})
    return found


@callback(
    Output("keywords", "elements"),
    Output("keywords", "layout"),
    Input("scene", "data"),
    State("keywords", "elements"),
)
@needs(VIEWER)
@shared(SCENE_SECONDS)
def redraw_graph(data: dict[str, Any] | None, drawn: list[dict[str, Any]] | None) -> Any:
    if not data:
        return no_update
    scene = Scene(**data)
    if selected(scene) is None:
        return [], _fitted([])
    event, moment = in_focus(scene)
    placed: dict[str, Point] = {
        each["data"]["word"]: (each["position"]["x"] / _HALF_WIDTH, each["position"]["y"] / _HALF_HEIGHT)
        for each in drawn or []
        if "word" in each["data"] and each["data"]["id"].startswith(f"{event['event_id']} ")
    }
    graph = keyword_graph(moment, event["event_id"], placed)
    return elements(graph, event["event_id"]), _fitted(f"{event['event_id']} {word}" for word in graph)


in_browser("address.tapWord", Input("keywords", "tapNodeData"))
