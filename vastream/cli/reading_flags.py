"""The FILE argument and the flags with which commands read posts, readings and tables."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vastream.cli.options import reading


def _flag(help: str, *names: str, metavar: str | None = "NAME") -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel="Reading files", show_default=False
    )


def files_of(formats: str) -> Any:
    return typer.Argument(metavar="FILE", help=f"{formats}; - is standard input.")


Column = Annotated[str | None, _flag("The column, when its name is not a usual one.")]
Timezone = Annotated[str | None, _flag("The zone of times that name none. Default: UTC.", metavar="ZONE")]
DayFirst = Annotated[bool | None, _flag("How to read 03/04/2024.", "--day-first/--month-first", metavar=None)]
DecimalComma = Annotated[
    bool | None, _flag("How to read 1,234.", "--decimal-comma/--decimal-point", metavar=None)
]
Encoding = Annotated[str | None, _flag("The text encoding, when it cannot be told.")]
Rejected = Annotated[Path | None, _flag("Write the records that are set aside here, as CSV.", metavar="FILE")]


def _post_flags(
    files: Annotated[list[str], files_of("JSON Lines, JSON, CSV or Parquet")],
    id_column: Column = None,
    time_column: Column = None,
    text_column: Column = None,
    author_column: Column = None,
    lat_column: Column = None,
    lon_column: Column = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    encoding: Encoding = None,
    rejected: Rejected = None,
) -> None:
    """Only the signature counts."""


def _gauge_flags(
    files: Annotated[list[str], files_of("USGS RDB or JSON, TOA5, CSV, Excel or Parquet")],
    station: Annotated[
        str | None, _flag("The station of files that name none. Default: the file's name.", metavar="ID")
    ] = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    attributes: Annotated[
        list[str] | None,
        _flag("What a column measures. May be repeated.", "--column", metavar="COLUMN=ATTRIBUTE"),
    ] = None,
    units: Annotated[
        list[str] | None,
        _flag("The unit of a column or attribute. May be repeated.", "--unit", metavar="COLUMN=UNIT"),
    ] = None,
    no_data: Annotated[
        list[float] | None,
        _flag("One more number that stands for no value. May be repeated.", metavar="NUMBER"),
    ] = None,
    decimal_comma: DecimalComma = None,
    time_column: Column = None,
    station_column: Column = None,
    attribute_column: Column = None,
    value_column: Column = None,
    encoding: Encoding = None,
    rejected: Rejected = None,
) -> None:
    """Only the signature counts."""


def _table_flags(
    text: Annotated[
        list[str] | None, _flag("Keep a column as written. May be repeated.", metavar="COLUMN")
    ] = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    decimal_comma: DecimalComma = None,
    encoding: Encoding = None,
) -> None:
    """Only the signature counts."""


def _posts(**flags: Any) -> object:
    from vastream.cli.work import posts

    return posts.intake(**flags)


def _readings(**flags: Any) -> object:
    from vastream.cli.work import readings

    return readings.intake(**flags)


def _table_format(text: list[str] | None, **flags: Any) -> object:
    from vastream.sources.tables.cells import TableFormat

    return TableFormat(tuple(text or ()), **flags)


reads_posts = reading(_post_flags, _posts)
reads_gauges = reading(_gauge_flags, _readings)
reads_tables = reading(_table_flags, _table_format)
