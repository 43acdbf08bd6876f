"""A station's history, with its statuses, flags, filled values and neighbours (T2)."""

from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl
from dash.development.base_component import Component

from dashboards.alerts import pictures
from dashboards.alerts.links import alert_me
from dashboards.rivers import view
from dashboards.rivers.looks import look, number
from dashboards.rivers.ranking import chip
from dashboards.shell.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    TIME_AXIS,
    Figure,
    Trace,
    chart,
    one_legend,
    plain,
    plot,
    translucent,
)
from dashboards.shell.exploring import among, between, explore_link
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, choice, link, text
from vastream.core.windows import format_duration
from vastream.core.wording import length, stamp, when
from vastream.rivers.attributes import ATTRIBUTES, LEVELS
from vastream.rivers.habits import SERIES
from vastream.rivers.statuses import STATUSES
from vastream.rivers.titles import title, unit, with_unit
from vastream.tasks.copies.names import RECORDS
from vastream.tasks.rivers.history import readings_of, rows_of, spells, thinned, with_breaks
from vastream.tasks.rivers.stations import along_the_river

_ROWS, _MOST_ROWS, _MOST_CHIPS, _POINTS, _MARKS, _SPELLS = 3, 6, 24, 1_000, 300, 500
# What best shows each status, after any flagged sensor.
_TELLING = {
    "flood": ("precipitation", "turbidity", "conductance", "salinity"),
    "eutrophic": ("phosphorus", "oxygen", "ph"),
}
_MARKERS = {
    "Failed": {"symbol": "x", "color": RED, "size": 7},
    "Suspect": {"symbol": "triangle-up-open", "color": ORANGE, "size": 8, "line": {"width": 1.5}},
    "Filled": {"symbol": "circle-open", "color": PURPLE, "size": 6, "line": {"width": 1.5}},
}


def _station(scene: Scene) -> str:
    return scene.text("station") or str(view.in_focus(scene)["station"])


def _rows(scene: Scene) -> pl.DataFrame:
    return readings_of(scene.moment, (_station(scene),), view.period(scene))


@panel("readings", "History", _rows)
def history(scene: Scene) -> list[Component]:
    if scene.text("phase") == "explain" and not scene.time("at"):
        # It would add to each live update of a phase that has five charts already.
        here = change(station=_station(scene), at=stamp(scene.moment.window.start))
        raise Blank(link("Stay at this window, and show the station's readings", here))
    moment, station, period, rows = scene.moment, _station(scene), view.period(scene), _rows(scene)
    periods = [
        chip(key.replace("366d", "1y"), "period", key, format_duration(period)) for key in view.PERIODS
    ]
    if rows.is_empty():
        raise Blank([f"{station[:60]} has no reading in the last {length(period)}.", box(periods, "chips")])
    known = sorted(rows["attribute"].unique(), key=lambda name: ([*ATTRIBUTES, name].index(name), name))
    shown = [each for each in scene.text("series").split("|") if each in known][:_MOST_ROWS] or _telling(
        scene, rows, known
    )
    sides = {each: side for side, others in along_the_river(moment, station).items() for each in others[:2]}
    others = readings_of(moment, tuple(sides), period) if sides else rows.clear()
    others = others.with_columns(side=pl.col("station").replace(sides)).filter(
        pl.col("flag").ne_missing("fail")
    )
    figure = history_figure(
        rows, others, spells(rows_of(moment, "timeline", station, period)), shown, period, moment.window.end
    )
    if scene.time("from") or scene.time("to"):
        figure["layout"]["shapes"] = [_band(*view.brushed(scene))]
    figure["layout"]["selectionrevision"] = scene.text("from") + scene.text("to")
    flagged = set(rows.drop_nulls("flag")["attribute"])
    toggles = [_toggle(each, shown, each in flagged, station) for each in known[:_MOST_CHIPS]]
    links = _explore(scene, rows.filter(pl.col("attribute").is_in(shown)), shown)
    links += alert_me("stations", "Alert me of this station", stream=scene.stream, station=station)
    bar = box([box(toggles, "chips"), box(periods, "chips"), *links], "bar")
    return [bar, chart("readings", figure), *pictures.of_station(scene.stream, station)]


def _explore(scene: Scene, rows: pl.DataFrame, shown: list[str]) -> list[Component]:
    """Links to what is drawn or brushed, and to a flagged reading that was clicked."""
    end, is_brushed = scene.moment.window.end, scene.time("from") or scene.time("to")
    start, end = view.brushed(scene) if is_brushed else (end - view.period(scene), end)
    steps = among("station", [_station(scene)]), among("attribute", shown), between("time", start, end)
    links = {"The selected range" if is_brushed else "These readings": explore_link(scene, RECORDS, *steps)}
    flagged = rows.drop_nulls("flag")
    if flagged["time"].is_between(start, end, closed="left").any():
        links["Their flags"] = explore_link(scene, "flags", *steps)
    at = (scene.time("at") or end).astimezone(UTC)
    if scene.time("at") and (clicked := flagged.filter(time=at)).height:
        instant = between("time", at, at + timedelta(microseconds=1))
        sensors = (among(each, clicked[each].unique().sort().to_list()) for each in SERIES)
        links[f"Flagged at {when(at)}"] = explore_link(scene, RECORDS, *sensors, instant)
    return [text([text(f"{what}: ", "dim"), each], "small") for what, each in links.items()]


def history_figure(
    rows: pl.DataFrame,
    others: pl.DataFrame,
    statuses: pl.DataFrame,
    shown: list[str],
    period: timedelta,
    end: datetime,
) -> Figure:
    traces, height = _strip(statuses), 0.93 / len(shown)
    layout: dict[str, Any] = {"annotations": []}
    for at, name in enumerate(shown):
        own, beside, top = f"y{2 * at + 2}", f"y{2 * at + 3}", 0.93 - at * height
        axis = {
            "gridcolor": translucent(GREY, 0.22),
            "zeroline": False,
            "fixedrange": True,
            "nticks": 4,
            "automargin": True,
        }
        layout[f"yaxis{own[1:]}"] = axis | {"domain": [max(top - height, 0), top - 0.2 * height]}
        # Rivers differ in size, so the neighbours' lines show their shape alone.
        layout[f"yaxis{beside[1:]}"] = {"overlaying": own, "visible": False, "fixedrange": True}
        traces += _neighbours(others.filter(attribute=name), name, period, beside)
        traces += _series(rows.filter(attribute=name), name, period, own)
        heading = {
            "text": f"<b>{plain(with_unit(name))}</b>",
            "x": 0,
            "y": top - 0.2 * height,
            "yanchor": "bottom",
        }
        layout["annotations"].append(heading | {"xref": "paper", "yref": "paper", "showarrow": False})
    start = max(end - period, min(rows["time"]))
    x = TIME_AXIS | {"range": [stamp(start), stamp(end)], "anchor": f"y{2 * len(shown)}"}
    strip = {"domain": [0.94, 1], "visible": False, "range": [-1, 1]}
    return plot(one_legend(traces), x, strip, dragmode="select", selectdirection="h", **layout)


def _telling(scene: Scene, rows: pl.DataFrame, known: list[str]) -> list[str]:
    station = next(iter(view.chosen(scene).to_dicts()), {})
    suspect = [station["suspect"]] if station.get("status") == "faulty" else []
    flagged = (
        rows.drop_nulls("flag")
        .sort("time", descending=True, maintain_order=True)["attribute"]
        .head(1)
        .to_list()
    )
    level = [each for each in LEVELS if each in known][:1]
    telling = _TELLING.get(station.get("status", ""), ())
    order = [
        *suspect,
        *(telling if station.get("status") == "eutrophic" else ()),
        *level,
        *telling,
        *flagged,
        *known,
    ]
    return [each for each in dict.fromkeys(order) if each in known][:_ROWS]


def _toggle(name: str, shown: list[str], flagged: bool, station: str) -> Component:
    after = [each for each in shown if each != name] if name in shown else [*shown[1 - _MOST_ROWS :], name]
    label = [title(name)[:30], *([text("!", "failed")] if flagged else [])]
    tip = "Has flagged readings" if flagged else None
    return choice(
        label,
        change(series="|".join(after), station=station),
        "chip",
        name in shown,
        title=tip,
    )


def _strip(statuses: pl.DataFrame) -> list[Trace]:
    traces = []
    for status in reversed(STATUSES):
        if runs := statuses.filter(status=status).tail(_SPELLS)["start", "end"].rows():
            line = {"color": translucent(look(status).colour, 0.35 if status == "normal" else 1), "width": 10}
            x = [each for run in runs for each in (*map(stamp, run), None)]
            points = {
                "x": x,
                "y": [0, 0, None] * len(runs),
                "customdata": [each and change(at=each) for each in x],
            }
            tip = f"{look(status).title}, %{{x|%-d %b %H:%M}}<extra></extra>"
            traces.append(
                {
                    "type": "scatter",
                    "mode": "lines",
                    "name": look(status).title,
                    "line": line,
                    "hovertemplate": tip,
                    **points,
                }
            )
    return traces


def _series(rows: pl.DataFrame, name: str, period: timedelta, axis: str) -> list[Trace]:
    # An impossible value would flatten all the others, so it is marked at the edge.
    possible = pl.when(pl.col("test").ne_missing("range")).then("value")
    rows = rows.with_columns(read="value", value=possible)
    traces = []
    for at, sensor in enumerate(rows.partition_by("source_column")):
        legend, colour = ("Another sensor", GREEN) if at else ("Reading", BLUE)
        traces.append(_lines(_drawn(sensor, period), name, legend, axis, {"color": colour, "width": 1.6}))
    at_edge = pl.col("read").clip(pl.col("value").min().fill_null(0), pl.col("value").max().fill_null(0))
    marked = {
        "Failed": rows.with_columns(value=at_edge).filter(flag="fail"),
        "Suspect": rows.filter(flag="suspect"),
        "Filled": rows.filter("filled").with_columns(value="cleaned", read="cleaned", test=None),
    }
    for kind, some in marked.items():
        some = some.gather_every(some.height // _MARKS + 1)
        tips = [
            f"{kind}{f': {test}' if test else ''}, {number(value)} {unit(name)}"
            for test, value in some["test", "read"].rows()
        ]
        trace = {
            "mode": "markers",
            "name": kind,
            "marker": _MARKERS[kind],
            "text": tips,
            "unselected": {"marker": {"opacity": 1}},
        }
        tip = {"hovertemplate": "%{text}<br>%{x|%-d %b %H:%M} UTC<extra></extra>"}
        # Plotly brushes only where there is a trace of marks, even an empty one.
        traces += [_at(some, axis) | trace | tip] if some.height or kind == "Failed" else []
    return traces


def _neighbours(rows: pl.DataFrame, name: str, period: timedelta, axis: str) -> list[Trace]:
    traces = []
    for some in rows.unique(["station", "time"], keep="first", maintain_order=True).partition_by("station"):
        side, value = some["side"][0], pl.col("value")
        line = {
            "color": translucent(GREY, 0.8),
            "width": 0.9,
            "dash": "dot" if side == "upstream" else "dash",
        }
        trace = _lines(some := _drawn(some, period), name, f"{side.title()} (own scale)", axis, line)
        scaled = some.select(((value - value.min()) / (value.max() - value.min())).fill_nan(0).round(3))
        trace |= {"text": trace["y"], "y": scaled.to_series().to_list()}
        traces.append(trace | {"hovertemplate": trace["hovertemplate"].replace("%{y", "%{text")})
    return traces


def _drawn(series: pl.DataFrame, period: timedelta) -> pl.DataFrame:
    return with_breaks(thinned(series, period, _POINTS))


def _lines(rows: pl.DataFrame, name: str, legend: str, axis: str, line: dict[str, Any]) -> Trace:
    who = plain(f"{rows['station'][0]}, {rows['source_column'][0]}").replace("%", "&#37;")
    tip = f"%{{y:.5~g}} {unit(name)}<br>%{{x|%-d %b %H:%M}} UTC<br>{who}<extra></extra>"
    mode = "lines" if rows.height > 30 else "lines+markers"
    trace = {"mode": mode, "name": legend, "line": line, "marker": {"size": 3}, "hovertemplate": tip}
    return _at(rows, axis) | trace


def _at(rows: pl.DataFrame, axis: str) -> Trace:
    times = rows["time"].dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "type": "scatter",
        "yaxis": axis,
        "x": times.to_list(),
        "y": rows["value"].to_list(),
        "customdata": ("at=" + times).to_list(),
    }


def _band(start: datetime, end: datetime) -> dict[str, Any]:
    ends = {"x0": stamp(start), "x1": stamp(end), "y0": 0, "y1": 1, "yref": "paper"}
    return {
        "type": "rect",
        "fillcolor": translucent(ORANGE, 0.16),
        "line": {"width": 0},
        "layer": "below",
        **ends,
    }
