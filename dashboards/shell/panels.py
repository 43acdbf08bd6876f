"""Panels: each is a function from the scene to content, drawn again whenever the scene changes."""

import json
import logging
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
from dash import ALL, Input, Output, State, callback, html, no_update
from dash.development.base_component import Component
from plotly.io.json import to_json_plotly

from dashboards.shell.access import VIEWER, needs
from dashboards.shell.scene import Scene
from dashboards.shell.sharing import SCENE_SECONDS, shared
from dashboards.shell.widgets import box, icon, labelled, text
from vastream.core.errors import VastreamError

Draw = Callable[[Scene], Any]
Rows = Callable[[Scene], pl.DataFrame]

logger = logging.getLogger(__name__)


class Blank(Exception):
    """Raised by a panel that has nothing to show, to say why and how to get something."""


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    draw: Draw
    # What it downloads as CSV.
    rows: Rows | None

    def card(self, *controls: Component, below: Component | None = None) -> Component:
        heading: list[Component] = [html.H2(self.title)]
        if self.rows:
            about = labelled(f"Download as CSV: {self.title}")
            link = [icon("download"), text("CSV")]
            heading.append(html.A(link, href=f"/csv/{self.name}", className="download", **about))
        parts = [html.Header(heading), *controls, self.slot(), *([] if below is None else [below])]
        return html.Section(parts, className="card", id=self.name)

    def slot(self) -> Component:
        loading = box("Loading…", "blank")
        return box(
            html.Div(loading, id={"panel": self.name}, className="panel", disable_n_clicks=True), "slot"
        )


PANELS: dict[str, Panel] = {}


def panel(name: str, title: str, rows: Rows | None = None) -> Callable[[Draw], Panel]:
    def register(draw: Draw) -> Panel:
        PANELS[name] = Panel(name, title, draw, rows)
        return PANELS[name]

    return register


def guarded(draw: Callable[[], Any]) -> Any:
    """The content, or in its place why there is none."""
    try:
        return draw()
    except Blank as reason:
        return box(reason.args[0], "blank")
    except VastreamError as error:
        return box(f"Cannot show this: {error}", "blank failed")
    except Exception as error:
        logger.exception("a panel failed")
        return box(f"This panel failed ({type(error).__name__}). The server's log has more.", "blank failed")


def news(parts: dict[str, Any], before: dict[str, int] | None) -> tuple[dict[str, Any], dict[str, int]]:
    """The parts, and their digests. One that is as `before` is left alone, with what was typed in it."""
    texts = {name: to_json_plotly(part) for name, part in parts.items()}
    digests = {name: zlib.crc32(text.encode("utf-8", "replace")) for name, text in texts.items()}
    # As plain data, which Dash encodes many times faster than it would the components again.
    return {
        name: no_update if digests[name] == (before or {}).get(name) else json.loads(text)
        for name, text in texts.items()
    }, digests


# One request for all panels, so that they never show different windows.
@callback(
    Output({"panel": ALL}, "children"),
    Output("drawn", "data"),
    Input("scene", "data"),
    Input({"panel": ALL}, "id"),
    State("drawn", "data"),
    running=[(Output("pulse", "disabled"), True, False)],
)
@needs(VIEWER)
@shared(SCENE_SECONDS)
def redraw(data: dict[str, Any] | None, slots: list[dict[str, str]], drawn: dict[str, int] | None) -> Any:
    if not data:
        return no_update
    scene = Scene(**data)
    contents = {each["panel"]: guarded(partial(PANELS[each["panel"]].draw, scene)) for each in slots}
    changed, digests = news(contents, drawn)
    return list(changed.values()), digests
