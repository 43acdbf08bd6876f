"""`vastream table ...` and `vastream sql`."""

from typing import Annotated, Any

import typer

from vastream.cli import queries
from vastream.cli.events import DayFirst, Encoding, Rejected, Timezone, _reading
from vastream.cli.options import EngineOption, Format, FormatOption
from vastream.cli.reading_flags import DecimalComma
from vastream.core.errors import InputError

app = typer.Typer(help="Tables of your own, stored for quick answers in SQL.", no_args_is_help=True)

SQL_EXAMPLE = 'Example: vastream sql "SELECT country, count(*) FROM t GROUP BY 1" --table t=logs.csv'

TableArgument = Annotated[str, typer.Argument(metavar="TABLE", help="A name from: vastream table list")]
AnyTable = Annotated[
    str, typer.Argument(metavar="TABLE", help="An imported table, or a stream's, such as demo.records.")
]
Text = Annotated[list[str] | None, _reading("Keep a column as written. May be repeated.", metavar="COLUMN")]


def _online(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Online answers")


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
    online: Annotated[
        bool, _online("Give estimates with 95% intervals at once, and tighten them until exact.", "--online")
    ] = False,
    error: Annotated[
        str | None, _online("Stop once every interval is within this of its estimate.", metavar="1%")
    ] = None,
    seconds: Annotated[float | None, _online("Stop after this long.", metavar="S")] = None,
    seed: Annotated[
        int | None, _online("Draw another sample, which starts more slowly.", metavar="N")
    ] = None,
    steps: Annotated[int | None, _online("Take this many steps of equal size.", metavar="N")] = None,
    continuous: Annotated[
        bool,
        queries.continuous("Play the rows in batches, and print each change to the answer.", "--continuous"),
    ] = False,
    batch: Annotated[int | None, queries.continuous("The rows of each table in a step.", metavar="N")] = None,
    analyze: Annotated[
        bool, queries.continuous("Print each join's scheme and loads instead, after the run.", "--analyze")
    ] = False,
    workers: queries.Workers = None,
    scheme: queries.SchemeOption = None,
    lateness: queries.Lateness = None,
    state_mb: queries.StateMb = None,
    engine: EngineOption = None,
    text: Text = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    decimal_comma: DecimalComma = None,
    encoding: Encoding = None,
) -> None:
    """Ask stored tables, or files, in SQL."""
    goal = {"seconds": seconds, "seed": seed, "steps": steps}
    sharing = {"workers": workers, "scheme": scheme, "lateness": lateness, "state_mb": state_mb}
    if online and continuous:
        raise InputError("give --online or --continuous, not both.")
    _check_flags({"error": error, **goal}, "an online", "--online", online)
    _check_flags(
        {"batch": batch, "analyze": analyze or None, **sharing}, "a continuous", "--continuous", continuous
    )
    from vastream.cli import querying

    reading = querying.TableFormat(tuple(text or ()), timezone, day_first, decimal_comma, encoding)
    if online:
        querying.write_online(query, table or (), reading, explain, format, engine, error, **goal)
    elif continuous:
        querying.write_continuous(query, table or (), reading, format, engine, batch, analyze, **sharing)
    else:
        querying.write_answer(query, table or (), reading, explain, format)


def _check_flags(flags: dict[str, Any], kind: str, needed: str, is_given: bool) -> None:
    if not is_given and (given := [name for name, it in flags.items() if it is not None]):
        raise InputError(f"--{given[0].replace('_', '-')} is for {kind} answer. Add {needed}.")
