"""DuckDB, shut off from files and the network. It alone says what an expression means."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from vastream.tables.memory import budget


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
        with session({"rows": rows}) as db:
            return db.sql(f"SELECT {self.sql} FROM rows").to_arrow_table()[0]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def session(tables: Mapping[str, Any]) -> Iterator[duckdb.DuckDBPyConnection]:
    """Sees these Arrow tables and streams, and nothing else."""
    with _database()[0].cursor() as db:
        for name, table in tables.items():
            db.register(name, table)
        yield db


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
