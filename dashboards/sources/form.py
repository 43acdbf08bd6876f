"""The form that previews and adds a feed. Its fields are the options of the feed's kind."""

from typing import Any

import dash_mantine_components as dmc
import polars as pl
import polars.selectors as cs
from dash import ALL, Input, Output, State, callback, ctx, html
from dash.development.base_component import Component

from dashboards.shell.access import ADMIN, concerning, may, needs, refused
from dashboards.shell.actions import go, pressed, reporting, toast
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import Tag, box, change, link, table, text
from dashboards.shell.words import sentence
from vastream.core.errors import VastreamError
from vastream.core.records import Batch
from vastream.core.settings import Setting
from vastream.sources.feeds import KINDS
from vastream.sources.feeds.posted import Posted
from vastream.tasks.feeds.listing import Subscription, add, draft
from vastream.tasks.feeds.previewing import preview, shown_columns
from vastream.tasks.workspace import pipeline_files

_HOLDS = {"events": "Posts (events)", "rivers": "Readings (rivers)"}
# Few need these, so they are folded away, as is an address that has a default.
_RARE = ("map", "units", "station", "timezone", "dates", "decimal", "encoding", "next")
_OF_THE_STREAM = {
    "window": ("Window", "Of a new stream, such as 30m."),
    "lateness": ("Lateness", "How long a window waits for records, as from loggers that upload hourly."),
    "idle": ("Idle time", "After so long without a record, it stops waiting."),
}
_CELL_CHARACTERS = 200
_TYPED = State({"option": ALL, "kind": ALL}, "value")


@panel("new-feed", "Add a feed")
def feed_form(scene: Scene) -> list[Component]:
    if not may(ADMIN):
        raise Blank("An admin can add and remove feeds.")
    if (kind := scene.text("add")) not in KINDS:
        return [
            link([text(each.title, "name"), text(each.about, "dim small")], change(add=name), "entry")
            for name, each in KINDS.items()
        ]
    feed, usual, rare = KINDS[kind](), list[Any](), list[Any]()
    for each in sorted(feed.describe(), key=lambda each: each.key != "address"):
        is_rare = each.key in _RARE or (each.key == "address" and each.value)
        (rare if is_rare else usual).append(_option(kind, each, each.key in feed.required and not each.value))
    if not feed.pipeline:
        choices = [{"value": each, "label": _HOLDS.get(each, each)} for each in sorted(pipeline_files())]
        about = (kind, "pipeline", "Records", "What it brings.")
        usual.insert(0, _field(dmc.Select, *about, data=choices, withAsterisk=True))
    for key, (title, meaning) in _OF_THE_STREAM.items():
        rare.append(
            _field(dmc.TextInput, kind, key, title, meaning, placeholder=feed.stream_settings().get(key, ""))
        )
    names = [
        _field(dmc.TextInput, kind, "name", "Name", "Of the feed.", placeholder=kind),
        _field(dmc.TextInput, kind, "stream", "Stream", "New, or one to add to.", placeholder="as the name"),
    ]
    buttons = [html.Button("Add the feed", id={"add-feed": kind}, className="button primary")]
    if not isinstance(feed, Posted):
        buttons.insert(0, html.Button("Preview", id={"preview-feed": kind}, className="button"))
    return [
        box([Tag("H3", feed.title), link("Other kinds", change(add=""))], "run-head"),
        box(feed.about, "about"),
        *usual,
        box(names, "pair"),
        *([Tag("Details", [Tag("Summary", "More options"), *rare])] if rare else []),
        box(buttons, "actions"),
        html.Div(id={"previewed": kind}, className="previewed", role="status", disable_n_clicks=True),
    ]


def _option(kind: str, setting: Setting, required: bool) -> Any:
    title = setting.title + (f" ({setting.unit})" if setting.unit else "")
    about = (kind, setting.key, title, setting.description)
    if setting.key == "token":
        # Or the browser would fill in the password of this very site.
        return _field(dmc.PasswordInput, *about, autoComplete="new-password")
    return _field(dmc.TextInput, *about, placeholder=str(setting.value or ""), withAsterisk=required)


def _field(control: Any, kind: str, key: str, title: str, about: str, **more: Any) -> Any:
    return control(
        id={"option": key, "kind": kind}, label=title, description=about, className="field", **more
    )


def _drafted(kind: str) -> Subscription:
    typed = {each["id"]["option"]: str(each.get("value") or "") for each in ctx.states_list[0]}
    given = {key: it if key == "token" else it.strip() for key, it in typed.items() if it.strip()}
    name, stream, pipeline = (given.pop(each, "") for each in ("name", "stream", "pipeline"))
    settings = {key: given.pop(key) for key in _OF_THE_STREAM if key in given}
    drafted = draft(kind, given, name=name, stream=stream, pipeline=pipeline, settings=settings)
    concerning(drafted.name)
    return drafted


def _records(found: Batch) -> list[Component]:
    reasons = found.rejected["reason"].unique(maintain_order=True)
    aside = [box(f"Set aside: {each}", "warned") for each in reasons]
    if found.records.is_empty():
        return [box("It answers, but has no record now.", "about"), *aside]
    rows = found.records.select(shown_columns(found.records)).with_columns(
        cs.datetime().dt.to_string("%Y-%m-%d %H:%M:%S"), cs.float().round_sig_figs(6)
    )
    cells = rows.select(pl.all().cast(pl.String).str.head(_CELL_CHARACTERS))
    head = [each.capitalize() + " (UTC)" * (each == "time") for each in cells.columns]
    about = box("Some of its first records. Nothing is stored yet.", "about")
    return [about, table(head, cells.rows()), *aside]


@callback(
    Output({"previewed": ALL}, "children"),
    Input({"preview-feed": ALL}, "n_clicks"),
    _TYPED,
    running=[(Output({"preview-feed": ALL}, "children"), "Asking…", "Preview")],
    prevent_initial_call=True,
)
@needs(ADMIN, "preview a feed")
def _preview(_: list[int], __: list[Any]) -> list[Any]:
    kind = pressed()["preview-feed"]
    try:
        return [_records(preview(_drafted(kind)))]
    except VastreamError as error:
        refused(message := str(error))
        return [box(sentence(message), "failed")]


@callback(Input({"add-feed": ALL}, "n_clicks"), _TYPED, prevent_initial_call=True)
@needs(ADMIN, "add a feed")
def _add(_: list[int], __: list[Any]) -> None:
    kind = pressed()["add-feed"]
    with reporting():
        add(drafted := _drafted(kind))
        toast(f"Added {drafted.name}.")
        go(add="")
