"""The work behind `vastream rivers check`."""

from collections.abc import Mapping
from pathlib import Path

from vastream.cli.intake import Intake
from vastream.cli.options import Format
from vastream.cli.output import write
from vastream.cli.terminal import tell
from vastream.engines.steps import open_engine
from vastream.sources.readings import read_stations
from vastream.tasks.check import check_readings


def write_flags(
    readings: Intake, stations: Path | None, changes: Mapping[str, str], engine: str, format: Format
) -> None:
    # The checks run in this process. This refuses an engine that there is not.
    open_engine(engine)
    flags = check_readings(readings, read_stations(stations) if stations else None, changes)
    write([flags], flags.schema, format)
    tell(f"{flags.height:,} of {readings.records:,} readings are flagged.")
