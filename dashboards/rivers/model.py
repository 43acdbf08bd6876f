"""The live model, its drift, and the forms that retrain (T5) and recluster (T6)."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import NAME, launch, pressed, reporting
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.settings_form import try_settings, typed_time
from dashboards.shell.widgets import KEPT, box, change, link, text
from vastream.core.wording import counted, when
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.settings import MAX_CLUSTERS
from vastream.rivers.statuses import FEATURES
from vastream.rivers.titles import title
from vastream.tasks.rivers.compare import drift_of
from vastream.tasks.rivers.stations import weights


def model_note(scene: Scene) -> Component:
    refine = change(phase="refine")
    if (training := scene.moment.given.get("training")) is None:
        return box(
            [
                text("Rules", "badge warm"),
                " No model is trained yet, so statuses come from built-in rules. ",
                link("Teach it", refine),
            ],
            "about note",
        )
    until, labels, *_ = training.row(0)
    said: list[Any] = [
        text("Trained", "badge cool"),
        f" on {counted(labels, 'label')} up to {when(until)} UTC. ",
    ]
    if (drift := drift_of(scene.moment, scene.revision)) and (drift.moved or drift.worse):
        said += [text("Drift", "badge bad"), " ", link("Retrain", refine)]
    return box(said, "about note")


@panel("model", "Status model", lambda scene: weights(scene.moment))
def model(scene: Scene) -> list[Component]:
    if "training" not in scene.moment.given:
        return [
            box(
                [
                    text("Rules", "badge warm"),
                    " Statuses come from built-in rules. Label two statuses or more, then retrain.",
                ],
                "about",
            )
        ]
    until, labels, rows, errors = scene.moment.given["training"].row(0)
    trained = f" on {counted(labels, 'label')} up to {when(until)} UTC."
    trained += f" It gets {errors:.0%} of their {counted(rows, 'row')} wrong."
    return [box([text("Trained", "badge cool"), trained], "about"), box(_drift(scene), "about")]


def _drift(scene: Scene) -> list[Any]:
    if (drift := drift_of(scene.moment, scene.revision)) is None:
        return ["Too little has come since training to tell drift."]
    shifts = [f"{title(name)} ({shift:.2f})" for name, shift in drift.shifts.rows()]
    errors = (
        "" if drift.errors_now is None else f" It gets {drift.errors_now:.0%} of later labelled rows wrong."
    )
    if drift.moved or drift.worse:
        moved = f" In the last day these have moved: {', '.join(shifts[: len(drift.moved)][:4])}." * bool(
            drift.moved
        )
        return [text("Drift", "badge bad"), moved, errors, " Label recent readings and retrain."]
    return [text("No drift", "badge good"), f" The largest shift is {shifts[0]}.", errors]


def retrain_form() -> Component:
    until = dmc.TextInput(
        id="train-until",
        label="Train up to (UTC)",
        description="Later labels then test the model.",
        placeholder="the last label",
        **KEPT,
    )
    without = dmc.MultiSelect(
        id="train-without",
        label="Leave out",
        placeholder="no feature",
        data=_choices(FEATURES),
        value=[],
        **KEPT,
    )
    return box(
        [until, without, html.Button("Retrain", id={"retrain": "model"}, className="button primary")], "form"
    )


@panel("grouping", "Clusters")
def recluster_form(scene: Scene) -> Component:
    live = scene.moment.stream.settings(scene.live_version).cluster
    choices = [
        {"group": "Attributes", "items": _choices(ATTRIBUTES)},
        {"group": "Features", "items": _choices(FEATURES)},
    ]
    fields = [
        dmc.TextInput(
            id="cluster-k",
            label="Number of clusters (k)",
            value=str(live.k),
            placeholder=f"2 to {MAX_CLUSTERS}",
            **KEPT,
        ),
        dmc.MultiSelect(
            id="cluster-features",
            label="Group by",
            data=choices,
            value=list(live.features),
            searchable=True,
            clearable=True,
            **KEPT,
        ),
        html.Button("Recluster", id={"recluster": "stations"}, className="button primary"),
    ]
    return box(fields, "form")


def _choices(names: Any) -> list[dict[str, str]]:
    return [{"value": name, "label": title(name)} for name in names]


@callback(
    Input({"retrain": ALL}, "n_clicks"),
    State("train-until", "value"),
    State("train-without", "value"),
    NAME,
    State("scene", "data"),
    prevent_initial_call=True,
)
@needs(ANALYST, "retrain the model")
def _retrain(
    _: list[int], until: str | None, without: list[str], name: str | None, scene: dict[str, Any]
) -> None:
    pressed()
    with reporting():
        given = {"retrain": True, "test_from": typed_time(until), "leave_out": without or None}
        launch("rivers_refine", {"stream": scene["stream"], **given}, name, by="")


@callback(
    Input({"recluster": ALL}, "n_clicks"),
    State("cluster-k", "value"),
    State("cluster-features", "value"),
    NAME,
    State("scene", "data"),
    prevent_initial_call=True,
)
@needs(ANALYST, "cluster again")
def _recluster(_: list[int], k: str, features: list[str], name: str | None, scene: dict[str, Any]) -> None:
    pressed()
    try_settings(Scene(**scene), {"cluster.k": k, "cluster.features": features}, name, by="cluster")
