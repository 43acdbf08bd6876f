"""The form that adds or edits a rule. The address fills it, and its preview follows what is typed."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, html
from dash.development.base_component import Component

from dashboards.alerts.fields import button, emptied, field, fields_of, typed
from dashboards.shell.access import ANALYST, concerning, may, needs, visitor
from dashboards.shell.actions import go, pressed, reporting, toast
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import KEPT, SELECT, box, change, choice, text, way, way_out
from dashboards.shell.words import sentence
from vastream.core.errors import VastreamError
from vastream.core.windows import format_duration
from vastream.core.wording import when
from vastream.rivers.statuses import STATUSES
from vastream.tasks.alerts import rules
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.alerts.looks import PIPELINES
from vastream.tasks.alerts.preview import preview
from vastream.tasks.alerts.rule import OWN, RULES, TROUBLES, Rule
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
_CLEARED = dict.fromkeys([*_FIELDS, "statuses", "feed", "query", "edit"], "")
# In milliseconds.
_TYPING = 250
Props = dict[str, Any]


@panel("new-rule", "Set up a rule")
def rule_form(scene: Scene) -> list[Component]:
    if not may(ANALYST):
        raise Blank("An analyst or an admin can add a rule.")
    if edited := RULES.get(scene.text("edit")) if scene.text("edit") else None:
        scene = replace(scene, query=_spelled(edited))
    # What was typed for one rule is not kept for another.
    kept = KEPT | {"persistence": edited.name if edited else True}
    kind = scene.text("kind") if scene.text("kind") in _KINDS else _usual(scene)
    chips = [
        choice(title, change(**_CLEARED, kind=each), "chip", each == kind)
        for each, (title, _, _) in _KINDS.items()
    ]
    _, parameter, lacking = _KINDS[kind]
    if not (sources := _sources(kind)):
        return [box(chips, "chips"), box(lacking, "blank")]
    source = scene.text(parameter) if scene.text(parameter) in sources else sources[0]
    condition = [
        field(
            "condition", "source", parameter.title(), dmc.Select, data=sources, value=source, **SELECT | kept
        ),
        *(_own(scene, key, kept) for key in OWN[kind] if key != "lasso" or scene.text(key)),
        _text("calm", "Ends after a calm of", _CALM.get(kind, "Three windows"), scene.text("calm"), kept),
        field("condition", "kind", "", value=kind, display="none"),
    ]
    shown = html.Div("Looking back…", id="rule-preview", className="preview", role="status")
    add = button(
        "Save the rule" if edited else "Add the rule", "add-rule", edited.name if edited else "", "primary"
    )
    head = (
        [text(f"Editing {edited.name}", "asks"), way_out("Cancel", change(edit=""), "link")]
        if edited
        else chips
    )
    # On a phone, a form that was asked for comes first.
    return [
        box(head, ("run-head" if edited else "chips") + " asked" * bool(scene.text("kind"))),
        box([*condition, shown, *_delivery(edited, kept), add], "alert-form"),
    ]


def _spelled(rule: Rule) -> dict[str, str]:
    """As the address that would fill the form with it."""

    def written(value: object) -> str:
        if isinstance(value, timedelta):
            return format_duration(value)
        return ",".join(map(str, value)) if isinstance(value, tuple) else str(value or "")

    fields = {key: written(getattr(rule, key)) for key in ("kind", "calm", *OWN[rule.kind])}
    return fields | {_KINDS[rule.kind][1]: rule.source}


def _usual(scene: Scene) -> str:
    with suppress(VastreamError):
        return "stations" if open_stream(scene.stream).pipeline.name == PIPELINES["stations"] else "events"
    return "events"


def _sources(kind: str) -> list[str]:
    if kind in PIPELINES:
        return sorted(list_streams(PIPELINES[kind], awaiting=True))
    return [each.name for each in FEEDS.all()] if kind == "feed" else query_names()


def _own(scene: Scene, key: str, kept: Props) -> Component:
    if key != "statuses":
        return _text(key, *_FIELDS[key], scene.text(key), kept)
    chosen = [each for each in STATUSES if each in scene.text(key).split(",")] or list(TROUBLES)
    return _ticks("condition", key, "With the status", list(STATUSES), chosen, kept)


def _text(key: str, label: str, empty: str, value: str, kept: Props) -> Component:
    return field("condition", key, label, placeholder=empty, value=value, debounce=_TYPING, **kept)


def _ticks(form: str, key: str, label: str, choices: list[str], chosen: list[str], kept: Props) -> Component:
    boxes = box([dmc.Checkbox(label=each, value=each) for each in choices], "ticks")
    return field(form, key, label, dmc.CheckboxGroup, children=boxes, value=chosen, className="whole", **kept)


def _delivery(edited: Rule | None, kept: Props) -> list[Component]:
    name = field("rule", "name", "Name of the rule", placeholder="such as floods", className="whole", **kept)
    parts = [] if edited else [name]
    if not (channels := [each.name for each in CHANNELS.all()]):
        return [*parts, box("It will show on this page. To send it on, add a channel first.", "about whole")]
    chosen = [each for each in channels if edited and each in edited.channels]
    is_told = not edited or edited.tell_resolved
    told = dmc.Checkbox(
        id={"resolved": ""}, label="Also when an episode ends", checked=is_told, className="whole"
    )
    return [*parts, _ticks("rule", "channels", "Send it to", channels, chosen, kept), told]


@callback(Output("rule-preview", "children"), Input({"form": "condition", "key": ALL}, "value"))
@needs(ANALYST)
def _preview(_: Any) -> Any:
    try:
        found = preview(rules.draft(typed()))
    except VastreamError as error:
        return text(sentence(error), "failed")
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
@needs(ANALYST, "add or change a rule")
def _add(_: Any, __: Any, ___: Any, resolved: list[bool]) -> None:
    edited = pressed()["add-rule"]
    fields = typed() | {"tell_resolved": all(resolved)} | ({"name": edited} if edited else {})
    concerning(str(fields.get("name") or ""))
    with reporting():
        rules.add(rule := rules.draft(fields), visitor().name, replace=bool(edited))
        toast(f'{"Saved" if edited else "Added"} the rule "{rule.name}".', "green")
        if not edited:
            emptied("rule", "name")
        go(rule="", page="", edit="")
