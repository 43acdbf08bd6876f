"""`vastream rivers ...`: read and analyse the readings of river gauges."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vastream.cli.auditing import audited
from vastream.cli.options import (
    AuthorOption,
    EngineOption,
    Format,
    FormatOption,
    LiveStream,
    SaveOption,
    SetOption,
    StreamArgument,
    StreamOption,
    UndoOption,
    changes,
    group,
    time_option,
)
from vastream.cli.reading_flags import reads_gauges

if TYPE_CHECKING:
    from vastream.cli.work.intake import Intake

app = group(
    "Which river gauges are faulty or at risk.", "vastream rivers check logger.csv --timezone America/Denver"
)

Stations = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A station list, for the map and so that neighbours count."),
]


class Model(StrEnum):
    logistic = "logistic"
    kmeans = "kmeans"


@app.command(epilog="Example: vastream rivers read logger.csv --timezone America/Denver --format jsonl")
@reads_gauges
def read(intake: "Intake", format: FormatOption = Format.table) -> None:
    """Print readings as vastream reads them: in its own units, and in UTC."""
    from vastream.cli.work import readings

    readings.write_readings((batch.records for batch in intake), format)


@app.command(epilog="Example: vastream rivers check upper.csv lower.csv --stations stations.csv")
@audited("save readings")
@reads_gauges
def check(
    intake: "Intake",
    stations: Stations = None,
    format: FormatOption = Format.table,
    save: SaveOption = False,
    stream: StreamOption = None,
    assignments: SetOption = None,
    engine: EngineOption = None,
) -> None:
    """Find the readings that a sensor got wrong: one row for each."""
    from vastream.cli.work.gauges import Analysis

    Analysis(intake, stations, changes(assignments), engine, save, stream).write_flags(format)


@app.command(epilog="Example: vastream rivers classify gauges.csv --model kmeans --set cluster.k=3")
@audited("save readings")
@reads_gauges
def classify(
    intake: "Intake",
    model: Annotated[Model, typer.Option(help="A status for each station, or its group.")] = Model.logistic,
    stations: Stations = None,
    format: FormatOption = Format.table,
    save: SaveOption = False,
    stream: StreamOption = None,
    assignments: SetOption = None,
    engine: EngineOption = None,
) -> None:
    """Say whether each station is normal, faulty, in flood or eutrophic, at its last reading."""
    from vastream.cli.work.gauges import Analysis

    Analysis(intake, stations, changes(assignments), engine, save, stream).write_statuses(model, format)


@app.command(epilog="Example: vastream rivers send upper.csv lower.csv --stations stations.csv")
@audited("send readings", "stream")
@reads_gauges
def send(
    intake: "Intake",
    stream: LiveStream = "readings",
    stations: Stations = None,
    assignments: SetOption = None,
) -> None:
    """Put files of readings into a stream's log, in time order, for its worker to analyse."""
    from vastream.cli.work import gauges

    gauges.send_readings(intake, stream, stations, changes(assignments))


SomeStations = Annotated[list[str] | None, typer.Argument(metavar="[STATION]...", help="Default: all.")]


@app.command(epilog="Example: vastream rivers faults logger UPPER")
def faults(
    stream: StreamArgument, stations: SomeStations = None, format: FormatOption = Format.table
) -> None:
    """Say which sensors of a stored stream went wrong, and when, worst first."""
    from vastream.cli.work import rivers

    rivers.write_faults(stream, stations, format)


@app.command(epilog="Example: vastream rivers export logger --format csv > cleaned.csv")
def export(
    stream: StreamArgument,
    stations: SomeStations = None,
    start: Annotated[str | None, time_option("Default: the first reading.")] = None,
    end: Annotated[str | None, time_option("It stops before it. Default: after the last reading.")] = None,
    format: FormatOption = Format.table,
) -> None:
    """Print a stored stream's readings with their flags, beside the cleaned values."""
    from vastream.cli.work import rivers

    rivers.write_cleaned(stream, stations, start, end, format)


@app.command(epilog="Example: vastream rivers label logger faulty UPPER --start 2024-05-01 --end 2024-05-03")
@audited("label stations", "stream", "status", "stations")
def label(
    stream: StreamArgument,
    status: Annotated[str, typer.Argument(metavar="STATUS", help="normal, faulty, flood or eutrophic.")],
    stations: Annotated[list[str], typer.Argument(metavar="STATION...", help="Their ids.")],
    start: Annotated[str, time_option("")],
    end: Annotated[str, time_option("The label stops before it.")],
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="Read those two in this zone instead, such as America/Denver.")
    ] = "UTC",
    sensor: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The faulty attribute or column, which the export then leaves out."
        ),
    ] = None,
    author: AuthorOption = None,
) -> None:
    """Say what some stations of a stored stream really were, for retraining and for the export."""
    from vastream.cli.work import rivers

    rivers.label(stream, status, stations, start, end, timezone, sensor, author)


@app.command(epilog="Example: vastream rivers labels logger --format csv > labels.csv")
@audited("undo a label")
def labels(
    stream: StreamArgument,
    undo: UndoOption = None,
    format: FormatOption = Format.table,
) -> None:
    """List a stored stream's labels: one row for each station of each."""
    from vastream.cli.work import rivers

    rivers.write_labels(stream, undo, format)


@app.command(epilog="Example: vastream rivers retrain logger --until 2024-06-01")
@audited("retrain the model", "stream")
def retrain(
    stream: StreamArgument,
    until: Annotated[str | None, time_option("Later labels test the model. Default: train on all.")] = None,
    engine: EngineOption = None,
) -> None:
    """Train the logistic model on the labels as a new version, and print its number."""
    from vastream.cli.work import rivers

    rivers.retrain(stream, until, engine)


@app.command(epilog="Example: vastream rivers simulate --station-list stations.csv --format csv > gauges.csv")
def simulate(
    stations: Annotated[int, typer.Option(help="How many gauges. From 1,000 on they span the US.")] = 50,
    hours: Annotated[float, typer.Option(help="How long the stream lasts.")] = 24,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same rivers and readings.")] = 1,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the planted faults, storms and blooms here, as JSON Lines."),
    ] = None,
    statuses: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each station's true status at each time, as CSV."),
    ] = None,
    station_list: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the stations and their network here, as CSV.")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Print the readings of simulated gauges, with planted faults, storms and blooms."""
    from vastream.cli.work import readings, simulated_gauges

    batches = simulated_gauges.simulate(stations, hours, seed, truth, statuses, station_list)
    readings.write_readings(batches, format)


@app.command(epilog="Example: vastream rivers settings")
def settings(format: FormatOption = Format.table) -> None:
    """List the settings that --set changes, with their defaults."""
    from vastream.cli.work import streams

    streams.write_settings("rivers", format)
