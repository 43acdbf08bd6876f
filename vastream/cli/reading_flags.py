"""The FILE argument and the flags with which every `vastream rivers` command reads gauge files."""

from typing import Annotated, Any

import typer

from vastream.cli.events import Column, DayFirst, Encoding, Rejected, Timezone, _reading
from vastream.cli.options import reading

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE", help="USGS RDB or JSON, TOA5, CSV, Excel or Parquet; - is standard input."
    ),
]
Station = Annotated[
    str | None, _reading("The station of files that name none. Default: the file's name.", metavar="ID")
]
Attributes = Annotated[
    list[str] | None,
    _reading("What a column measures. May be repeated.", "--column", metavar="COLUMN=ATTRIBUTE"),
]
Units = Annotated[
    list[str] | None,
    _reading("The unit of a column or attribute. May be repeated.", "--unit", metavar="COLUMN=UNIT"),
]
NoData = Annotated[
    list[float] | None,
    _reading("One more number that stands for no value. May be repeated.", metavar="NUMBER"),
]
DecimalComma = Annotated[
    bool | None, _reading("How to read 1,234.", "--decimal-comma/--decimal-point", metavar=None)
]


def _flags(
    files: Files,
    station: Station = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    attributes: Attributes = None,
    units: Units = None,
    no_data: NoData = None,
    decimal_comma: DecimalComma = None,
    time_column: Column = None,
    station_column: Column = None,
    attribute_column: Column = None,
    value_column: Column = None,
    encoding: Encoding = None,
    rejected: Rejected = None,
) -> None:
    """Only the signature counts."""


def _intake(**flags: Any) -> object:
    from vastream.cli import readings

    return readings.intake(**flags)


reads_gauges = reading(_flags, _intake)
