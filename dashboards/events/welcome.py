"""The Events page before it has data."""

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component
from flask import Blueprint, Response

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.welcome import GUESSED, columns_and_dates, receive, upload_form, ways_in
from dashboards.shell.widgets import text
from vastream.tasks.events.upload import upload_posts

routes = Blueprint("events", __name__)


def welcome() -> Component:
    window = dmc.TextInput(
        name="window",
        label="Window",
        description="Long enough to hold a few hundred posts, such as 10m, 6h or 1d.",
        placeholder="30m",
    )
    fields = [
        html.H2("Bring your own posts"),
        html.P("CSV, JSON, JSON Lines or Parquet, or an export of X, Mastodon or Bluesky. Drop it here."),
        window,
        columns_and_dates(dmc.TextInput(name="text_column", label="Text column", placeholder=GUESSED)),
    ]
    command = text(["Or in a terminal: ", html.Code("vastream events detect FILE --save")], "dim")
    return ways_in(
        "events",
        "What is breaking, where, and why?",
        "vastream finds events in posts. Give it some.",
        "A simulated news day, played faster than life. Stories break, merge, split and fade.",
        upload_form("/events/upload", fields, [command]),
    )


@routes.post("/events/upload")
@needs(ANALYST, "upload posts")
def _receive() -> Response:
    return receive(upload_posts)
