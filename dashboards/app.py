"""The Dash app: the shell around each page."""

from functools import partial
from pathlib import Path

from dash import Dash, _dash_renderer

from dashboards.alerts.page import page as alerts
from dashboards.events.page import page as events
from dashboards.explore import page as explore
from dashboards.plain.page import plain_page
from dashboards.rivers.page import page as rivers
from dashboards.shell import frame, pulse, runs, sharing, together
from dashboards.shell.downloads import downloads
from dashboards.shell.page import Page
from dashboards.shell.paths import EXPLORE, SQL
from dashboards.sources.page import page as sources
from dashboards.sql import page as sql
from dashboards.sql.routes import routes as sql_routes
from dashboards.system.page import page as system
from dashboards.team.page import page as team
from dashboards.workflows.page import page as workflows
from vastream.tasks.workspace import pipeline_files

PAGES = [events, rivers]
OVERVIEWS = [workflows, alerts, sources, system, team]


def pages() -> list[Page]:
    """With a plain one for each other pipeline."""
    return [*PAGES, *map(plain_page, sorted(pipeline_files().keys() - {each.pipeline for each in PAGES}))]


# Mantine needs it, and this is how Dash says to ask.
_dash_renderer._set_react_version("19.2.4")  # type: ignore[no-untyped-call]

app = Dash(
    __name__,
    assets_folder=str(Path(__file__).with_name("assets")),
    title="vastream",
    update_title=None,
    suppress_callback_exceptions=True,
    add_log_handler=False,
    # Where asgiref is installed, as with Airflow, each request would start a thread and an event loop.
    use_async=False,
)
app.index_string = frame.index(app.index_string)
app.layout = frame.layout
sharing.share_replies(app.server)
app.server.register_blueprint(downloads(pages, OVERVIEWS))
_OWN = [*(each.routes for each in PAGES), *(each.routes for each in OVERVIEWS)]
for routes in filter(None, [runs.routes, together.routes, *explore.ROUTES, sql_routes, *_OWN]):
    app.server.register_blueprint(routes)
pulse.follow(
    pages,
    {
        **{each.path: partial(pulse.overview_screen, each) for each in OVERVIEWS},
        EXPLORE: explore.screen,
        SQL: sql.screen,
    },
)
