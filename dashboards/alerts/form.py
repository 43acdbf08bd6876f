"""The form for a new rule. The address fills it, and its preview follows what is typed."""

from contextlib import suppress
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, html
from dash.development.base_component import Component

from dashboards.alerts.fields import button, emptied, field, fields_of, typed
from dashboards.shell.access import ANALYST, concerning, may, needs, visitor
from dashboards.shell.actions import go, pressed, reporting, toast
from dashboards.shell.frame import SELECT
from dashboards.shell.panels import Blank, panel
from dashboards.shell.runs import way
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link, text
from vastream.core.errors import VastreamError
from vastream.core.wording import when
from vastream.rivers.statuses import STATUSES
from vastream.tasks.alerts import rules
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.alerts.looks import PIPELINES
from vastream.tasks.alerts.preview import preview
from vastream.tasks.alerts.rule import OWN, TROUBLES
from vastream.tasks.feeds.listing import FEEDS
from vastream.tasks.standing.naming import query_names
from vastream.tasks.streams import list_streams, open_stream

# Each kind's title, the parameter of the address that names its source, and where to get one.
_KINDS = {
    "events": ("Events", "stream", "There is no stream of posts yet. Add a feed on the Sources page."),
    "stations": ("Stations", "stream", "There is no stream of readings yet. Add a feed on the Sources page."),
    "feed": ("A silent feed", "feed", "There is no feed yet. Add one on the Sources page."),
    "query": ("A standing query", "query", "There is no standing query yet. Make one on the SQL page."),
}
# Each field's label, and what it means when it is empty.
_FIELDS = {
    "words": ("With the words", "Any"),
    "region": ("In the country or area", "Anywhere"),
    "least_posts": ("Least posts in a window", "Any"),
    "station": ("Only the station", "Any"),
    "lasso": ("Within the lasso", "Anywhere"),
    "silence": ("Silent for over", "15m"),
    "keys": ("Key columns", "The first"),
}
_CALM = {"feed": "0s", "query": "1m"}
_CLEARED = dict.fromkeys([*_FIELDS, "statuses", "feed", "query"], "")
# In milliseconds.
_TYPING = 250
# What is typed outlasts a redrawing, as when a channel is added.
_KEPT = {"persistence": True, "persistence_type": "memory"}


@panel("new-rule", "New rule")
def rule_form(scene: Scene) -> list[Component]:
    if not may(ANALYST):
        raise Blank("An analyst or an admin can add a rule.")
    kind = scene.text("kind") if scene.text("kind") in _KINDS else _usual(scene)
    chips = [
        link(title, change(**_CLEARED, kind=each), "chip" + " chosen" * (each == kind))
        for each, (title, _, _) in _KINDS.items()
    ]
    _, parameter, lacking = _KINDS[kind]
    if not (sources := _sources(kind)):
        return [box(chips, "chips"), box(lacking, "blank")]
    source = scene.text(parameter) if scene.text(parameter) in sources else sources[0]
    condition = [
        field(
            "condition", "source", parameter.title(), dmc.Select, data=sources, value=source, **SELECT | _KEPT
        ),
        *(_own(scene, key) for key in OWN[kind] if key != "lasso" or scene.text(key)),
        _text("calm", "Calm that ends it, as 1h", _CALM.get(kind, "Three windows"), ""),
        field("condition", "kind", "", value=kind, display="none"),
    ]
    shown = html.Div("Looking back…", id="rule-preview", className="preview", role="status")
    add = button("Add the rule", "add-rule", look="primary")
    # On a phone, a form that was asked for comes first.
    return [
        box(chips, "chips" + " asked" * bool(scene.text("kind"))),
        box([*condition, shown, *_delivery(), add], "alert-form"),
    ]


def _usual(scene: Scene) -> str:
    with suppress(VastreamError):
        return "stations" if open_stream(scene.stream).pipeline.name == PIPELINES["stations"] else "events"
    return "events"


def _sources(kind: str) -> list[str]:
    if kind in PIPELINES:
        return sorted(list_streams(PIPELINES[kind], awaiting=True))
    return [each.name for each in FEEDS.all()] if kind == "feed" else query_names()


def _own(scene: Scene, key: str) -> Component:
    if key != "statuses":
        return _text(key, *_FIELDS[key], scene.text(key))
    chosen = [each for each in STATUSES if each in scene.text(key).split(",")] or list(TROUBLES)
    return _ticks("condition", key, "With the status", list(STATUSES), chosen)


def _text(key: str, label: str, empty: str, value: str) -> Component:
    return field("condition", key, label, placeholder=empty, value=value, debounce=_TYPING, **_KEPT)


def _ticks(form: str, key: str, label: str, choices: list[str], chosen: list[str]) -> Component:
    boxes = box([dmc.Checkbox(label=each, value=each) for each in choices], "ticks")
    return field(
        form, key, label, dmc.CheckboxGroup, children=boxes, value=chosen, className="whole", **_KEPT
    )


def _delivery() -> list[Component]:
    name = field("rule", "name", "Name of the rule", placeholder="such as floods", className="whole", **_KEPT)
    if not (channels := [each.name for each in CHANNELS.all()]):
        return [name, box("It will show on this page. To send it on, add a channel first.", "about whole")]
    told = dmc.Checkbox(
        id={"resolved": ""}, label="Also when an episode ends", checked=True, className="whole"
    )
    return [name, _ticks("rule", "channels", "Send it to", channels, []), told]


@callback(Output("rule-preview", "children"), Input({"form": "condition", "key": ALL}, "value"))
@needs(ANALYST)
def _preview(_: Any) -> Any:
    try:
        found = preview(rules.draft(typed()))
    except VastreamError as error:
        return text(str(error)[:1].upper() + str(error)[1:], "failed")
    latest = [
        box([text(f"{when(time.replace(second=0))} ", "dim"), way(match.title, match.path, "link")], "small")
        for _, time, match in found.latest
        if match
    ]
    return [box(found.said, "asks"), *[box("The latest", "heading")] * bool(latest), *latest]


@callback(
    Input({"add-rule": ALL}, "n_clicks"),
    fields_of("condition"),
    fields_of("rule"),
    State({"resolved": ALL}, "checked"),
    prevent_initial_call=True,
)
@needs(ANALYST, "add a rule")
def _add(_: Any, __: Any, ___: Any, resolved: list[bool]) -> None:
    pressed()
    concerning(str((fields := typed()).get("name") or ""))
    with reporting():
        rules.add(rule := rules.draft(fields | {"tell_resolved": all(resolved)}), visitor().name)
        toast(f'Added the rule "{rule.name}".', "green")
        emptied("rule", "name")
        go(rule="", page="")
