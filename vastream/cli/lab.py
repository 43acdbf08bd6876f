"""`vastream lab ...`, `doctor` and `migrate`: the servers, on this machine and without Docker."""

from typing import Annotated

import typer

from vastream.cli import completion
from vastream.cli.auditing import audited
from vastream.cli.options import Format, FormatOption, group

app = group("Kafka, Redis, Cassandra, InfluxDB, Spark and Airflow on this machine.", "vastream lab up")
top = typer.Typer()


@app.command(epilog="Example: vastream lab up --spark-workers 2")
def up(
    spark_workers: Annotated[
        int | None,
        typer.Option(
            min=0, max=32, help="Run a Spark cluster of so many workers. Default: as last time, or none."
        ),
    ] = None,
    airflow: Annotated[bool, typer.Option(help="Also start Airflow, on PostgreSQL.")] = True,
) -> None:
    """Fetch and start the servers that are not running, and wait until all answer."""
    from vastream.cli.work import lab

    lab.up(spark_workers, airflow)


@app.command(epilog="Example: vastream lab airflow")
def airflow() -> None:
    """Start Airflow alone, over the stores that are configured: by default the embedded ones."""
    from vastream.cli.work import lab

    lab.airflow_up()


@app.command(epilog="Example: vastream lab status --format jsonl")
def status(format: FormatOption = Format.table) -> None:
    """List the servers, with their addresses and whether each is ready."""
    from vastream.cli.work import lab

    lab.write_status(format)


@app.command(epilog="Example: vastream lab down")
def down() -> None:
    """Stop the servers that `up` started. Their data is kept."""
    from vastream.cli.work import lab

    lab.down()


@app.command(epilog="Example: VASTREAM_KAFKA_ADDRESS=kafka:9092 vastream lab prepare")
def prepare(
    new: Annotated[
        bool, typer.Option("--new", help="They have no users yet: make the configured ones first.")
    ] = False,
) -> None:
    """Make the schemas and first topics on servers that you run yourself."""
    from vastream.cli.work import lab

    lab.prepare(new)


@top.command(epilog="Example: vastream doctor")
def doctor(format: FormatOption = Format.table) -> None:
    """Say what is missing or unreachable, and how to mend it."""
    from vastream.cli.work import lab

    lab.write_findings(format)


@top.command(epilog="Example: vastream lab up && vastream migrate")
@audited("migrate a stream")
def migrate(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STREAM]...", help="Default: all.", autocompletion=completion.streams),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Copy this home's embedded streams into the lab, whole. They stay in the home too."""
    from vastream.cli.work import lab

    lab.write_migrated(names or (), format)
