"""`vastream rivers ...`: read and analyse the readings of river gauges."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vastream.cli.options import EngineName, EngineOption, Format, FormatOption, SetOption, changes
from vastream.cli.reading_flags import reads_gauges

if TYPE_CHECKING:
    from vastream.cli.intake import Intake

app = typer.Typer(help="Which river gauges are faulty or at risk.", no_args_is_help=True)


@app.command(epilog="Example: vastream rivers read logger.csv --timezone America/Denver --format jsonl")
@reads_gauges
def read(intake: "Intake", format: FormatOption = Format.table) -> None:
    """Print readings as vastream reads them: in its own units, and in UTC."""
    from vastream.cli import readings

    readings.write_readings((batch.records for batch in intake), format)


@app.command(epilog="Example: vastream rivers check upper.csv lower.csv --stations stations.csv")
@reads_gauges
def check(
    intake: "Intake",
    stations: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A station list, so that neighbours can explain a storm."),
    ] = None,
    format: FormatOption = Format.table,
    assignments: SetOption = None,
    engine: EngineOption = EngineName.local,
) -> None:
    """Find the readings that a sensor got wrong: one row for each."""
    from vastream.cli import faults

    faults.write_flags(intake, stations, changes(assignments), engine, format)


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
    from vastream.cli import readings, simulated_gauges

    batches = simulated_gauges.simulate(stations, hours, seed, truth, statuses, station_list)
    readings.write_readings(batches, format)
