"""A pipeline's result tables as they are: over time, in one window, and under two versions."""

from collections.abc import Mapping
from datetime import datetime
from itertools import islice

import polars as pl
from dash.development.base_component import Component

from dashboards.shell.charts import BLUE, GREY, ORANGE, TIME_AXIS, chart, plain, plot, titled
from dashboards.shell.exploring import between, explore_link
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.versions import ready_rival, what_differs
from dashboards.shell.widgets import box, change, table, tabs
from vastream.core.wording import counted, stamp
from vastream.reports.page import cell_text
from vastream.tasks import history
from vastream.tasks.copies.names import RECORDS
from vastream.tasks.moments import kept, totals
from vastream.tasks.streams import open_stream
from vastream.tasks.workflows.plain import total_title

_PERIOD, _SHOWN = 200, 200


def _name(scene: Scene) -> str:
    names = list(scene.moment.stream.pipeline.results)
    return scene.text("table") if scene.text("table") in names else names[0]


def _table(rows: pl.DataFrame) -> list[Component]:
    numbers = [at for at, kind in enumerate(rows.dtypes) if kind.is_numeric()]
    shown = table(rows.columns, ([*map(cell_text, each)] for each in rows.head(_SHOWN).rows()), numbers)
    return [shown, *[box(f"{rows.height - _SHOWN:,} more are in the CSV.", "about")] * (rows.height > _SHOWN)]


@kept
def _totals(stream: str, revision: str, version: int, name: str, end: datetime) -> pl.DataFrame:
    opened = open_stream(stream)
    found = history.windows(opened, version, end=end, last=_PERIOD)
    return totals(opened, version, name, found[0].start, end) if found else pl.DataFrame()


def _period(scene: Scene, version: int | None = None) -> pl.DataFrame:
    """The window in view lies in it, and stays put while the newest windows are stepped through."""
    moment = scene.moment
    end = moment.window.end + moment.settings.window * (_PERIOD // 2)
    return _totals(scene.stream, scene.revision, version or scene.version, _name(scene), end)


def _chart(scene: Scene, lines: Mapping[str, pl.DataFrame]) -> list[Component]:
    stream, name = scene.moment.stream, _name(scene)
    if not (lines := {title: each for title, each in lines.items() if each.height}):
        raise Blank(f"The table {name} has no rows around this time.")
    columns = next(iter(lines.values())).columns
    titles = {each: total_title(stream, name, each) for each in [*columns[2:], columns[1]]}
    column = scene.text("column") if scene.text("column") in titles else next(iter(titles))
    traces = [
        {
            "x": each["window_start"].dt.replace_time_zone(None).to_list(),
            "y": each[column].to_list(),
            "name": title,
            "mode": "lines+markers",
            "marker": {"size": 4},
            "line": {"color": colour, "dash": dash},
            "hoverinfo": "x+y",
            "customdata": [change(at=stamp(time)) for time in each["window_start"]],
        }
        for (title, each), colour, dash in zip(lines.items(), (BLUE, ORANGE), ("solid", "dot"), strict=False)
    ]
    at = scene.moment.window.start.replace(tzinfo=None)
    now = {
        "type": "line",
        "x0": at,
        "x1": at,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": GREY, "width": 1},
    }
    figure = plot(
        traces,
        TIME_AXIS,
        titled(plain(titles[column]), rangemode="tozero"),
        shapes=[now],
        showlegend=len(lines) > 1,
    )
    names = list(stream.pipeline.results)
    tables = [box(tabs("table", dict(zip(names, names, strict=True)), name, "chip"), "chips")] * (
        len(names) > 1
    )
    return [
        box([*tables, box(tabs("column", titles, column, "chip"), "chips")], "bar"),
        chart("totals", figure),
    ]


@panel("trend", "Over time", _period)
def trend(scene: Scene) -> list[Component]:
    return _chart(scene, {f"Version {scene.version}": _period(scene)})


def _rows(scene: Scene) -> pl.DataFrame:
    return scene.moment.table(_name(scene)).drop("window_start", "window_end")


@panel("rows", "Results of this window", _rows)
def rows(scene: Scene) -> list[Component]:
    if (found := _rows(scene)).is_empty():
        raise Blank(f"The table {_name(scene)} has no rows in this window.")
    return [box(_explore(scene, _name(scene), "window_start"), "about"), *_table(found)]


def _explore(scene: Scene, table: str, time: str) -> Component:
    return explore_link(scene, table, between(time, scene.moment.window.start, scene.moment.window.end))


def _records(scene: Scene, blocks: int | None = None) -> pl.DataFrame:
    stream, window = scene.moment.stream, scene.moment.window
    found = islice(history.records(stream, window.start, window.end), blocks)
    return pl.concat(
        [stream.pipeline.schema.to_frame(), *(each[stream.pipeline.schema.names()] for each in found)]
    )


@panel("records", "Records of this window", _records)
def records(scene: Scene) -> list[Component]:
    found = _records(scene, 1).head(_SHOWN).with_columns(pl.col("time").dt.to_string("%Y-%m-%d %H:%M:%S"))
    about = f"The first {counted(found.height, 'record')}, with times in UTC. The CSV has all. "
    return [box([about, _explore(scene, RECORDS, "time")], "about"), *_table(found)]


@panel("in-force", "Settings that made its results", lambda scene: scene.moment.settings.table())
def in_force(scene: Scene) -> list[Component]:
    return _table(scene.moment.settings.table().drop("range"))


@panel("both", "Old and new, side by side")
def comparison(scene: Scene) -> list[Component]:
    new, live = (
        ready_rival(scene, "Change a setting and replay. Both versions are charted here.").number,
        scene.live_version,
    )
    lines = {f"Version {live} (live)": _period(scene, live), f"Version {new}": _period(scene, new)}
    return [box(f"{what_differs(scene, live, new)}.", "about"), *_chart(scene, lines)]
