"""`vastream table ...` and `vastream sql`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from vastream.cli import completion, queries
from vastream.cli.auditing import audited
from vastream.cli.options import EngineOption, Format, FormatOption, group
from vastream.cli.reading_flags import Rejected, files_of, reads_tables
from vastream.core.errors import InputError

if TYPE_CHECKING:
    from vastream.sources.tables.cells import TableFormat

app = group(
    "Tables of your own, stored for quick answers in SQL.", "vastream table import logs.csv --name logs"
)
top = typer.Typer()

TableArgument = Annotated[
    str,
    typer.Argument(
        metavar="TABLE", help="A name from: vastream table list", autocompletion=completion.tables
    ),
]
AnyTable = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="An imported table, or a stream's, such as demo.records.",
        autocompletion=completion.tables,
    ),
]


def _online(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Online answers")


@app.command(
    "import", epilog="Example: vastream table import logs.csv --name logs --partition-by country,city"
)
@audited("import a table", "name")
@reads_tables
def import_table(
    reading: "TableFormat",
    files: Annotated[list[str], files_of("CSV, JSON Lines, Parquet or Excel")],
    name: Annotated[str, typer.Option(metavar="TABLE", help="A table of this name is replaced.")],
    partition_by: Annotated[
        str,
        typer.Option(metavar="A,B", help="The columns most filtered by, coarsest first. Default: a guess."),
    ] = "",
    rejected: Rejected = None,
) -> None:
    """Store files, of any size, as one table."""
    from vastream.cli.work import tables

    tables.import_files(name, files, reading, partition_by, rejected)


@app.command("list", epilog="Example: vastream table list")
def list_tables(format: FormatOption = Format.table) -> None:
    """List the stored tables."""
    from vastream.cli.work import tables

    tables.write_tables(format)


@app.command(epilog="Example: vastream table info logs")
def info(table: AnyTable, format: FormatOption = Format.table) -> None:
    """List a table's columns, with their types and sizes."""
    from vastream.cli.work import tables

    tables.write_columns(table, format)


@app.command(epilog="Example: vastream table drop logs")
@audited("drop a table", "table")
def drop(table: TableArgument) -> None:
    """Delete a table. The files that it came from stay."""
    from vastream.cli.work import tables

    tables.drop(table)


@top.command(epilog='Example: vastream sql "SELECT country, count(*) FROM t GROUP BY 1" --table t=logs.csv')
@reads_tables
def sql(
    reading: "TableFormat",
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
    from vastream.cli.work import tables

    if online:
        tables.write_online(query, table or (), reading, explain, format, engine, error, **goal)
    elif continuous:
        tables.write_continuous(query, table or (), reading, format, engine, batch, analyze, **sharing)
    else:
        tables.write_answer(query, table or (), reading, explain, format)


def _check_flags(flags: dict[str, Any], kind: str, needed: str, is_given: bool) -> None:
    if not is_given and (given := [name for name, it in flags.items() if it is not None]):
        raise InputError(f"--{given[0].replace('_', '-')} is for {kind} answer. Add {needed}.")
