"""Labels the selected or lassoed stations over the brushed range, and lists the labels."""

from typing import Any

import dash_mantine_components as dmc
import polars as pl
from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.rivers.looks import named
from dashboards.rivers.ranking import chips
from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import name_field, pressed, reporting, signature
from dashboards.shell.exploring import among, between, explore_link
from dashboards.shell.labels import label_table
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.settings_form import typed_time
from dashboards.shell.widgets import box, change, control, link, text
from vastream.core.wording import counted, stamp, when
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.statuses import STATUSES
from vastream.tasks.copies.names import RECORDS
from vastream.tasks.labels import Label, standing
from vastream.tasks.rivers.training import label_stations


def _subjects(scene: Scene) -> list[str]:
    if view.lasso(scene):
        return view.listed(scene)["station"].to_list()
    return [scene.text("station")] if scene.text("station") else view.chosen(scene)["station"].to_list()


@panel("labelling", "Label")
def selection(scene: Scene) -> list[Component]:
    stations, (start, end) = _subjects(scene), view.brushed(scene)
    who = stations[0][:60] if len(stations) == 1 else counted(len(stations), "station")
    how = "Click a station or lasso some on the map, and drag across the history for a range."
    readings = explore_link(scene, RECORDS, among("station", stations), between("time", start, end))
    chosen = html.P([html.B(who), f" from {when(start)} to {when(end)} UTC. ", readings])
    return [box(how, "about"), chips(scene), chosen]


def label_form() -> Component:
    ends = [
        dmc.TextInput(id=control(side), label=f"{label} (UTC)", placeholder="this window", debounce=True)
        for side, label in (("from", "Start"), ("to", "End"))
    ]
    author = name_field("labels")
    buttons = [html.Button(named(each), id={"label": each}, className="button") for each in STATUSES]
    sensor = dmc.Autocomplete(
        id="label-sensor",
        label="Faulty sensor",
        description="Its readings then leave the cleaned series.",
        placeholder="not known",
        data=list(ATTRIBUTES),
    )
    return box(
        [box(ends, "pair"), author, sensor, text("It really was", "asks"), box(buttons, "pair")], "form"
    )


def _rows(scene: Scene) -> pl.DataFrame:
    return standing(scene.moment.stream).rename({"subject": "station"})


@panel("labels", "Labels", _rows)
def label_list(scene: Scene) -> list[Component]:
    none = "There is no label yet. Say what a station really was, and the model can learn it."
    return label_table(scene, ["Stations", "Status", "When (UTC)"], _row, none)


def _row(label: Label) -> list[Any]:
    first, others = label.subjects[0], len(label.subjects) - 1
    visit = change(
        station=first, lasso="", at=stamp(label.end), **{"from": stamp(label.start), "to": stamp(label.end)}
    )
    return [
        link(first + (f" and {others:,} more" if others else ""), visit),
        [
            text(named(label.label), "together" + " undone" * label.undone),
            box(label.sensor or "", "dim small"),
        ],
        f"{when(label.start)} – {when(label.end)}",
    ]


@callback(
    Input({"label": ALL}, "n_clicks"),
    State({"author": "labels"}, "value"),
    State(control("from"), "value"),
    State(control("to"), "value"),
    State("label-sensor", "value"),
    State("scene", "data"),
    prevent_initial_call=True,
)
@needs(ANALYST, "label stations")
def _label(
    _: list[int],
    author: str | None,
    start: str | None,
    end: str | None,
    sensor: str | None,
    data: dict[str, Any],
) -> None:
    status, scene = pressed()["label"], Scene(**data)
    with reporting():
        window = scene.moment.window
        ends = typed_time(start) or window.start, typed_time(end) or window.end
        faulty = (sensor or "").strip() * (status == "faulty") or None
        label_stations(scene.moment.stream, _subjects(scene), *ends, status, signature(author), faulty)
