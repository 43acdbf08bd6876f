"""The Explore page before it has a table."""

import re
from collections.abc import Callable
from functools import partial

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component
from flask import Blueprint, Response, request

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.welcome import GUESSED, dates, decimals, receive_slowly, upload_form
from dashboards.shell.widgets import box, change, text
from vastream.core.errors import InputError
from vastream.tasks.table_upload import upload_table

routes = Blueprint("explore-upload", __name__)

# As the import's advice has them, and as only this form does.
_FIELDS = {
    "keep the column as written, with --text": "set “Keep as written” to",
    "--text": "“Keep as written”",
    "--partition-by": "“Most filtered by”",
    "--encoding": "“Encoding”",
}
_FLAG = re.compile("|".join(_FIELDS))


def welcome(
    question: str = "What is in the raw data?",
    answer: str = "A spreadsheet and linked charts, over a table of any size.",
) -> Component:
    options = [
        *dates(),
        decimals(),
        dmc.TextInput(name="encoding", label="Encoding", placeholder=GUESSED),
        dmc.TextInput(name="text", label="Keep as written", placeholder="zip, account"),
        dmc.TextInput(name="partition_by", label="Most filtered by", placeholder="country, city"),
    ]
    fields = [
        html.H2("Bring your own table"),
        html.P("CSV, JSON Lines, Parquet or Excel. Drop it here."),
        dmc.TextInput(name="table", label="Table name", placeholder="As the file"),
        html.Details([html.Summary("Columns and dates"), box(options, "pair")]),
    ]
    command = text(["Or in a terminal: ", html.Code("vastream table import FILE --name TABLE")], "dim")
    demos = [html.A(each.title(), href=f"/{each}", className="link") for each in ("events", "rivers")]
    streams = [
        html.H2("Look into a stream"),
        html.P("The records and results of every stream are tables here too, and grow as it does."),
        html.P(["Start one on the ", demos[0], " or ", demos[1], " page."]),
    ]
    ways = [box(streams, "card"), upload_form("/explore/upload", fields, [command])]
    return box([html.H1(question), html.P(answer, className="dim"), box(ways, "ways")], "welcome")


@routes.post("/explore/upload")
@needs(ANALYST, "upload a table")
def _receive() -> Response:
    upload = partial(upload_table, request.args.get("name", ""), request.stream, request.args)

    def work(progress: Callable[[float], None], warn: Callable[[str], None]) -> str:
        try:
            return change(table=upload(progress, warn), phase="")
        except InputError as error:
            raise InputError(_FLAG.sub(lambda flag: _FIELDS[flag[0]], str(error))) from None

    return receive_slowly(work)
