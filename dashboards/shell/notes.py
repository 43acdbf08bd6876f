"""The notes of a stream: in a drawer, and beside the event or station that they are pinned to."""

from typing import Any

import dash_mantine_components as dmc
import polars as pl
from dash import ALL, Input, State, callback, html, set_props
from dash.development.base_component import Component

from dashboards.shell.access import ADMIN, ANALYST, may, needs, visitor
from dashboards.shell.actions import NAME, author, pressed, reporting
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import Tag, box, change, link, text
from vastream.core.errors import InputError
from vastream.core.wording import counted, stamp, when
from vastream.tasks.team.notes import Note, add_note, notes_of, remove_note

_SHOWN, _PINNED = 100, 2


def pinned(scene: Scene, about: str, subject: str) -> list[Component]:
    """The newest notes on an event or a station, and the way to all."""
    found = [it for it in notes_of(scene.moment.stream) if (it.about, it.subject) == (about, subject)]
    lines = [box([each.text[:200], text(f" {each.author}", "dim")], "line") for each in found[:_PINNED]]
    label = (
        f"All {counted(len(found), 'note')}"
        if found[_PINNED:]
        else "Add a note"
        if may(ANALYST)
        else "See notes"
    )
    return [*lines, link(label, change(show="notes", **{about: subject}))]


def note_form(about: str) -> Component:
    """`about` is the parameter of the address that selects something on this page, if any does."""
    if not may(ANALYST):
        return box(text("An analyst can add notes.", "dim"), "form")
    targets = {about: f"Pin to the selected {about}"} if about else {}
    buttons = [
        html.Button(label, id={"pin": each}, className="button" + " primary" * (each == about))
        for each, label in (targets | {"": "Pin to this time"}).items()
    ]
    return box(
        [dmc.Textarea(id="note-text", label="New note", autosize=True, minRows=2), box(buttons, "actions")],
        "form",
    )


def _rows(scene: Scene) -> pl.DataFrame:
    return pl.DataFrame([dict(each) for each in notes_of(scene.moment.stream)], list(Note.model_fields))


@panel("notes", "Notes", _rows)
def note_list(scene: Scene) -> list[Component]:
    if scene.text("show") != "notes":
        raise Blank("Loading…")
    if not (found := notes_of(scene.moment.stream)):
        raise Blank("This stream has no notes yet.")
    # Those on what is selected come first.
    found.sort(key=lambda each: not each.about or scene.text(each.about) != each.subject)
    more = [box(f"{len(found) - _SHOWN:,} more: download all.", "about")] if found[_SHOWN:] else []
    return [*map(_note, found[:_SHOWN]), *more]


def _note(note: Note) -> Component:
    where = change(show="", at=stamp(note.time), **({note.about: note.subject} if note.about else {}))
    subject = f"{note.about.capitalize()} {note.subject}, " if note.about else ""
    place = link(f"{subject}{when(note.time)} UTC", where)
    remove = [html.Button("Remove", id={"unpin": note.id}, className="button small")] * may(ANALYST)
    about = text([place, f" · {note.author}, {when(note.created.replace(second=0))}"], "dim")
    return box([Tag("P", note.text, dir="auto"), box([about, *remove], "run-head")], "post pinned")


@callback(
    Input({"pin": ALL}, "n_clicks"),
    State("note-text", "value"),
    NAME,
    State("scene", "data"),
    prevent_initial_call=True,
)
@needs(ANALYST, "pin a note")
def _pin(_: list[int], said: str | None, name: str | None, data: dict[str, Any]) -> None:
    about, scene = pressed()["pin"], Scene(**data)
    with reporting():
        if about and not scene.text(about):
            raise InputError(f"no {about} is selected. Choose one, or pin the note to this time.")
        moment = scene.moment
        add_note(moment.stream, moment.window.start, said or "", author(name), about, scene.text(about))
        set_props("note-text", {"value": ""})


@callback(Input({"unpin": ALL}, "n_clicks"), State("scene", "data"), prevent_initial_call=True)
@needs(ANALYST, "remove a note")
def _unpin(_: list[int], data: dict[str, Any]) -> None:
    button = pressed()
    with reporting():
        remove_note(Scene(**data).moment.stream, button["unpin"], None if may(ADMIN) else visitor().name)
