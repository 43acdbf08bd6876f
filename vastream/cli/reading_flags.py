"""The FILE argument and the flags with which every `vastream rivers` command reads gauge files."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from vastream.cli.events import Column, DayFirst, Encoding, Rejected, Timezone, _reading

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


def reads_gauges(command: Callable[..., None]) -> Callable[..., None]:
    """Puts FILE and the reading flags in place of a command's first parameter, which gets their `Intake`."""
    flags = inspect.signature(_flags).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**given: Any) -> None:
        from vastream.cli import readings

        command(readings.intake(**{name: given.pop(name) for name in flags}), **given)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*flags.values(), *own)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
