"""The list of a stream's labels or marks, in which each can be undone and restored."""

from collections.abc import Callable, Sequence
from typing import Any

from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import pressed, reporting
from dashboards.shell.panels import Blank
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, table
from vastream.tasks.labels import Label, labels, undo_label
from vastream.tasks.moments import kept
from vastream.tasks.streams import open_stream

_SHOWN = 30


def all_labels(scene: Scene) -> list[Label]:
    return _labels(scene.stream, scene.revision)


def label_table(
    scene: Scene, head: Sequence[str], cells: Callable[[Label], list[Any]], none: str
) -> list[Component]:
    if not (found := all_labels(scene)):
        raise Blank(none)
    rows = [
        [*cells(each), each.author, box(_undo_button(each), "actions")] for each in found[: -_SHOWN - 1 : -1]
    ]
    more = [box(f"{len(found) - _SHOWN:,} more are in the CSV.", "about")] * (len(found) > _SHOWN)
    return [table([*head, "By", ""], rows), *more]


@kept
def _labels(stream: str, revision: str) -> list[Label]:
    return labels(open_stream(stream))


def _undo_button(label: Label) -> Component:
    verb = "Restore" if label.undone else "Undo"
    return html.Button(verb, id={"undo": label.number, "undone": not label.undone}, className="button")


@callback(Input({"undo": ALL, "undone": ALL}, "n_clicks"), State("scene", "data"), prevent_initial_call=True)
@needs(ANALYST, "undo or restore a label")
def _undo(_: list[int], scene: dict[str, Any]) -> None:
    button = pressed()
    with reporting():
        undo_label(Scene(**scene).moment.stream, button["undo"], undone=button["undone"])
