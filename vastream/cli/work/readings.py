"""The work behind `vastream rivers read`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from vastream.cli.options import Format
from vastream.cli.output import write
from vastream.cli.terminal import tell
from vastream.cli.work.intake import Intake
from vastream.core.records import READINGS
from vastream.sources.readings import ReadingFormat, read_readings
from vastream.sources.readings.format import by_column


def intake(
    files: list[str],
    rejected: Path | None,
    attributes: list[str] | None,
    units: list[str] | None,
    no_data: list[float] | None,
    **flags: Any,
) -> Intake:
    """Read files by the flags of `reading_flags`."""
    format = ReadingFormat(
        attributes=by_column(attributes or (), "--column", "ATTRIBUTE"),
        units=by_column(units or (), "--unit", "UNIT"),
        no_data=no_data or (),
        **flags,
    )
    return Intake(read_readings(files, format, tell), rejected, files)


def write_readings(frames: Iterable[pl.DataFrame], format: Format) -> None:
    if not write(frames, READINGS, format):
        tell("There are no readings.")
