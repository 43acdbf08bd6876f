"""The form that replays history with other settings. Its fields come from the pipeline's settings model."""

from datetime import datetime, timedelta
from itertools import groupby
from typing import Any
from urllib.parse import parse_qsl

import dash_mantine_components as dmc
from dash import ALL, Input, State, callback, ctx, html
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import NAME, launch, pressed, reporting
from dashboards.shell.panels import panel
from dashboards.shell.runs import workflows_page
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import KEPT, box, labelled, text
from vastream.core.settings import Setting
from vastream.core.windows import parse_time
from vastream.tasks.status import sources


@panel("settings", "Try other settings")
def settings_form(scene: Scene) -> list[Component]:
    """The live settings, with those of the `try` parameter filled in."""
    stream = scene.moment.stream
    settings, tried = stream.settings(scene.live_version), dict(parse_qsl(scene.text("try")))
    known, first = sorted(sources(stream)), stream.cursor().first or scene.moment.window.start
    grouped = groupby(settings.describe(), lambda each: _group(each.key))
    groups = [_fields(group, list(members), tried, known) for group, members in grouped]
    opened = [_group(key) for key in tried]
    ends = [
        dmc.TextInput(id={"range": side}, label=f"{side} (UTC)", placeholder=unset, description=example)
        for side, unset, example in (
            ("From", "the beginning", f"Such as {first:%Y-%m-%d}"),
            ("To", "now", f"or {first + timedelta(days=1):%Y-%m-%d} 06:00"),
        )
    ]
    sweep = workflows_page(
        "Sweep values", "link", stream=stream.name, workflow=f"{stream.pipeline.name}_refine"
    )
    replay = html.Button("Replay as a new version", id={"replay": "start"}, className="button primary")
    return [
        box(dmc.Accordion(groups, multiple=True, value=opened, keepMountedMode="display-none"), "fields"),
        box(
            [box(ends, "pair"), replay, text(["The live stream goes on meanwhile. ", sweep], "dim")], "submit"
        ),
    ]


def _group(key: str) -> str:
    return key.rpartition(".")[0] or "windows"


def _fields(group: str, members: list[Setting], tried: dict[str, str], known_sources: list[str]) -> Any:
    contents = text(", ".join(each.title for each in members), "dim small contents")
    fields = [_field(each, tried.get(each.key), known_sources) for each in members]
    heading = dmc.AccordionControl([group.title(), contents], **labelled(group.title()))
    return dmc.AccordionItem([heading, dmc.AccordionPanel(fields)], value=group)


def _field(setting: Setting, tried: str | None, known_sources: list[str]) -> Any:
    common = {
        "id": {"setting": setting.key},
        "label": setting.title + (f" ({setting.unit})" if setting.unit else ""),
        "description": setting.description,
        **KEPT,
        "className": "field" if tried is None else "field tried",
    }
    value = setting.value if tried is None else tried
    if setting.type is tuple:
        offered = known_sources if setting.key.endswith("sources") else []
        names = setting.value if tried is None else tried.split(",")
        return dmc.TagsInput(value=names, data=offered, placeholder="Type and press Enter", **common)
    # Numbers are text too: the model checks them, and says what is wrong better than a clamped field does.
    return dmc.TextInput(
        value=str(value), placeholder=f"{setting.low} to {setting.high}" * (setting.low is not None), **common
    )


def typed_time(typed: str | None) -> datetime | None:
    return parse_time("the time", typed) if typed and typed.strip() else None


def try_settings(
    scene: Scene,
    changes: dict[str, Any],
    name: str | None,
    start: str | None = None,
    end: str | None = None,
    **view: str,
) -> None:
    """Launch the refine workflow with those that differ from the live ones."""
    with reporting():
        stream = scene.moment.stream
        differing = (live := stream.settings()).differences(live.changed(changes))
        given = {"stream": stream.name, "start": typed_time(start), "end": typed_time(end)}
        launch(
            f"{stream.pipeline.name}_refine",
            given | {key: new for key, (_, new) in differing.items()},
            name,
            **view,
        )


@callback(
    Input({"replay": ALL}, "n_clicks"),
    State({"setting": ALL}, "value"),
    State({"range": ALL}, "value"),
    NAME,
    State("scene", "data"),
    prevent_initial_call=True,
)
@needs(ANALYST, "try other settings")
def _replay(
    _: list[int], values: list[Any], ends: list[str | None], name: str | None, scene: dict[str, Any]
) -> None:
    pressed()
    changes = {field["id"]["setting"]: value for field, value in zip(ctx.states_list[0], values, strict=True)}
    try_settings(Scene(**scene), changes, name, *ends)
