"""A panel's rows as CSV."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from dash.development.base_component import Component
from flask import Blueprint, Response, request

from dashboards.shell.access import VIEWER, needs
from dashboards.shell.page import Page
from dashboards.shell.panels import PANELS, Blank
from dashboards.shell.scene import Overview, Scene, position
from vastream.core.errors import VastreamError
from vastream.core.spreadsheet import to_csv
from vastream.tasks.status import status
from vastream.tasks.streams import open_stream


def as_download(name: str, pieces: Iterable[str]) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    # The byte order mark tells Excel that this is UTF-8.
    return Response(chain(["\ufeff"], pieces), mimetype="text/csv", headers=saved_as)


def downloads(pages: Callable[[], Sequence[Page]], overviews: Sequence[Overview]) -> Blueprint:
    routes = Blueprint("downloads", __name__)

    def scene_of(name: str, query: dict[str, str]) -> Scene | None:
        if overview := next((each for each in overviews if name in panels_of([each.layout])), None):
            return overview.scene(query)
        stream = open_stream(query.get("stream", ""))
        for page in pages():
            if page.pipeline == stream.pipeline.name and name in panels_of(page.phases.values()):
                return at.scene if (at := position(page, stream, status(stream), query)) else None
        return None

    @routes.get("/csv/<name>")
    @needs(VIEWER)
    def download(name: str) -> Response:
        try:
            if not ((scene := scene_of(name, request.args.to_dict())) and (read := PANELS[name].rows)):
                raise Blank("There is no such table yet.")
            rows = read(scene)
        except (Blank, VastreamError) as error:
            return Response(str(error), 404, mimetype="text/plain")
        return as_download(f"{scene.stream}-{name}" if scene.edition else name, [to_csv(rows)])

    return routes


def panels_of(layouts: Iterable[Callable[[], Component]]) -> set[str]:
    ids = (each for layout in layouts for each in layout())
    return {each["panel"] for each in ids if isinstance(each, dict) and "panel" in each}
