"""Panels: each is a function from the scene to content, drawn again whenever the scene changes."""

import logging
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from dash import MATCH, Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component
from flask import Blueprint, Response, request
from plotly.io.json import to_json_plotly

from dashboards.shell.page import Page
from dashboards.shell.scene import Scene, position
from dashboards.shell.widgets import box, icon, labelled
from vastream.core.errors import VastreamError
from vastream.core.spreadsheet import to_csv
from vastream.tasks.streams import open_stream, status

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

    def card(self, *controls: Component) -> Component:
        heading: list[Component] = [html.H2(self.title)]
        if self.rows:
            about = labelled(f"Download as CSV: {self.title}")
            link = [icon("download"), "CSV"]
            heading.append(html.A(link, href=f"/csv/{self.name}", className="download", **about))
        return html.Section([html.Header(heading), *controls, self.slot()], className="card", id=self.name)

    def slot(self) -> Component:
        content = html.Div(
            box("Loading…", "blank"),
            id={"panel": self.name, "part": "content"},
            className="panel",
            disable_n_clicks=True,
        )
        return box([content, dcc.Store(id={"panel": self.name, "part": "digest"})], "slot")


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


def digest(content: object) -> int:
    return zlib.crc32(to_json_plotly(content).encode("utf-8", "replace"))


@callback(
    Output({"panel": MATCH, "part": "content"}, "children"),
    Output({"panel": MATCH, "part": "digest"}, "data"),
    Input("scene", "data"),
    State({"panel": MATCH, "part": "content"}, "id"),
    State({"panel": MATCH, "part": "digest"}, "data"),
)
def redraw(scene: dict[str, Any] | None, slot: dict[str, str], drawn: int | None) -> Any:
    if not scene:
        return no_update
    content = guarded(lambda: PANELS[slot["panel"]].draw(Scene(**scene)))
    # Content that has not changed is left alone, with whatever was typed or selected in it.
    return no_update if (now := digest(content)) == drawn else (content, now)


def downloads(pages: Sequence[Page]) -> Blueprint:
    routes = Blueprint("downloads", __name__)

    @routes.get("/csv/<name>")
    def download(name: str) -> Response:
        query, found = request.args.to_dict(), PANELS.get(name)
        try:
            stream = open_stream(query.get("stream", ""))
            page = next((each for each in pages if each.pipeline == stream.pipeline.name), None)
            if not (page and found and found.rows and (at := position(page, stream, status(stream), query))):
                raise Blank("There is no such table yet.")
            rows = found.rows(at.scene)
        except (Blank, VastreamError) as error:
            return Response(str(error), 404, mimetype="text/plain")
        saved_as = {"Content-Disposition": f'attachment; filename="{stream.name}-{name}.csv"'}
        # The byte order mark tells Excel that this is UTF-8.
        return Response("\ufeff" + to_csv(rows), mimetype="text/csv", headers=saved_as)

    return routes
