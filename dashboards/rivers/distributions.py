"""Each attribute's distribution by status or cluster, with the selected station marked (T3)."""

import math
from typing import Any

import polars as pl
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.rivers.looks import look, number
from dashboards.rivers.population import about, over_time, population
from dashboards.shell.charts import GREY, ORANGE, Figure, Trace, chart, one_legend, plot, translucent
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import change
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.titles import summed
from vastream.tasks.rivers.reasons import distribution, measured

Binned = dict[str, tuple[pl.DataFrame, bool]]


def _binned(scene: Scene) -> Binned:
    rows = population(scene)
    if not (names := measured(rows, list(ATTRIBUTES))):
        raise Blank("No known attribute has a value here. History shows the other columns.")
    return {name: distribution(rows, name, view.grouping(scene)) for name in names}


def _rows(scene: Scene) -> pl.DataFrame:
    return pl.concat(
        bins.select(pl.lit(name).alias("attribute"), pl.all()) for name, (bins, _) in _binned(scene).items()
    )


@panel("distributions", "Distributions", _rows)
def distributions(scene: Scene) -> list[Component]:
    station = next(iter(view.chosen(scene).to_dicts()), {})
    figure = distribution_figure(
        _binned(scene), view.grouping(scene), station, of_stations=not over_time(scene)
    )
    return [
        about(scene, f"Each {view.grouping(scene)} scaled to the same area, for"),
        chart("distributions", figure),
    ]


def distribution_figure(binned: Binned, by: str, station: view.Station, *, of_stations: bool) -> Figure:
    columns = min(4, math.ceil(math.sqrt(len(binned))))
    rows = math.ceil(len(binned) / columns)
    traces: list[Trace] = []
    layout: dict[str, Any] = {
        "grid": {"rows": rows, "columns": columns, "pattern": "independent", "xgap": 0.1, "ygap": 0.35}
    }
    for at, (name, (bins, logged)) in enumerate(binned.items(), 1):
        suffix = str(at) if at > 1 else ""
        axes = {"type": "scatter", "xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        title = {"text": summed(name), "standoff": 2, "font": {"size": 11}}
        layout[f"xaxis{suffix}"] = {
            "title": title,
            "type": "log" if logged else "linear",
            "nticks": 4,
            "tickfont": {"size": 10},
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
            "automargin": True,
            "showline": True,
            "linecolor": GREY,
        } | ({"dtick": 1} if logged else {})
        layout[f"yaxis{suffix}"] = {"visible": False, "fixedrange": True, "rangemode": "tozero"}
        bins = bins.with_columns(share=pl.col("count") / pl.col("count").sum().over("group"))
        for group in reversed(view.groups(bins.rename({"group": by}), by)):
            if (some := bins.filter(group=group)).height:
                traces.append(axes | _outline(some, name, group, of_stations))
        if (value := station.get(name)) is not None:
            line = {
                "x": [max(value, bins["low"].min())] * 2,
                "y": [0, bins["share"].max()],
                "line": {"color": GREY, "width": 1.5},
                "marker": {"color": ORANGE, "symbol": "triangle-down", "size": [0, 13], "opacity": 1},
                "cliponaxis": False,
            }
            traces.append(
                axes
                | line
                | {
                    "mode": "lines+markers",
                    "name": "Selected station",
                    "hovertext": f"Selected: {number(value)}",
                }
            )
    figure = plot(one_legend(traces), {}, {}, margin={"l": 4, "r": 8, "t": 4, "b": 36})
    figure["layout"] |= layout
    return figure


def _outline(bins: pl.DataFrame, name: str, group: Any, of_stations: bool) -> Trace:
    """A histogram as one line, which falls to zero across bins that are empty."""
    found = look(group)
    points: list[tuple[float, float, str, str]] = []
    for low, high, count, share in bins["low", "high", "count", "share"].rows():
        leads = (
            change(within=f"{name},{low:.6g},{high:.6g}", only=group)
            if of_stations
            else change(phase="", series=name)
        )
        tip = f"{found.title}: {count:,} ({share:.0%}) from {number(low)} to {number(high)}"
        if points and points[-1][0] == low:
            points.pop()
        else:
            points.append((low, 0, tip, leads))
        points += [
            (low, round(share, 4), tip, leads),
            (high, round(share, 4), tip, leads),
            (high, 0, tip, leads),
        ]
    return dict(
        zip(("x", "y", "hovertext", "customdata"), map(list, zip(*points, strict=True)), strict=True)
    ) | {
        "mode": "lines",
        "name": found.title,
        "line": {"color": found.colour, "width": 1.3},
        "fill": "tozeroy",
        "fillcolor": translucent(found.colour, 0.16),
    }
