"""Makes a new table of a file that came through the browser."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO

from vastream.core.records import Batch
from vastream.sources.tables.cells import TableFormat
from vastream.tasks.streams import name_for
from vastream.tasks.tables import claim_name, import_table, table_name
from vastream.tasks.uploads import file_name, filled_in, read_copy

# The share of the progress that is the first reading of the file. The rest is storing it.
_READING = 0.4


def upload_table(
    name: str,
    body: IO[bytes],
    options: Mapping[str, str],
    progress: Callable[[float], None],
    warn: Callable[[str], None] = lambda _: None,
) -> str:
    """Import it, and give the table's name. A name that is taken gets a number.

    `options` may give the `table`'s name, `timezone`, `encoding`, date `order` and `decimal` mark, and
    columns with commas between them: to `partition_by`, and to keep as `text`.
    """
    name, given = file_name(name), filled_in(options)
    wanted = table_name(given.get("table") or _name_for(name))
    format = TableFormat(
        text=_listed(given.get("text", "")),
        timezone=given.get("timezone"),
        day_first=given["day_first"],
        decimal_comma=given["decimal_comma"],
        encoding=given.get("encoding"),
    )

    def imported(file: Path) -> Iterator[str]:
        def tell(said: str) -> None:
            warn(said.replace(str(file), name))

        watch = partial(_watched, lines=_lines(file), progress=progress, warn=tell)
        import_table(
            table := claim_name(wanted),
            [file],
            format,
            _listed(given.get("partition_by", "")),
            warn=tell,
            watch=watch,
            progress=lambda done: progress(_READING + (1 - _READING) * done),
        )
        yield table

    [table] = read_copy(name, body, imported)
    return table


def _name_for(file: str) -> str:
    """One that SQL takes without quotes.

    >>> _name_for("Web logs.csv"), _name_for("2024.xlsx")
    ('web_logs', 'table_2024')
    """
    name = name_for(file).replace("-", "_")
    return f"table_{name}"[:64] if name[0].isdigit() else name


def _listed(columns: str) -> tuple[str, ...]:
    return tuple(each.strip() for each in columns.split(",") if each.strip())


def _lines(file: Path) -> int:
    """About as many as a file of text has rows."""
    with file.open("rb") as content:
        return 1 + sum(block.count(b"\n") for block in iter(partial(content.read, 1 << 20), b""))


def _watched(
    batches: Iterable[Batch], lines: int, progress: Callable[[float], None], warn: Callable[[str], None]
) -> Iterator[Batch]:
    read, rejected, first = 0, 0, ""
    for batch in batches:
        if batch.rejected.height and not rejected:
            first = "line {line}: {reason}".format(**batch.rejected.row(0, named=True))
        read, rejected = read + batch.records.height + batch.rejected.height, rejected + batch.rejected.height
        progress(_READING * min(read / lines, 1))
        yield batch
    if rejected:
        warn(f"{rejected:,} of {read:,} rows were set aside. The first is {first}")
