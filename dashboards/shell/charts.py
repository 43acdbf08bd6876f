"""The look of every chart. Figures are plain dicts, which skip Plotly's slow validation.

They suit both themes: backgrounds are clear, greys are translucent, and the style sheet colours the text.
A mark's `customdata` is the `change` that a click on it makes. A mark with an id instead is a station.
"""

import html
import textwrap
from collections.abc import Sequence
from typing import Any

from dash import dcc
from dash.development.base_component import Component

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's palette, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN, PURPLE, RED = "#2b8cce", "#e69f00", "#009e73", "#cc79a7", "#d55e00"
GREY, _FAINT, _CLEAR = "#8c96a3", "rgba(140,150,163,0.22)", "rgba(0,0,0,0)"
FONT = "Inter, system-ui, sans-serif"
# As a layout's `meta`, it has assets/names.js place the names.
MAP = "map"
TIME_AXIS = {"type": "date", "title": {"text": "Time (UTC)", "standoff": 6, "font": {"size": 12}}}


def chart(name: str, figure: Figure, tools: Sequence[str] = (), *, wheel: bool = False) -> Component:
    config = configured(tools, wheel=wheel)
    return dcc.Graph(id={"chart": name}, figure=figure, config=config, responsive=True, className="chart")


def configured(tools: Sequence[str] = (), *, wheel: bool = False) -> Any:
    return {
        "displayModeBar": bool(tools),
        "modeBarButtons": [list(tools)],
        "displaylogo": False,
        "scrollZoom": wheel,
        "showTips": False,
        "topojsonURL": "/assets/outlines/",
    }


def plot(traces: Sequence[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    axis = {"gridcolor": _FAINT, "zeroline": False, "automargin": True, "fixedrange": True}
    return _figure(traces, xaxis=axis | x, yaxis=axis | y, **layout)


def world(traces: Sequence[Trace]) -> Figure:
    geo = {
        "projection": {"type": "equirectangular"},
        "lataxis": {"range": [-58, 80]},
        # Cut at the Bering Strait, so that New Zealand has room.
        "lonaxis": {"range": [-168, 192]},
        "fitbounds": False,
        "bgcolor": _CLEAR,
        "showframe": False,
        "showcoastlines": False,
        "showland": True,
        "landcolor": _FAINT,
        "showcountries": True,
        "countrycolor": "rgba(140,150,163,0.45)",
        "countrywidth": 0.5,
    }
    legend = {"orientation": "h", "x": 0, "y": 0, "yanchor": "bottom", "itemsizing": "constant"}
    # The same `uirevision` keeps the zoom through live updates.
    return _figure(
        traces, geo=geo, legend=legend, uirevision="map", meta=MAP, margin=dict.fromkeys("lrtb", 0)
    )


def titled(title: str, **axis: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 6, "font": {"size": 12}}, **axis}


def one_legend(traces: Sequence[Trace]) -> list[Trace]:
    """Traces of one name share an entry."""
    first = {trace["name"]: trace for trace in reversed(traces)}
    return [
        trace | {"showlegend": trace is first[trace["name"]], "legendgroup": trace["name"]}
        for trace in traces
    ]


def plain(text: str) -> str:
    """Plotly reads tags in its labels, so users' text is escaped."""
    return html.escape(text, quote=False)


def tip(title: str, *lines: str) -> str:
    wrapped = [plain(part) for line in lines for part in textwrap.wrap(line, 48, max_lines=4)]
    return "<br>".join([f"<b>{plain(title)}</b>", *wrapped])


def translucent(colour: str, opacity: float) -> str:
    return f"rgba({','.join(map(str, bytes.fromhex(colour[1:])))},{opacity})"


def _figure(traces: Sequence[Trace], **layout: Any) -> Figure:
    defaults = {
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "font": {"family": FONT, "size": 12},
        "margin": {"l": 4, "r": 8, "t": 4, "b": 4},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#22262e", "bordercolor": GREY, "font": {"color": "#fff"}, "align": "left"},
        "modebar": {"bgcolor": _CLEAR, "color": GREY, "activecolor": BLUE},
    }
    return {"data": [{"hoverinfo": "text", **trace} for trace in traces], "layout": defaults | layout}
