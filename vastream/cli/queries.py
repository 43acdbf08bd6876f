"""`vastream query ...`, and the flags that it shares with `vastream sql --continuous`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from vastream.cli import completion
from vastream.cli.auditing import audited
from vastream.cli.options import Format, FormatOption, ReplaceOption, group

app = group("Standing queries, whose answers follow the streams.", "vastream query list")


class Scheme(StrEnum):
    auto = "auto"
    hash = "hash"
    random = "random"


def continuous(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Continuous answers")


Name = Annotated[
    str, typer.Argument(metavar="NAME", help="Letters, digits and _.", autocompletion=completion.queries)
]
Workers = Annotated[int | None, continuous("Share each join among this many workers.", metavar="P")]
SchemeOption = Annotated[Scheme | None, continuous("How joins are shared. auto chooses from samples.")]
Lateness = Annotated[str | None, continuous("Keep a window open for this long after its end.", metavar="5m")]
StateMb = Annotated[int | None, continuous("The most state that the query may keep.", metavar="MB")]

_EXAMPLE = (
    """Example: vastream query add peaks 'SELECT station, max(value) FROM "basin.records" GROUP BY 1'"""
)


@app.command(epilog=_EXAMPLE)
@audited("add a standing query", "name")
def add(
    name: Name,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT over stored tables and streams.")],
    replace: ReplaceOption = False,
    workers: Workers = None,
    scheme: SchemeOption = None,
    lateness: Lateness = None,
    state_mb: StateMb = None,
) -> None:
    """Add a query. `vastream serve` and `vastream worker` keep it up to date."""
    from vastream.cli.work import continuous

    continuous.add(name, query, continuous.options(workers, scheme, lateness, state_mb), replace)


@app.command("list", epilog="Example: vastream query list --format jsonl")
def list_queries(format: FormatOption = Format.table) -> None:
    """List the standing queries, and how each is doing."""
    from vastream.cli.work import continuous

    continuous.write_queries(format)


@app.command(epilog="Example: vastream query drop peaks")
@audited("drop a standing query", "name")
def drop(name: Name) -> None:
    """Delete a standing query, with its state and its answer."""
    from vastream.cli.work import continuous

    continuous.drop(name)
