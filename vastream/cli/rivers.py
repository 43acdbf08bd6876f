"""`vastream rivers ...`: read and analyse the readings of river gauges."""

from typing import TYPE_CHECKING

import typer

from vastream.cli.options import Format, FormatOption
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
