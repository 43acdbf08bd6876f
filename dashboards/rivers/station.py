"""The selected station: its status, its neighbours on the river and its latest values."""

from typing import Any

import polars as pl
from dash import html
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.rivers.looks import NO_READINGS, named, number
from dashboards.rivers.model import model_note
from dashboards.rivers.ranking import reason
from dashboards.shell.exploring import among, explore_link
from dashboards.shell.notes import pinned
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link, table, terms, text
from vastream.core.wording import when
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.titles import summed
from vastream.tasks.copies.names import RECORDS
from vastream.tasks.rivers.reasons import chief_reasons
from vastream.tasks.rivers.stations import along_the_river, standings, weights


@panel("station", "Selected station", view.chosen)
def station(scene: Scene) -> list[Any]:
    found = view.in_focus(scene)
    found["reason"] = chief_reasons(view.chosen(scene), weights(scene.moment)).item()
    why = link("Why?", change(phase="explain", station=found["station"]))
    facts: dict[str, Any] = {
        "Status": [
            *named(found["status"]),
            text(f" {found['probability']:.0%} sure ", "dim"),
            why,
            box(reason(found), "dim"),
        ],
        "Cluster": named(found["cluster"]),
        "Last read": f"{when(found['seen'])} UTC",
        "Readings": explore_link(scene, RECORDS, among("station", [found["station"]])),
    }
    for side, others in along_the_river(scene.moment, found["station"]).items():
        if others:
            facts[side.title()] = _neighbours(scene, others)
    facts["Notes"] = pinned(scene, "station", found["station"])
    values = [[summed(name), number(found[name])] for name in ATTRIBUTES if found[name] is not None]
    return [
        html.H3(view.called(found)),
        terms(facts),
        model_note(scene),
        table(["Latest values", ""], values, [1]) if values else box("It has no sound value now.", "about"),
    ]


def _neighbours(scene: Scene, stations: list[str]) -> list[Component]:
    statuses = dict(
        standings(scene.moment).filter(pl.col("station").is_in(stations))["station", "status"].rows()
    )
    return [
        box(
            [
                link(each, view.choose(each)),
                " ",
                *named(statuses.get(each, NO_READINGS)),
            ],
            "line",
        )
        for each in stations[:4]
    ]
