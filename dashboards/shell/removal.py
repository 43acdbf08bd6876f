"""The button that removes something from a list, after asking once more."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from dashboards.shell.scene import Scene
from dashboards.shell.widgets import change, labelled, link, way_out


def removal(scene: Scene, noun: str, name: str, others: Sequence[Component] = ()) -> list[Component]:
    """An item's buttons. The one that removes it has the id `{"remove-NOUN": name}`."""
    if not is_asking(scene, noun, name):
        ask = link("Remove", change(removing=f"{noun}.{name}"), "button small", **labelled(f"Remove {name}"))
        return [*others, ask]
    id: dict[str, Any] = {f"remove-{noun}": name}
    sure = html.Button("Remove for good", id=id, className="button small failed")
    return [sure, way_out("Keep it", change(removing=""), "button small")]


def is_asking(scene: Scene, noun: str, name: str) -> bool:
    return scene.text("removing") == f"{noun}.{name}"
