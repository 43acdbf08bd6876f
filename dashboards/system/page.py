"""Its layout, its scene, and the same figures for Prometheus."""

from dash import html
from dash.development.base_component import Component
from flask import Blueprint, Response

from dashboards.shell.access import VIEWER, needs
from dashboards.shell.paths import SYSTEM
from dashboards.shell.scene import Overview, Query, Scene
from dashboards.shell.widgets import grid
from dashboards.system.pace import lag_chart, rate_chart, stage_chart
from dashboards.system.rejected import editor, rejected_list
from dashboards.system.streams import feed_table, stream_table
from dashboards.system.vitals import servers, stores, vitals
from vastream.tasks.streams import open_stream
from vastream.tasks.system import prometheus
from vastream.tasks.system.figures import figures
from vastream.tasks.system.flows import attempt
from vastream.tasks.system.mending import mended

routes = Blueprint("system", __name__)


@routes.get("/metrics")
@needs(VIEWER)
def metrics() -> Response:
    return Response(prometheus.exposition(figures()), content_type=prometheus.CONTENT_TYPE)


def layout() -> Component:
    panels = (
        stream_table,
        rate_chart,
        lag_chart,
        stage_chart,
        rejected_list,
        editor,
        feed_table,
        servers,
        stores,
    )
    cards = [html.Div(vitals.slot(), id=vitals.name), *(each.card() for each in panels)]
    return grid("system-board", cards)


def scene(query: Query) -> Scene:
    """A record that has just been mended leaves the list at once, ahead of the next figures."""
    stream, record = query.get("stream", ""), query.get("record")
    done = record and attempt(lambda: mended(open_stream(stream), record), [])
    return Scene.of(query, (figures().time, done))


page = Overview(SYSTEM, layout, scene, list, routes)
