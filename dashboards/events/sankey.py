"""The Sankey diagram of evolution (T2), on a time axis with a lane for each event.

Plotly's own Sankey trace has no axis, drops events seen only once, and moves its nodes at each update.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from dash.development.base_component import Component

from dashboards.events.view import choose, no_events, only, selected_id
from dashboards.shell import charts
from dashboards.shell.charts import Figure, Trace, chart, plain, plot, tip, translucent
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box
from vastream.core.windows import Window
from vastream.core.wording import counted, when
from vastream.tasks.events.evolution import Evolution, evolution
from vastream.tasks.events.listing import name

# Heights are in about pixels.
_HEIGHT, _LABEL, _THINNEST, _THICKEST = 320, 17, 3, 70
_RIBBONS = {
    "Continues": charts.BLUE,
    "Selected": charts.ORANGE,
    "Merge": charts.PURPLE,
    "Split": charts.GREEN,
}
_CURVE = np.linspace(0, 1, 11)


@dataclass(eq=False)
class _Node:
    """An event in one window. Its ribbons are stacked from its top, on either side."""

    x: float
    top: float
    height: float
    event: dict[str, Any]


def _evolution(scene: Scene) -> Evolution:
    return evolution(scene.moment, only(scene), selected_id(scene))


@panel("evolution", "How events evolve", lambda scene: scene.moment.table("flows", only(scene).period))
def sankey(scene: Scene) -> list[Component]:
    found = _evolution(scene)
    if not found.lanes:
        raise no_events(scene)
    parts = [chart("evolution", sankey_figure(found, scene.moment.window, selected_id(scene)))]
    if found.left_out:
        parts.append(box(f"{found.left_out:,} not drawn", "corner"))
    return parts


def sankey_figure(found: Evolution, last: Window, selected: str) -> Figure:
    nodes, lane_tops, bottom = _nodes(found)
    step, end = _x(last.end) - _x(last.start), _x(last.start)
    start = min(node.x for node in nodes.values())
    width = max(end - start, 3 * step)
    dead = found.flows.filter(kind="death")["source_id", "source_window"].iter_rows()
    births = [node for node in nodes.values() if node.event["change"] == "birth"]
    traces = [
        *_ribbons(found.flows, nodes, selected),
        _bars(list(nodes.values()), selected, min(step / 5, width / 150)),
        _signs("Birth", births, "triangle-right", -width / 90),
        _signs("Death", [nodes[each] for each in dead if each in nodes], "x", width / 90),
        _labels(nodes, found.lanes, lane_tops, start + width * 0.6, selected),
    ]
    x = charts.TIME_AXIS | {"range": [start - width / 30, start + width * 31 / 30]}
    y = charts.titled("Thickness: posts", range=[max(bottom, _HEIGHT / 2) + 4, 0], showticklabels=False)
    return plot(traces, x, y | {"showgrid": False})


def _x(time: datetime) -> float:
    return time.timestamp() * 1000


def _nodes(found: Evolution) -> tuple[dict[tuple[str, datetime], _Node], dict[str, float], float]:
    peaks = dict(found.sightings.group_by("event_id").agg(pl.max("posts")).iter_rows())
    room = _HEIGHT - len(peaks) * (_LABEL + _THINNEST)
    scale = min(room / sum(peaks.values()), _THICKEST / max(peaks.values()))
    tops, bottom = {}, 0.0
    for lane in found.lanes:
        tops[lane] = bottom + _LABEL
        bottom = tops[lane] + _THINNEST + peaks[lane] * scale
    nodes = {}
    for event in found.sightings["event_id", "window_start", "posts", "change", "keywords"].to_dicts():
        lane, start = event["event_id"], event["window_start"]
        top = tops[lane] + (peaks[lane] - event["posts"]) * scale / 2
        nodes[lane, start] = _Node(_x(start), top, _THINNEST + event["posts"] * scale, event)
    return nodes, tops, bottom


def _ribbons(flows: pl.DataFrame, nodes: dict[tuple[str, datetime], _Node], selected: str) -> list[Trace]:
    links = [
        (nodes[source, then], nodes[target, now], kind, posts)
        for source, then, target, kind, posts, now in flows[
            "source_id", "source_window", "target_id", "kind", "posts", "window_start"
        ].iter_rows()
        if (source, then) in nodes and (target, now) in nodes
    ]
    # In order of height, so that the ribbons of one node do not cross.
    links.sort(key=lambda link: (link[0].top, link[1].top))
    totals, used = defaultdict[object, float](float), defaultdict[object, float](float)
    for source, target, _, posts in links:
        totals[source, "out"] += posts
        totals[target, "in"] += posts

    def edges(node: _Node, side: str, posts: int) -> tuple[float, float]:
        before, used[node, side] = used[node, side], used[node, side] + posts
        scale = node.height / totals[node, side]
        return node.top + before * scale, node.top + (before + posts) * scale

    outlines: dict[str, tuple[list[float | None], list[float | None]]] = {each: ([], []) for each in _RIBBONS}
    for source, target, kind, posts in links:
        across = source.event["event_id"] != target.event["event_id"]
        along = _CURVE if across or len(links) < 200 else _CURVE[[0, -1]]
        x, eased = (source.x + (target.x - source.x) * along).round(), along**2 * (3 - 2 * along)
        sides = zip(edges(source, "out", posts), edges(target, "in", posts), strict=True)
        upper, lower = ((left + (right - left) * eased).round(1) for left, right in sides)
        own = "Selected" if target.event["event_id"] == selected else "Continues"
        xs, ys = outlines[kind.title() if across and kind.title() in outlines else own]
        xs += [*x.tolist(), *x[::-1].tolist(), None]
        ys += [*upper.tolist(), *lower[::-1].tolist(), None]
    shape = {"type": "scatter", "mode": "none", "fill": "toself", "hoverinfo": "skip"}
    return [
        shape | {"name": label, "x": xs, "y": ys, "fillcolor": translucent(_RIBBONS[label], 0.45)}
        for label, (xs, ys) in outlines.items()
    ]


def _bars(nodes: list[_Node], selected: str, width: float) -> Trace:
    return {
        "type": "bar",
        "showlegend": False,
        "x": [node.x for node in nodes],
        "base": [round(node.top, 1) for node in nodes],
        "y": [round(node.height, 1) for node in nodes],
        "width": width,
        "marker": {
            "color": [charts.ORANGE if node.event["event_id"] == selected else charts.BLUE for node in nodes]
        },
        "customdata": [choose(node.event["event_id"], node.event["window_start"]) for node in nodes],
        "hovertext": [
            tip(name(each["keywords"]), f"{when(each['window_start'])} UTC", counted(each["posts"], "post"))
            for each in (node.event for node in nodes)
        ],
    }


def _signs(label: str, nodes: list[_Node], symbol: str, shift: float) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": label,
        "x": [node.x + shift for node in nodes],
        "y": [node.top + node.height / 2 for node in nodes],
        "marker": {"symbol": symbol, "size": 8, "color": charts.GREY},
        "customdata": [choose(node.event["event_id"], node.event["window_start"]) for node in nodes],
        "hovertext": [tip(label, name(node.event["keywords"])) for node in nodes],
    }


def _labels(
    nodes: dict[tuple[str, datetime], _Node],
    titles: dict[str, list[str]],
    tops: dict[str, float],
    middle: float,
    selected: str,
) -> Trace:
    """Each lane's title: from its first node rightwards or, near the edge, from its last leftwards."""
    lanes = [[node for (event, _), node in nodes.items() if event == lane] for lane in tops]
    names = [plain(name(titles[lane])) for lane in tops]
    return {
        "type": "scatter",
        "mode": "text",
        "showlegend": False,
        "x": [lane[0 if lane[0].x < middle else -1].x for lane in lanes],
        "y": [top - 8 for top in tops.values()],
        "text": [
            f"<b>{each}</b>" if lane == selected else each for each, lane in zip(names, tops, strict=True)
        ],
        "textposition": ["middle right" if lane[0].x < middle else "middle left" for lane in lanes],
        "textfont": {"size": 11},
        "customdata": [choose(lane) for lane in tops],
        "hoverinfo": "none",
    }
