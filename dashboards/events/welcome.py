"""The ways to get data: the demo stream, or a file of one's own."""

import re
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, callback, html
from dash.development.base_component import Component
from flask import Blueprint, Response, request

from dashboards.shell.frame import SELECT
from dashboards.shell.notices import go, pressed, reporting
from dashboards.shell.widgets import box, icon, text
from vastream.core.errors import VastreamError
from vastream.tasks.events.upload import MAX_UPLOAD_BYTES, upload_posts
from vastream.tasks.live import start_demo

routes = Blueprint("events", __name__)


def welcome() -> Component:
    demo = [
        html.H2("Watch a demo"),
        html.P("A simulated news day, played faster than life. Stories break, merge, split and fade."),
        html.Button(
            [icon("player-play"), "Start the demo stream"], id={"demo": "events"}, className="button primary"
        ),
    ]
    return box(
        [
            html.H1("What is breaking, where, and why?"),
            html.P("vastream finds events in posts. Give it some.", className="dim"),
            box([box(demo, "card"), _upload()], "ways"),
        ],
        "welcome",
    )


def _upload() -> Component:
    guessed = "Found by itself"
    options = [
        dmc.TextInput(name="text_column", label="Text column", placeholder=guessed),
        dmc.TextInput(name="time_column", label="Time column", placeholder=guessed),
        dmc.TextInput(name="timezone", label="Time zone", placeholder="UTC, unless the times name one"),
        dmc.Select(name="order", label="03/04 is", data=_ORDERS, value="guess", **SELECT),
    ]
    wiring: dict[str, Any] = {
        "data-to": "/events/upload",
        "data-limit": MAX_UPLOAD_BYTES,
        "data-too-large": "That is over 2 GiB. Use the command below, which has no limit.",
    }
    buttons = [
        html.Button(
            [icon("upload"), "Choose a file"], id="upload-choose", type="button", className="button primary"
        ),
        html.Button("Try again", id="upload-again", type="button", className="button"),
        html.Button("Cancel", id="upload-cancel", type="button", className="button"),
    ]
    window = dmc.TextInput(
        name="window",
        label="Window",
        description="Long enough to hold a few hundred posts, such as 10m, 6h or 1d.",
        placeholder="30m",
    )
    parts = [
        html.H2("Bring your own posts"),
        html.P("CSV, JSON, JSON Lines or Parquet, or an export of X, Mastodon or Bluesky. Drop it here."),
        window,
        html.Details([html.Summary("Columns and dates"), box(options, "pair")]),
        box(buttons, "actions"),
        html.P(id="upload-status", role="status"),
        text(["Or in a terminal: ", html.Code("vastream events detect FILE --save")], "dim"),
    ]
    return html.Form(parts, id="upload", className="card", **wiring)


_ORDERS = [
    {"value": "guess", "label": "Found by itself"},
    {"value": "day-first", "label": "3 April"},
    {"value": "month-first", "label": "March 4"},
]


# The reader's advice names the command's flags.
_CONTROLS = {
    "Pass --day-first or --month-first": "Say which under “03/04 is”",
    "pass --day-first or --month-first": "set “03/04 is”",
    "--text-column": "“Text column”",
    "--time-column": "“Time column”",
    "--timezone": "“Time zone”",
}
_FLAG = re.compile("|".join(_CONTROLS))


@routes.post("/events/upload")
def _receive() -> Response:
    try:
        stream = upload_posts(request.args.get("name", ""), request.stream, request.args)
    except VastreamError as error:
        return Response(_FLAG.sub(lambda flag: _CONTROLS[flag[0]], str(error)), 400, mimetype="text/plain")
    return Response(stream, 201, mimetype="text/plain")


@callback(Input({"demo": ALL}, "n_clicks"), prevent_initial_call=True)
def _start_demo(_: list[int]) -> None:
    with reporting():
        go(stream=start_demo(pressed()["demo"]).name)
