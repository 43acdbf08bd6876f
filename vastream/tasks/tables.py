"""The tables of this home: import, list and drop them, and ask them in SQL."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa

from vastream.core.config import home
from vastream.core.errors import InputError
from vastream.core.wording import suggestion
from vastream.sources.tables.cells import TableFormat, column_named
from vastream.sources.tables.reader import Watch, open_files
from vastream.sql.answering import Answer, Rows, answer
from vastream.tables import writing
from vastream.tables.table import MANIFEST, Table, open_table

_NAME = re.compile(r"[a-z_][a-z0-9_-]{0,63}")


def table_name(given: str) -> str:
    if not _NAME.fullmatch(name := given.lower()):
        rule = "Use up to 64 letters, digits, _ and -, and start with a letter."
        raise InputError(f'"{given}" cannot name a table. {rule}')
    return name


def table_names() -> list[str]:
    return sorted(each.parent.name for each in (home() / "tables").glob(f"*/{MANIFEST}"))


def stored_table(name: str) -> Table:
    if table := open_table(_folder(name)):
        return table
    raise _unknown(name)


def import_table(
    name: str,
    files: Sequence[str | Path],
    format: TableFormat,
    partition_by: Sequence[str] = (),
    *,
    warn: Callable[[str], None],
    watch: Watch = iter,
    progress: Callable[[float], None] = lambda _: None,
) -> Table:
    """In place of any table of that name, which stays whole until this one is."""
    folder = _folder(name)
    with writing.locked(folder), open_files(files, format, warn, watch, scratch=folder) as read:
        format.check_text(read.columns)
        fields = dict.fromkeys(column_named(each, read.columns, "--partition-by") for each in partition_by)

        def parts() -> Iterator[pa.Table]:
            done = 0
            for part in read.parts(list(read.columns)):
                yield part
                progress((done := done + len(part)) / max(read.rows, 1))

        return writing.create(folder, read.columns, parts(), list(fields))


def drop_table(name: str) -> None:
    if table_name(name) not in table_names():
        raise _unknown(name)
    with writing.locked(folder := _folder(name)):
        writing.drop(folder)


def list_tables() -> pl.DataFrame:
    tables = {name: stored_table(name) for name in table_names()}
    rows = [
        (name, it.rows, len(it.schema), it.stored_bytes(), it.manifest.changed) for name, it in tables.items()
    ]
    counts = dict.fromkeys(("rows", "columns", "bytes"), pl.Int64)
    return pl.DataFrame(
        rows, {"table": pl.String, **counts, "changed": pl.Datetime("us", "UTC")}, orient="row"
    )


def describe_table(name: str) -> pl.DataFrame:
    table = stored_table(name)
    place = {column: at for at, column in enumerate(table.manifest.partition_by, start=1)}
    rows = [(it, kind, table.stored_bytes(it), place.get(it)) for it, kind in table.manifest.columns.items()]
    schema = {"column": pl.String, "type": pl.String, "bytes": pl.Int64, "partition": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")


def ask(query: str, others: Mapping[str, Rows]) -> AbstractContextManager[Answer]:
    """`others` hide the stored tables of their names."""
    tables: dict[str, Callable[[], Table | Rows]] = {
        name: partial(stored_table, name) for name in table_names()
    }
    return answer(query, tables | {name: partial(others.__getitem__, name) for name in others})


def _folder(name: str) -> Path:
    return home() / "tables" / table_name(name)


def _unknown(name: str) -> InputError:
    hint = (
        suggestion(name, known, "table")
        if (known := table_names())
        else "Make one with: vastream table import"
    )
    return InputError(f'there is no table "{name}". {hint}')
