"""`vastream table ...` and `vastream sql`."""

from typing import Annotated

import typer

from vastream.cli.events import DayFirst, Encoding, Rejected, Timezone, _reading
from vastream.cli.options import Format, FormatOption
from vastream.cli.reading_flags import DecimalComma

app = typer.Typer(help="Tables of your own, stored for quick answers in SQL.", no_args_is_help=True)

SQL_EXAMPLE = 'Example: vastream sql "SELECT country, count(*) FROM t GROUP BY 1" --table t=logs.csv'

TableArgument = Annotated[str, typer.Argument(metavar="TABLE", help="A name from: vastream table list")]
AnyTable = Annotated[
    str, typer.Argument(metavar="TABLE", help="An imported table, or a stream's, such as demo.records.")
]
Text = Annotated[list[str] | None, _reading("Keep a column as written. May be repeated.", metavar="COLUMN")]


@app.command(
    "import", epilog="Example: vastream table import logs.csv --name logs --partition-by country,city"
)
def import_table(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE", help="CSV, JSON Lines, Parquet or Excel; - is standard input."),
    ],
    name: Annotated[str, typer.Option(metavar="TABLE", help="A table of this name is replaced.")],
    partition_by: Annotated[
        str,
        typer.Option(metavar="A,B", help="The columns most filtered by, coarsest first. Default: a guess."),
    ] = "",
    text: Text = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    decimal_comma: DecimalComma = None,
    encoding: Encoding = None,
    rejected: Rejected = None,
) -> None:
    """Store files, of any size, as one table."""
    from vastream.cli import querying

    format = querying.TableFormat(tuple(text or ()), timezone, day_first, decimal_comma, encoding)
    querying.import_files(name, files, format, partition_by, rejected)


@app.command("list", epilog="Example: vastream table list")
def list_tables(format: FormatOption = Format.table) -> None:
    """List the stored tables."""
    from vastream.cli import querying

    querying.write_tables(format)


@app.command(epilog="Example: vastream table info logs")
def info(table: AnyTable, format: FormatOption = Format.table) -> None:
    """List a table's columns, with their types and sizes."""
    from vastream.cli import querying

    querying.write_columns(table, format)


@app.command(epilog="Example: vastream table drop logs")
def drop(table: TableArgument) -> None:
    """Delete a table. The files that it came from stay."""
    from vastream.cli import querying

    querying.drop(table)


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT, in DuckDB's dialect.")],
    table: Annotated[
        list[str] | None,
        typer.Option(metavar="T=FILE", help="Ask a file without storing it. May be repeated."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also say what answered, and how many rows it skipped.")
    ] = False,
    format: FormatOption = Format.table,
    text: Text = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    decimal_comma: DecimalComma = None,
    encoding: Encoding = None,
) -> None:
    """Ask stored tables, or files, in SQL."""
    from vastream.cli import querying

    reading = querying.TableFormat(tuple(text or ()), timezone, day_first, decimal_comma, encoding)
    querying.write_answer(query, table or (), reading, explain, format)
