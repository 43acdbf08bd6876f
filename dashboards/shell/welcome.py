"""The ways to get data: a demo stream, or a file of one's own. assets/upload.js sends the file."""

from collections.abc import Callable, Mapping
from typing import IO, Any

import dash_mantine_components as dmc
from dash import ALL, Input, callback, html
from dash.development.base_component import Component
from flask import Response, request

from dashboards.shell.actions import go, pressed, reporting
from dashboards.shell.advice import for_the_form
from dashboards.shell.frame import SELECT
from dashboards.shell.widgets import box, icon
from vastream.core.errors import VastreamError
from vastream.tasks.live import start_demo
from vastream.tasks.uploads import MAX_UPLOAD_BYTES

GUESSED = "Found by itself"
_ORDERS = [
    {"value": "guess", "label": GUESSED},
    {"value": "day-first", "label": "3 April"},
    {"value": "month-first", "label": "March 4"},
]


def ways_in(pipeline: str, question: str, answer: str, demo: str, form: Component) -> Component:
    start = html.Button(
        [icon("player-play"), "Start the demo stream"], id={"demo": pipeline}, className="button primary"
    )
    watch = box([html.H2("Watch a demo"), html.P(demo), start], "card")
    return box([html.H1(question), html.P(answer, className="dim"), box([watch, form], "ways")], "welcome")


def upload_form(
    to: str, before: list[Any], after: list[Any], kind: str = "card", choose: str = "Choose a file"
) -> Component:
    wiring: dict[str, Any] = {
        "data-to": to,
        "data-limit": MAX_UPLOAD_BYTES,
        "data-too-large": "That is over 2 GiB. Use the command line, which has no limit.",
    }
    buttons = [
        html.Button([icon("upload"), choose], id="upload-choose", type="button", className="button primary"),
        html.Button("Try again", id="upload-again", type="button", className="button"),
        html.Button("Cancel", id="upload-cancel", type="button", className="button"),
    ]
    parts = [*before, box(buttons, "actions"), html.P(id="upload-status", role="status"), *after]
    return html.Form(parts, id="upload", className=kind, **wiring)


def columns_and_dates(*own: Component) -> Component:
    options = [
        *own,
        dmc.TextInput(name="time_column", label="Time column", placeholder=GUESSED),
        dmc.TextInput(name="timezone", label="Time zone", placeholder="UTC, unless the times name one"),
        dmc.Select(name="order", label="03/04 is", data=_ORDERS, value="guess", **SELECT),
    ]
    return html.Details([html.Summary("Columns and dates"), box(options, "pair")])


def receive(upload: Callable[[str, IO[bytes], Mapping[str, str]], str]) -> Response:
    """Answers an upload with its stream's name, or with what to mend."""
    try:
        stream = upload(request.args.get("name", ""), request.stream, request.args)
    except VastreamError as error:
        return Response(for_the_form(str(error)), 400, mimetype="text/plain")
    return Response(stream, 201, mimetype="text/plain")


@callback(Input({"demo": ALL}, "n_clicks"), prevent_initial_call=True)
def _start_demo(_: list[int]) -> None:
    with reporting():
        go(stream=start_demo(pressed()["demo"]).name)
