"""The map of gauges, by status (T1.1) or by cluster (T1.2).

It has plain axes, which pan and zoom without drawing every mark again, and work at any scale.
"""

import math
from typing import Any

import polars as pl
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.rivers.looks import NO_READINGS, look
from dashboards.rivers.welcome import ask_for_stations
from dashboards.shell.charts import BLUE, GREY, MAP, ORANGE, Figure, Trace, chart, plain, plot, translucent
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box
from vastream.core.wording import counted
from vastream.reports.outlines import outline
from vastream.tasks.rivers.stations import standings, station_list

_TOOLS = ("pan2d", "lasso2d", "zoomIn2d", "zoomOut2d", "resetScale2d")
# A group of more stations than the first is drawn as dots, and of more than the second is sampled.
_SHAPES, _DOTS = 1_500, 20_000
# Up to this many stations are named, and joined by their rivers.
_NAMED, _JOINED = 12, 2_000


@panel("gauges", "Gauges", lambda scene: view.listed(scene))
def gauge_map(scene: Scene) -> Any:
    everywhere, stations = station_list(scene.moment).drop_nulls(["lat", "lon"]), standings(scene.moment)
    if stations.drop_nulls(["lat", "lon"]).is_empty():
        return ask_for_stations(scene.stream)
    # A long list, such as a whole state's, must not shrink the few stations that have readings to a dot.
    frame = stations if everywhere.height > max(2 * stations.height, _NAMED) else everywhere
    chosen = frame.filter(station=scene.text("station")) if scene.text("station") else view.chosen(scene)
    figure = map_figure(
        view.only(scene, stations if view.lasso(scene) else view.narrowed(scene)),
        view.grouping(scene),
        frame,
        [*_unheard(frame.join(stations, "station", "anti")), *_selected(chosen), *_lasso(view.lasso(scene))],
    )
    drag = "lasso" if scene.text("phase") == "refine" else "pan"
    figure["layout"] |= {
        "dragmode": drag,
        "uirevision": scene.stream + drag,
        "selectionrevision": scene.text("lasso"),
    }
    parts: list[Component] = [chart("gauges", figure, _TOOLS, wheel=drag == "pan")]
    if unplaced := stations["lat"].null_count():
        parts.append(box(f"{counted(unplaced, 'station')} without a position", "corner"))
    return parts


def map_figure(stations: pl.DataFrame, by: str, frame: pl.DataFrame, above: list[Trace]) -> Figure:
    """Of some stations, on a map that holds those of `frame`."""
    stations, frame = (each.drop_nulls(["lat", "lon"]) for each in (stations, frame))
    (west, south), (east, north) = frame["lon", "lat"].min().row(0), frame["lon", "lat"].max().row(0)
    few = frame.height <= _NAMED
    margin = max(east - west, north - south, 0.1) * (0.2 if few else 0.02)
    around = math.floor(west) - 25, math.floor(south) - 15, math.ceil(east) + 25, math.ceil(north) + 15
    size = 13 if few else 9 if frame.height < _JOINED else 6
    marks = [
        _group(stations.filter(pl.col(by) == each), each, size)
        for each in reversed(view.groups(stations, by))
    ]
    traces = [
        _line(
            outline("countries", *around),
            translucent(GREY, 0.5),
            fill="toself",
            fillcolor=translucent(GREY, 0.1),
        ),
        _line(outline("subunits", *around), translucent(GREY, 0.35)),
        *([_rivers(frame)] if frame.height <= _JOINED else []),
        *marks,
        *([_names(frame)] if few else []),
        *above,
    ]
    axis = {
        "fixedrange": False,
        "visible": east - west < 5,
        "ticksuffix": "°",
        "tickfont": {"size": 10},
        "nticks": 6,
    }
    stretch = 1 / math.cos(math.radians(min(abs(south + north) / 2, 80)))
    return plot(
        traces,
        axis | _showing(west - margin, east + margin),
        axis | _showing(south - margin, north + margin) | {"scaleanchor": "x", "scaleratio": stretch},
        legend={
            "orientation": "h",
            "x": 0,
            "y": 0,
            "yanchor": "bottom",
            "traceorder": "reversed",
            "bgcolor": "rgba(0,0,0,0)",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        margin=dict.fromkeys("lrtb", 0),
        meta=MAP,
    )


def _showing(low: float, high: float) -> dict[str, Any]:
    """Plotly stretches a plain `range` to keep the scale, then takes it for a new one and drops the zoom."""
    return {"autorangeoptions": {"minallowed": low, "maxallowed": high}}


def _group(stations: pl.DataFrame, group: Any, size: int) -> Trace:
    found, count = look(group), stations.height
    rows = (stations.sample(_DOTS, seed=0) if count > _DOTS else stations).sort("station")
    ids = rows["station"].to_list()
    columns: dict[str, list[Any]] = {
        "x": rows["lon"].round(4).to_list(),
        "y": rows["lat"].round(4).to_list(),
        "ids": ids,
    }
    # Only an id that Plotly would read as a tag is sent a second time.
    if (texts := list(map(plain, ids))) != ids:
        columns["text"] = texts
    named = "text" if "text" in columns else "id"
    trace = {
        "type": "scatter",
        "name": found.title,
        "hovertemplate": f"<b>%{{{named}}}</b><br>{found.title}<extra></extra>",
    }
    if count <= _SHAPES:
        marker = {"color": found.colour, "symbol": found.symbol, "size": size - 2 * (group == "normal")}
        return (
            trace | columns | {"mode": "markers", "marker": marker, "unselected": {"marker": {"opacity": 1}}}
        )
    # Each dot is a stroke of no length with round ends, so that thousands are one element of the page.
    ends = columns | {"x": [round(x + 0.002, 4) for x in columns["x"]]}
    strokes = {
        name: [each for pair in zip(starts, ends[name], strict=True) for each in (*pair, None)]
        for name, starts in columns.items()
    }
    line = {
        "color": translucent(found.colour, 0.4 if group == "normal" else 0.9),
        "width": 3,
        "simplify": False,
    }
    return trace | strokes | {"mode": "lines", "line": line}


def _unheard(stations: pl.DataFrame) -> list[Trace]:
    marks = _group(stations.head(_SHAPES), NO_READINGS, 8)
    return [marks] if stations.height else []


def _line(points: dict[str, Any], colour: str, width: float = 0.7, **more: Any) -> Trace:
    line = {"color": colour, "width": width}
    return (
        {"type": "scatter", "mode": "lines", "line": line, "hoverinfo": "skip", "showlegend": False}
        | points
        | more
    )


def _rivers(stations: pl.DataFrame) -> Trace:
    ends = stations.select(downstream="station", lon_to="lon", lat_to="lat")
    reaches = stations.join(ends, "downstream").sort("station")
    points = {
        axis: [each for pair in reaches[name, f"{name}_to"].rows() for each in (*pair, None)]
        for axis, name in (("x", "lon"), ("y", "lat"))
    }
    return _line(points, translucent(BLUE, 0.45), 1.5)


def _names(stations: pl.DataFrame) -> Trace:
    """assets/names.js keeps them clear of each other."""
    rows = stations.sort("lon")
    return {
        "type": "scatter",
        "mode": "markers+text",
        "x": rows["lon"].to_list(),
        "y": rows["lat"].to_list(),
        "text": [plain(each[:24]) for each in rows["station"]],
        "textposition": "top center",
        "marker": {"size": 22, "opacity": 0},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _selected(station: pl.DataFrame) -> list[Trace]:
    ring = {"symbol": "circle-open", "size": 22, "color": ORANGE, "line": {"width": 3}}
    at = {"x": station["lon"].to_list(), "y": station["lat"].to_list()}
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "name": "Selected",
            "marker": ring,
            "hoverinfo": "skip",
            "showlegend": False,
            **at,
        }
    ]


def _lasso(corners: list[tuple[float, float]]) -> list[Trace]:
    ring = [*corners, *corners[:1]]
    points = {"x": [x for x, _ in ring], "y": [y for _, y in ring]}
    return [_line(points, ORANGE, 2, fill="toself", fillcolor=translucent(ORANGE, 0.12))] if corners else []
