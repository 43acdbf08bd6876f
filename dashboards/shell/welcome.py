"""The ways to get data: a demo stream, or a file of one's own. assets/upload.js sends the file."""

import json
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from threading import Event
from typing import IO, Any

import dash_mantine_components as dmc
from dash import ALL, Input, callback, html
from dash.development.base_component import Component
from flask import Response, request

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import go, pressed, reporting
from dashboards.shell.advice import for_the_form
from dashboards.shell.widgets import SELECT, box, icon
from vastream.core.errors import VastreamError
from vastream.tasks.live import start_demo
from vastream.tasks.uploads import MAX_UPLOAD_BYTES

GUESSED = "Found by itself"
_ORDERS = [
    {"value": "guess", "label": GUESSED},
    {"value": "day-first", "label": "3 April"},
    {"value": "month-first", "label": "March 4"},
]
_DECIMALS = [
    {"value": "guess", "label": GUESSED},
    {"value": "comma", "label": "About one"},
    {"value": "point", "label": "About a thousand"},
]
_TELL_SECONDS = 0.2

# (whom to tell the share that is done, whom to tell what was assumed) -> a change to the address
Import = Callable[[Callable[[float], None], Callable[[str], None]], str]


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
    options = [*own, dmc.TextInput(name="time_column", label="Time column", placeholder=GUESSED), *dates()]
    return html.Details([html.Summary("Columns and dates"), box(options, "pair")])


def dates() -> list[Component]:
    return [
        dmc.TextInput(name="timezone", label="Time zone", placeholder="UTC, unless the times name one"),
        dmc.Select(name="order", label="03/04 is", data=_ORDERS, value="guess", **SELECT),
    ]


def decimals() -> Component:
    field: Component = dmc.Select(name="decimal", label="1,234 is", data=_DECIMALS, value="guess", **SELECT)
    return field


def receive(upload: Callable[[str, IO[bytes], Mapping[str, str]], str]) -> Response:
    """Answers an upload with its stream's name, or with what to mend."""
    try:
        stream = upload(request.args.get("name", ""), request.stream, request.args)
    except VastreamError as error:
        return Response(for_the_form(str(error)), 400, mimetype="text/plain")
    return Response(stream, 201, mimetype="text/plain")


def receive_slowly(work: Import) -> Response:
    """Answers in lines of JSON: the share `done`, and at last a `change` and `notes`, or an `error`.

    The import ends when the browser stops listening.
    """
    done, notes, left = 0.0, list[str](), Event()

    def progress(share: float) -> None:
        nonlocal done
        if left.is_set():
            raise CancelledError
        done = share

    def lines() -> Iterator[str]:
        with ThreadPoolExecutor(1, "upload") as thread:
            importing = thread.submit(work, progress, notes.append)
            try:
                while wait([importing], _TELL_SECONDS).not_done:
                    yield _line(done=done)
                yield _line(change=importing.result(), notes=[*map(for_the_form, notes)])
            except VastreamError as error:
                yield _line(error=for_the_form(str(error)))
            finally:
                left.set()

    return Response(lines(), 202, mimetype="application/x-ndjson")


def _line(**news: object) -> str:
    return json.dumps(news) + "\n"


@callback(Input({"demo": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ANALYST, "start a demo")
def _start_demo(_: list[int]) -> None:
    with reporting():
        go(stream=start_demo(pressed()["demo"]).name)
