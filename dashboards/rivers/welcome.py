"""The Rivers page before it has data, and its map before it has positions."""

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component
from flask import Blueprint, Response

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.welcome import GUESSED, columns_and_dates, decimals, receive, upload_form, ways_in
from dashboards.shell.widgets import text
from vastream.tasks.rivers.upload import upload_readings, upload_stations

routes = Blueprint("rivers", __name__)


def welcome() -> Component:
    stream = dmc.TextInput(
        name="stream",
        label="Stream name",
        description="Give several files the same name to see their stations together.",
        placeholder="As the file",
    )
    fields = [
        html.H2("Bring your own readings"),
        html.P("A USGS download, a Campbell logger file, or CSV, Excel or Parquet. Drop it here."),
        stream,
        columns_and_dates(
            dmc.TextInput(name="station", label="Station", placeholder="As the file, if it names none"),
            dmc.TextInput(name="units", label="Units", placeholder="flow=cfs, temp=degF"),
            dmc.TextInput(name="attributes", label="Columns", placeholder="Sonde 3=oxygen"),
            dmc.TextInput(name="no_data", label="No-data marks", placeholder="Besides the usual: 9999, -1"),
            decimals(),
            dmc.TextInput(name="station_column", label="Station column", placeholder=GUESSED),
            dmc.TextInput(name="attribute_column", label="Parameter column", placeholder="Of a long table"),
            dmc.TextInput(name="value_column", label="Value column", placeholder="Of a long table"),
        ),
    ]
    command = text(["Or in a terminal: ", html.Code("vastream rivers classify FILE --save")], "dim")
    return ways_in(
        "rivers",
        "A broken sensor, a flood or a bloom?",
        "vastream checks and classifies river gauges. Give it some readings.",
        "10,615 simulated gauges across the United States, with storms, algal blooms and failing sensors.",
        upload_form("/rivers/upload", fields, [command]),
    )


def ask_for_stations(stream: str) -> Component:
    about = [
        html.P(
            "The map needs a station list: a table of station, name, lat, lon and downstream, "
            "or a USGS site list."
        ),
        dcc.Input(name="stream", value=stream, type="hidden"),
    ]
    return upload_form("/rivers/stations/upload", about, [], "blank", "Choose a station list")


@routes.post("/rivers/upload")
@needs(ANALYST, "upload readings")
def _receive_readings() -> Response:
    return receive(upload_readings)


@routes.post("/rivers/stations/upload")
@needs(ANALYST, "upload a station list")
def _receive_stations() -> Response:
    return receive(upload_stations)
