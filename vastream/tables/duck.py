"""DuckDB, shut off from files and the network. It alone says what an expression means."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from tempfile import TemporaryDirectory
from threading import Thread
from time import monotonic, sleep
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from vastream.tables.memory import budget

# For one expression over one segment, or over one part of a batch.
MAX_SECONDS = 60
_BATCH_ROWS, _LOOK_SECONDS = 2_048, 0.1

_declarations: list[Callable[[duckdb.DuckDBPyConnection], None]] = []


class Field(NamedTuple):
    """A column, or an expression over the columns that it `reads`."""

    sql: str
    reads: tuple[str, ...]

    @classmethod
    def of(cls, column: str) -> "Field":
        return cls(quoted(column), (column,))

    @property
    def is_column(self) -> bool:
        return self.sql == quoted(self.reads[0])

    def over(self, rows: pa.Table) -> pa.ChunkedArray:
        """Within the limits of time and memory."""
        with limited_session({"rows": rows}) as db:
            batches, room = [], budget()
            for batch in (reader := db.sql(f"SELECT {self.sql} FROM rows").to_arrow_reader(_BATCH_ROWS)):
                batches.append(batch)
                if (room := room - batch.nbytes) < 0:
                    raise duckdb.OutOfMemoryException("an expression's values do not fit")
            return pa.Table.from_batches(batches, reader.schema)[0]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def session(tables: Mapping[str, Any]) -> Iterator[duckdb.DuckDBPyConnection]:
    """Sees these Arrow tables and streams, and nothing else."""
    database, _ = _database()
    try:
        with database.cursor() as db:
            for name, table in tables.items():
                db.register(name, table)
            yield db
    except Exception:
        # After a fault of its own, DuckDB refuses every later query, whoever asks.
        try:
            database.cursor().execute("SELECT 1")
        except duckdb.FatalException:
            _database.cache_clear()
        raise


def declare(declaration: Callable[[duckdb.DuckDBPyConnection], None]) -> None:
    """For all sessions. A function that a session declared would be freed with it, and crash the next."""
    declaration(_database()[0])
    _declarations.append(declaration)


@contextmanager
def limited_session(tables: Mapping[str, Any]) -> Iterator[duckdb.DuckDBPyConnection]:
    deadline = monotonic() + MAX_SECONDS
    with session(tables) as db, interrupted(db, lambda: monotonic() > deadline):
        yield db


@contextmanager
def interrupted(db: duckdb.DuckDBPyConnection, is_over: Callable[[], bool]) -> Iterator[None]:
    (watched := _watched())[db] = is_over
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        # A reader has only the text of what went wrong.
        raise (duckdb.InterruptException if is_over() else duckdb.Error)(str(error)) from None
    finally:
        del watched[db]


@cache
def _watched() -> dict[duckdb.DuckDBPyConnection, Callable[[], bool]]:
    """One thread looks at them all, again and again, since an interrupt between two queries is lost."""
    watched: dict[duckdb.DuckDBPyConnection, Callable[[], bool]] = {}

    def watch() -> None:
        while True:
            sleep(_LOOK_SECONDS)
            for db in [db for db, is_over in watched.copy().items() if is_over()]:
                with suppress(duckdb.Error):
                    db.interrupt()

    Thread(target=watch, name="interrupts", daemon=True).start()
    return watched


@cache
def _database() -> tuple[duckdb.DuckDBPyConnection, TemporaryDirectory[str]]:
    spill = TemporaryDirectory(prefix="vastream-")
    db = duckdb.connect(
        config={
            "memory_limit": f"{budget()}B",
            "temp_directory": spill.name,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    db.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL arrow_large_buffer_size = true; "
        "SET enable_external_access = false; SET lock_configuration = true"
    )
    for declaration in _declarations:
        declaration(db)
    return db, spill
