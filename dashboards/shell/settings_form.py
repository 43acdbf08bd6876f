"""The form that replays history with other settings. Its fields come from the pipeline's settings model."""

from itertools import groupby
from typing import Any
from urllib.parse import parse_qsl

import dash_mantine_components as dmc
from dash import ALL, Input, State, callback, ctx, html
from dash.development.base_component import Component

from dashboards.shell.notices import go, pressed, reporting
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene, parse_time
from dashboards.shell.widgets import box, text
from vastream.core.errors import InputError
from vastream.core.settings import Setting
from vastream.tasks.refine import start_replay
from vastream.tasks.streams import sources


@panel("settings", "Try other settings")
def settings_form(scene: Scene) -> list[Component]:
    """The live settings, with those of the `try` parameter filled in."""
    stream = scene.moment.stream
    settings, tried = stream.settings(scene.live_version), dict(parse_qsl(scene.text("try")))
    known = sorted(sources(stream))
    groups = [
        dmc.AccordionItem(
            [
                dmc.AccordionControl(_group_title(settings, group)),
                dmc.AccordionPanel([_field(each, tried.get(each.key), known) for each in members]),
            ],
            value=group or "stream",
        )
        for group, members in groupby(settings.describe(), lambda each: each.key.rpartition(".")[0])
    ]
    opened = [key.rpartition(".")[0] or "stream" for key in tried] or ["stream"]
    month = f"{scene.moment.window.start:%Y-%m-01}"
    ends = [_end("start", "From (UTC)", "the beginning", month), _end("end", "To (UTC)", "now", month)]
    replay = html.Button("Replay as a new version", id={"replay": "start"}, className="button primary")
    return [
        box(dmc.Accordion(groups, multiple=True, value=opened, keepMountedMode="display-none"), "fields"),
        box([box(ends, "pair"), replay, text("The live stream goes on meanwhile.", "dim")], "submit"),
    ]


def _group_title(settings: Any, group: str) -> str:
    return (type(settings).model_fields[group].title or group.title()) if group else "Windows"


def _field(setting: Setting, tried: str | None, known_sources: list[str]) -> Any:
    common = {
        "id": {"setting": setting.key},
        "label": setting.title + (f" ({setting.unit})" if setting.unit else ""),
        "description": setting.description,
        "className": "field" if tried is None else "field tried",
    }
    value = setting.value if tried is None else tried
    if setting.type is tuple:
        offered = known_sources if setting.key.endswith("sources") else []
        names = setting.value if tried is None else tried.split(",")
        return dmc.TagsInput(value=names, data=offered, placeholder="Type and press Enter", **common)
    # Numbers are text too: the model checks them, and says what is wrong better than a clamped field does.
    return dmc.TextInput(value=str(value), placeholder=f"{setting.low} to {setting.high}", **common)


def _end(side: str, label: str, unset: str, month: str) -> Any:
    shown = {"valueFormat": "D MMM HH:mm", "clearable": True, "defaultDate": month}
    return dmc.DateTimePicker(id={"range": side}, label=label, placeholder=unset, **shown)


@callback(
    Input({"replay": ALL}, "n_clicks"),
    State({"setting": ALL}, "value"),
    State({"range": ALL}, "value"),
    State("scene", "data"),
    prevent_initial_call=True,
)
def _replay(_: list[int], values: list[Any], ends: list[str | None], scene: dict[str, Any]) -> None:
    pressed()
    changes = {field["id"]["setting"]: value for field, value in zip(ctx.states_list[0], values, strict=True)}
    with reporting():
        stream = Scene(**scene).moment.stream
        if (live := stream.settings()).changed(changes) == live and not stream.cursor().late:
            raise InputError("these are the live settings. Change at least one.")
        go(compare=start_replay(stream, changes, *(parse_time(each or "") for each in ends)).version)
