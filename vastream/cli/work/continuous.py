"""The work behind `vastream sql --continuous` and `vastream query`."""

from collections import deque
from itertools import chain
from typing import Any

import polars as pl

from vastream.cli.options import Format
from vastream.cli.output import write, write_frame
from vastream.cli.terminal import tell
from vastream.core.errors import InputError
from vastream.core.windows import parse_duration
from vastream.sql.continuous.flow import Options
from vastream.tasks.sql.continuous import Replay
from vastream.tasks.standing.naming import ANSWERS

_JOINS = pl.Schema(
    {
        **dict.fromkeys(("join", "scheme"), pl.String()),
        "workers": pl.Int64(),
        "replication": pl.Float64(),
        "loads": pl.List(pl.Int64),
        "skew": pl.Float64(),
        **dict.fromkeys(("shape", "order"), pl.String()),
        **dict.fromkeys(("moves", "moved"), pl.Int64()),
    }
)


def options(workers: int | None, scheme: str | None, lateness: str | None, state_mb: int | None) -> Options:
    given: dict[str, Any] = {"workers": workers, "scheme": scheme and str(scheme), "state_mb": state_mb}
    try:
        given["lateness"] = parse_duration(lateness) if lateness else None
    except ValueError as error:
        raise InputError(f"--lateness: {error}.") from None
    return Options(**{name: each for name, each in given.items() if each is not None})


def write_changes(replay: Replay, format: Format, analyze: bool) -> None:
    steps = iter(replay)
    if analyze:
        deque(steps, 0)
        _write_joins(replay, format)
    else:
        write(chain([first := next(steps)], steps), first.schema, format)
    for line in replay.remarks:
        tell(line)


def _write_joins(replay: Replay, format: Format) -> None:
    rows = [
        {
            **vars(it),
            "join": each.title,
            "workers": len(it.loads),
            "replication": round(it.replication, 3),
            "skew": round(it.skew, 3),
        }
        for each in replay.operators
        if (it := each.sharing)
    ]
    joins = pl.DataFrame(rows, _JOINS)
    if format is not Format.jsonl:
        joins = joins.cast({"loads": pl.List(pl.String)})
    write_frame(joins, format, "The query has no join.")


def add(name: str, query: str, options: Options, replace: bool) -> None:
    from vastream.tasks.standing import queries

    queries.add(name, query, options, replace=replace)
    tell(f"""Added. Read its answer with: vastream sql 'FROM "{ANSWERS}{name.lower()}"'""")


def write_queries(format: Format) -> None:
    from vastream.tasks.standing import queries

    found = queries.listed()
    write_frame(
        found,
        format,
        "There are no standing queries. Add one with: vastream query add NAME QUERY",
        table=found.columns[:-1],
    )


def drop(name: str) -> None:
    from vastream.tasks.standing import queries

    queries.drop(name)
    tell(f'Dropped the query "{name}".')
