"""The tables of this home: import, list, open and drop them, and ask them in SQL."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path

import polars as pl
import pyarrow as pa

from vastream.core.config import home
from vastream.core.errors import InputError
from vastream.core.wording import suggestion
from vastream.sources.tables.cells import TableFormat, column_named
from vastream.sources.tables.reader import FileTable, Watch, open_files
from vastream.sql.answering import Answer, Rows, answer
from vastream.sql.errors import NoTable
from vastream.tables import writing
from vastream.tables.table import MANIFEST, Table, open_table
from vastream.tasks.workspace import load_aggregates

OWN = "Your tables"

# It has no dot, which the name of every copy has.
_NAME = re.compile(r"[a-z_][a-z0-9_-]{0,63}")
_QUOTED = re.compile(r'"([^"]*)"')

_Opener = Callable[[], Table | Rows]


def table_name(given: str) -> str:
    if not _NAME.fullmatch(name := given.lower()):
        rule = "Use up to 64 letters, digits, _ and -, and start with a letter."
        raise InputError(f'"{given}" cannot name a table. {rule}')
    return name


def table_names() -> list[str]:
    return sorted(each.parent.name for each in (home() / "tables").glob(f"*/{MANIFEST}"))


def claim_name(wanted: str) -> str:
    """For an import that must replace nothing: that name, or it with a number. No other claim gets it."""
    (home() / "tables").mkdir(parents=True, exist_ok=True)
    for name in chain([wanted], (f"{wanted[:56]}_{number}" for number in count(2))):
        with suppress(FileExistsError):
            _folder(name).mkdir()
            break
    return name


def stored_table(name: str) -> Table:
    if table := open_table(_folder(name)):
        return table
    raise _unknown(name, table_names())


def catalog() -> dict[str, list[str]]:
    """The names of the tables, under headings. It copies nothing."""
    from vastream.tasks.copies.names import headings

    return {OWN: table_names(), **headings()}


def current_table(name: str, progress: Callable[[float], None] = lambda _: None) -> Table:
    """Any table, up to date. `progress` is told of whatever copying that takes."""
    if open_copy := _copy(name):
        return open_copy(progress)
    if _NAME.fullmatch(name.lower()) and (table := open_table(_folder(name))):
        return table
    raise _unknown(name, [each for names in catalog().values() for each in names])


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
        parts = parts_with_progress(read, list(read.columns), progress)
        return writing.create(folder, read.columns, parts, list(fields))


def parts_with_progress(
    file: FileTable, columns: Sequence[str], progress: Callable[[float], None]
) -> Iterator[pa.Table]:
    done = 0
    for part in file.parts(columns):
        yield part
        progress((done := done + len(part)) / max(file.rows, 1))


def drop_table(name: str) -> None:
    if _copy(name):
        raise InputError(f'"{name}" is a copy that vastream keeps up to date. It goes when its source does.')
    if table_name(name) not in table_names():
        raise _unknown(name, table_names())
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


def describe_table(name: str, progress: Callable[[float], None] = lambda _: None) -> pl.DataFrame:
    table = current_table(name, progress)
    place = {column: at for at, column in enumerate(table.manifest.partition_by, start=1)}
    rows = [(it, kind, table.stored_bytes(it), place.get(it)) for it, kind in table.manifest.columns.items()]
    schema = {"column": pl.String, "type": pl.String, "bytes": pl.Int64, "partition": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")


@contextmanager
def ask(
    query: str,
    others: Mapping[str, Rows],
    progress: Callable[[float], None] = lambda _: None,
    is_over: Callable[[], bool] = bool,
) -> Iterator[Answer]:
    with askable(query, others, progress) as tables, answer(query, tables, is_over) as found:
        yield found


@contextmanager
def askable(
    query: str, others: Mapping[str, Rows], progress: Callable[[float], None]
) -> Iterator[Mapping[str, _Opener]]:
    """`others` hide the stored tables of their names."""
    load_aggregates()
    own: dict[str, _Opener] = {name: partial(stored_table, name) for name in table_names()}
    own |= {name: partial(others.__getitem__, name) for name in others}
    try:
        yield _Askable(query, own, progress)
    except NoTable as error:
        raise _unknown(error.name, list(dict.fromkeys(chain(others, *catalog().values())))) from None


@dataclass(frozen=True)
class _Askable(Mapping[str, _Opener]):
    """Looks for a copy only when asked for it, and lists only those that the query may name."""

    query: str
    own: Mapping[str, _Opener]
    progress: Callable[[float], None]

    def __getitem__(self, name: str) -> _Opener:
        return partial(open_copy, self.progress) if (open_copy := _copy(name)) else self.own[name]

    def __iter__(self) -> Iterator[str]:
        quoted = dict.fromkeys(_QUOTED.findall(self.query.lower()))
        return chain(self.own, filter(_copy, quoted))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _copy(name: str) -> Callable[[Callable[[float], None]], Table] | None:
    if "." not in name:
        return None
    # Only now, since streams and workflows take a while to import.
    from vastream.tasks.copies.names import find

    return find(name)


def _folder(name: str) -> Path:
    return home() / "tables" / table_name(name)


def _unknown(name: str, known: Sequence[str]) -> InputError:
    hint = suggestion(name, known, "table") if known else "Make one with: vastream table import"
    if own := [f'"{each}"' for each in known if each.startswith(f"{name}.")]:
        hint = f"The tables of that stream are, with their quotes: {', '.join(own)}."
    return InputError(f'there is no table "{name[:200]}". {hint}')
