"""Reads gauge files block by block."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import READINGS, Batch
from vastream.rivers.attributes import ATTRIBUTES
from vastream.sources.files.block import plain_name
from vastream.sources.files.opening import check_exists
from vastream.sources.files.table import read_table
from vastream.sources.files.times import TimeReader
from vastream.sources.readings.format import ReadingFormat

_NAMES = {plain_name(name): name for name in ATTRIBUTES} | {
    "temp": "water_temperature",
    "cond": "conductance",
    "do": "oxygen",
    "turb": "turbidity",
    "stage": "gage_height",
}
_SCALES = {"cm": 0.01, "ft": 0.3048, "cfs": 0.3048**3, "deg C": 1.0, "NTU": 1.0}


def read_readings(files: Sequence[str | Path], format: ReadingFormat = ReadingFormat()) -> Iterator[Batch]:  # noqa: B008
    """The readings of each file in order. `-` is standard input."""
    for file in files:
        check_exists(file)
    return (batch for file in files for batch in _read(file, format))


def _read(file: str | Path, format: ReadingFormat) -> Iterator[Batch]:
    times = TimeReader(str(file), format.day_first)
    for block in read_table(file, format.encoding):
        names = block.columns()
        cells = block.read(names)
        time = format.time_column or next((name for name in names if "time" in name.lower()), None)
        if time is None:
            raise InputError("no time column. Name it with --time-column.", file=str(file))
        cells = cells.with_columns(
            time=times.read(cells[time], block.lines, format.timezone),
            station="station" if "station" in names else pl.lit(format.station or Path(file).stem),
        )
        if "attribute" not in names:
            measured = [name for name in names if name not in (time, "station")]
            cells = cells.unpivot(measured, index=["station", "time"], variable_name="attribute")
        parts = []
        for (column,), rows in cells.group_by("attribute", maintain_order=True):
            attribute, value = (
                _NAMES.get(plain_name(column), column),
                pl.col("value").cast(float, strict=False),
            )
            unit = next(iter(re.findall(r"\((.*)\)", column)), rows["unit"][0] if "unit" in names else None)
            own = ATTRIBUTES[attribute].unit if attribute in ATTRIBUTES else unit
            if unit not in (None, own, *_SCALES):
                raise InputError(f'"{column}" has an unknown unit.', file=str(file))
            parts.append(
                rows.filter(value.is_finite(), ~value.is_in([-9999.0, -999999.0])).with_columns(
                    attribute=pl.lit(attribute),
                    value=value * (1.0 if unit == own else _SCALES.get(unit or "", 1.0)),
                    unit=pl.lit(own, pl.String),
                    source_column=pl.lit(column),
                    source_value=value,
                    source_unit=pl.lit(unit, pl.String),
                    qualifier=pl.lit(None, pl.String),
                )
            )
        if parts:
            yield Batch(pl.concat(parts).select(READINGS.names()).sort("time", maintain_order=True))
