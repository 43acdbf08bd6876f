"""The form that launches any workflow. Its fields are the workflow's own."""

from itertools import groupby
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, State, callback, ctx, html
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import NAME, launch, pressed, reporting
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import KEPT, box, labelled, tabs
from vastream.core.workflow import Field, Workflow
from vastream.tasks.streams import list_streams, open_stream
from vastream.tasks.workflows.catalog import catalog

_EXAMPLES = {
    "time": "2024-03-04 17:30",
    "duration": "such as 30m",
    "lines": "KEY=VALUE,VALUE",
    "names": "with commas between",
}


@panel("launch", "Launch")
def launch_form(scene: Scene) -> list[Component]:
    workflows = catalog().workflows
    found = next((each for each in workflows if each.name == scene.text("workflow")), None) or _usual(
        scene, workflows
    )
    rows = [
        box(tabs("workflow", {each.name: each.title for each in some}, found.name, "chip"), "chips")
        for _, some in groupby(workflows, lambda each: each.pipeline)
    ]
    sections = {
        name: [_field(scene, found, each) for each in some]
        for name, some in groupby(found.fields, lambda each: each.section)
    }
    plain = sections.pop("", [])
    folded = [
        dmc.AccordionItem(
            [dmc.AccordionControl(name, **labelled(name)), dmc.AccordionPanel(fields)], value=name
        )
        for name, fields in sections.items()
    ]
    start = html.Button(f"Start: {found.title}", id={"launch": found.name}, className="button primary")
    return [
        box([*rows, box(found.about, "about"), *plain], "padded"),
        box(dmc.Accordion(folded, multiple=True, keepMountedMode="display-none"), "fields"),
        box(start, "submit"),
    ]


def _usual(scene: Scene, workflows: list[Workflow]) -> Workflow:
    pipeline = open_stream(scene.stream).pipeline.name if scene.edition else None
    return next((each for each in workflows if pipeline and each.pipeline == pipeline), workflows[0])


def _field(scene: Scene, workflow: Workflow, field: Field) -> Any:
    common = {
        "id": {"field": field.key, "of": workflow.name},
        "label": field.title + " (UTC)" * (field.type == "time"),
        "description": field.description,
        "className": "field",
        **KEPT,
    }
    if field.key == "stream":
        names = sorted(list_streams(workflow.pipeline, awaiting=True))
        return dmc.Select(data=names, value=scene.stream if scene.stream in names else None, **common)
    if field.type == "boolean":
        return dmc.Select(
            data=[{"value": "true", "label": "Yes"}, {"value": "false", "label": "No"}], **common
        )
    # Numbers are text too, as in the settings form.
    return (dmc.Textarea if field.type == "lines" else dmc.TextInput)(
        placeholder=_EXAMPLES.get(field.type, ""), **common
    )


@callback(
    Input({"launch": ALL}, "n_clicks"),
    State({"field": ALL, "of": ALL}, "value"),
    NAME,
    prevent_initial_call=True,
)
@needs(ANALYST, "launch a workflow")
def _launch(_: list[int], __: list[Any], name: str | None) -> None:
    button = pressed()
    with reporting():
        launch(
            button["launch"],
            {each["id"]["field"]: each.get("value") or None for each in ctx.states_list[0]},
            name,
        )
