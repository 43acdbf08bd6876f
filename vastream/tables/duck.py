"""DuckDB, shut off from files and the network. It alone says what an expression means."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from vastream.tables.memory import budget

# For one expression over one segment.
MAX_SECONDS = 60
_BATCH_ROWS = 2_048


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
        with session({"rows": rows}) as db, _interrupted(db, MAX_SECONDS):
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
    with _database()[0].cursor() as db:
        for name, table in tables.items():
            db.register(name, table)
        yield db


@contextmanager
def _interrupted(db: duckdb.DuckDBPyConnection, seconds: float) -> Iterator[None]:
    (timer := Timer(seconds, db.interrupt)).start()
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        # A reader has only the text of what went wrong.
        raise (duckdb.InterruptException if timer.finished.is_set() else duckdb.Error)(str(error)) from None
    finally:
        timer.cancel()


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
    return db, spill
