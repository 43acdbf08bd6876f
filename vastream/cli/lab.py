"""`vastream lab ...`: the servers, on this machine and without Docker."""

from typing import Annotated

import typer

from vastream.cli.options import Format, FormatOption

app = typer.Typer(
    help="Kafka, Redis, Cassandra, InfluxDB, Spark and Airflow on this machine.", no_args_is_help=True
)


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
    from vastream.cli import operating

    operating.up(spark_workers, airflow)


@app.command(epilog="Example: vastream lab airflow")
def airflow() -> None:
    """Start Airflow alone, over the stores that are configured: by default the embedded ones."""
    from vastream.cli import operating

    operating.airflow_up()


@app.command(epilog="Example: vastream lab status --format jsonl")
def status(format: FormatOption = Format.table) -> None:
    """List the servers, with their addresses and whether each is ready."""
    from vastream.cli import operating

    operating.write_status(format)


@app.command(epilog="Example: vastream lab down")
def down() -> None:
    """Stop the servers that `up` started. Their data is kept."""
    from vastream.cli import operating

    operating.down()


@app.command(epilog="Example: VASTREAM_KAFKA_ADDRESS=kafka:9092 ... vastream lab prepare")
def prepare(
    new: Annotated[
        bool, typer.Option("--new", help="They have no users yet: make the configured ones first.")
    ] = False,
) -> None:
    """Make the schemas and first topics on servers that you run yourself."""
    from vastream.cli import operating

    operating.prepare(new)
