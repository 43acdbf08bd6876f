"""Labels the selected or lassoed stations over the brushed range, and lists the labels."""

from typing import Any

import dash_mantine_components as dmc
import polars as pl
from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.rivers.looks import named
from dashboards.rivers.ranking import chips
from dashboards.shell.notices import pressed, reporting
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.settings_form import typed_time
from dashboards.shell.widgets import box, change, control, link, table, text
from vastream.core.wording import counted, stamp, when
from vastream.rivers.statuses import STATUSES
from vastream.tasks.labels import Label, labels, standing, undo_label
from vastream.tasks.moments import kept
from vastream.tasks.rivers.training import label_stations
from vastream.tasks.streams import open_stream

_SHOWN = 30


def _subjects(scene: Scene) -> list[str]:
    if view.lasso(scene):
        return view.listed(scene)["station"].to_list()
    return [scene.text("station")] if scene.text("station") else view.chosen(scene)["station"].to_list()


@panel("labelling", "Label")
def selection(scene: Scene) -> list[Component]:
    stations, (start, end) = _subjects(scene), view.brushed(scene)
    who = stations[0][:60] if len(stations) == 1 else counted(len(stations), "station")
    how = "Click a station or lasso some on the map, and drag across the history for a range."
    return [box(how, "about"), chips(scene), html.P([html.B(who), f" from {when(start)} to {when(end)} UTC"])]


def label_form() -> Component:
    ends = [
        dmc.TextInput(id=control(side), label=f"{label} (UTC)", placeholder="this window", debounce=True)
        for side, label in (("from", "Start"), ("to", "End"))
    ]
    author = dmc.TextInput(id="author", label="Your name", required=True, persistence=True)
    buttons = [html.Button(named(each), id={"label": each}, className="button") for each in STATUSES]
    return box([box(ends, "pair"), author, text("It really was", "asks"), box(buttons, "pair")], "form")


def _rows(scene: Scene) -> pl.DataFrame:
    return standing(scene.moment.stream).rename({"subject": "station"})


@panel("labels", "Labels", _rows)
def label_list(scene: Scene) -> list[Component]:
    if not (found := _labels(scene.stream, scene.revision)):
        raise Blank("There is no label yet. Say what a station really was, and the model can learn it.")
    more = [box(f"{len(found) - _SHOWN:,} more are in the CSV.", "about")] * (len(found) > _SHOWN)
    return [
        table(["Stations", "Status", "When (UTC)", "By", ""], map(_row, found[: -_SHOWN - 1 : -1])),
        *more,
    ]


@kept
def _labels(stream: str, revision: str) -> list[Label]:
    return labels(open_stream(stream))


def _row(label: Label) -> list[Any]:
    first, others = label.subjects[0], len(label.subjects) - 1
    visit = change(
        station=first, lasso="", at=stamp(label.end), **{"from": stamp(label.start), "to": stamp(label.end)}
    )
    verb = "Restore" if label.undone else "Undo"
    return [
        link(first + (f" and {others:,} more" if others else ""), visit),
        text(named(label.label), "together" + " undone" * label.undone),
        f"{when(label.start)} – {when(label.end)}",
        label.author,
        box(
            html.Button(verb, id={"undo": label.number, "undone": not label.undone}, className="button"),
            "actions",
        ),
    ]


@callback(
    Input({"label": ALL}, "n_clicks"),
    State("author", "value"),
    State(control("from"), "value"),
    State(control("to"), "value"),
    State("scene", "data"),
    prevent_initial_call=True,
)
def _label(
    _: list[int], author: str | None, start: str | None, end: str | None, data: dict[str, Any]
) -> None:
    status, scene = pressed()["label"], Scene(**data)
    with reporting():
        window = scene.moment.window
        ends = typed_time(start) or window.start, typed_time(end) or window.end
        label_stations(scene.moment.stream, _subjects(scene), *ends, status, author or "")


@callback(Input({"undo": ALL, "undone": ALL}, "n_clicks"), State("scene", "data"), prevent_initial_call=True)
def _undo(_: list[int], scene: dict[str, Any]) -> None:
    button = pressed()
    with reporting():
        undo_label(Scene(**scene).moment.stream, button["undo"], undone=button["undone"])
