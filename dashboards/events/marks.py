"""Marks an event as real or noise, or some words as a missed event, and lists the marks."""

from typing import Any

from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component

from dashboards.events.view import choose, explain
from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import NAME, author, pressed, reporting
from dashboards.shell.labels import all_labels, label_table
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link, text
from vastream.core.wording import stamp, when
from vastream.tasks.events import marks
from vastream.tasks.labels import Label, undo_label

_TONES = {marks.REAL: "good", marks.NOISE: "bad", marks.MISSED: "warm"}


def event_buttons(scene: Scene, event_id: str) -> Component:
    choices = ((marks.REAL, "A real event"), (marks.NOISE, "Noise"))
    return box([_button(scene, mark, label, event_id, event_id) for mark, label in choices], "actions")


def missed_button(scene: Scene, words: str) -> Component:
    return _button(scene, marks.MISSED, "Mark as a missed event", words, marks.missed_id(scene.moment, words))


@panel("marks", "Marks", lambda scene: marks.listed(scene.moment.stream))
def mark_list(scene: Scene) -> list[Component]:
    none = "No marks yet. Mark events as real or noise under Inspect, and missed ones under Explain."
    return label_table(scene, ["Event", "Mark"], _cells, none)


def _button(scene: Scene, mark: str, label: str, what: str, about: str) -> Component:
    """One that is pressed takes its mark back."""
    made = [
        each.number
        for each in all_labels(scene)
        if (each.about, each.label, each.undone) == (about, mark, False)
    ]
    state: dict[str, Any] = {"aria-pressed": str(bool(made)).lower()}
    return html.Button(
        label,
        id={"mark": mark, "what": what, "made": made[-1] if made else 0},
        className="button small",
        **state,
    )


def _cells(mark: Label) -> list[Any]:
    if mark.label == marks.MISSED:
        visit = f"{explain(mark.title.replace(' · ', ' '))}&{change(at=stamp(mark.start))}"
    else:
        visit = f"{choose(mark.about, mark.start)}&{change(phase='')}"
    kind = f"badge {_TONES[mark.label]}" + " undone" * mark.undone
    return [[link(mark.title, visit), box(f"{when(mark.start)} UTC", "dim small")], text(mark.label, kind)]


@callback(
    Input({"mark": ALL, "what": ALL, "made": ALL}, "n_clicks"),
    NAME,
    State("scene", "data"),
    prevent_initial_call=True,
)
@needs(ANALYST, "mark an event")
def _mark(_: list[int], name: str | None, scene: dict[str, Any]) -> None:
    button = pressed()
    with reporting():
        moment = Scene(**scene).moment
        if button["made"]:
            undo_label(moment.stream, button["made"])
        elif button["mark"] == marks.MISSED:
            marks.mark_missed(moment, button["what"], author(name))
        else:
            marks.mark_event(moment.stream, moment.version, button["what"], button["mark"], author(name))
