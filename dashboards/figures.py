"""The charts of a stream's page as Plotly figures, for notebooks. The page's own panels draw them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import plotly.io
from dash import dcc
from dash.development.base_component import Component

from dashboards.app import pages
from dashboards.shell.panels import PANELS, Blank, Panel
from dashboards.shell.scene import Query, Scene, position
from vastream.core.errors import InputError
from vastream.tasks.status import status
from vastream.tasks.streams import Stream


def figure(stream: Stream, name: str, query: Query) -> Any:
    scene, panels = _page(stream, query)
    try:
        drawn = _chart(panels[name], scene) if name in panels else None
    except Blank as reason:
        said = next((each for each in _within(reason.args[0]) if isinstance(each, str)), "")
        raise InputError(f'the chart "{name}" has nothing to show. {said}') from None
    if drawn is None:
        known = ", ".join(titles(stream, query))
        raise InputError(f'there is no chart "{name[:80]}" in this view. The charts are: {known}.')
    # The page has no template either.
    return plotly.io.from_json(plotly.io.json.to_json_plotly(drawn)).update_layout(template="none")


def titles(stream: Stream, query: Query) -> dict[str, str]:
    """By name, of the panels that draw a chart in this view."""
    (scene, panels), found = _page(stream, query), {}
    for name, panel in panels.items():
        with suppress(Blank, InputError):
            if _chart(panel, scene):
                found[name] = panel.title
    return found


def _page(stream: Stream, query: Query) -> tuple[Scene, dict[str, Panel]]:
    page = next(each for each in pages() if each.pipeline == stream.pipeline.name)
    if not (at := position(page, stream, status(stream), query)):
        raise InputError(f'stream "{stream.name}" has no analysed window yet.')
    ids = (getattr(each, "id", None) for each in _within([layout() for layout in page.phases.values()]))
    return at.scene, {
        it["panel"]: PANELS[it["panel"]] for it in ids if isinstance(it, dict) and "panel" in it
    }


def _chart(panel: Panel, scene: Scene) -> Any:
    return next((vars(it)["figure"] for it in _within(panel.draw(scene)) if isinstance(it, dcc.Graph)), None)


def _within(content: Any) -> Iterator[Any]:
    if isinstance(content, list | tuple):
        for each in content:
            yield from _within(each)
    else:
        yield content
        if isinstance(content, Component):
            yield from _within(getattr(content, "children", ()))
