"""The embedded archive. Its blocks live inside the SQLite file, so that one transaction covers any write."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from threading import Lock

import polars as pl
from filelock import FileLock, Timeout

from vastream.core import disk
from vastream.core.errors import Unwritable, VastreamError
from vastream.core.pipeline import Tables
from vastream.core.records import REJECTED, Batch
from vastream.stores.embedded import blocks
from vastream.stores.embedded.database import Database
from vastream.stores.encoding import from_arrow, micros, moment, to_arrow
from vastream.stores.layout import Slicing
from vastream.stores.protocols import KEPT_REJECTED, Busy, Where

FILE = "archive.sqlite"
SCHEMA = f"""
CREATE TABLE documents (key TEXT PRIMARY KEY, document TEXT) WITHOUT ROWID;
CREATE TABLE rejected (id INTEGER PRIMARY KEY, source TEXT, line INT, reason TEXT, raw TEXT);
CREATE TABLE windows (version INT, start INT, PRIMARY KEY (version, start)) WITHOUT ROWID;
CREATE TABLE states (version INT, name TEXT, data BLOB, PRIMARY KEY (version, name));
CREATE TABLE given (key TEXT PRIMARY KEY, data BLOB);
{blocks.SCHEMA}
"""
_SLICING = Slicing(above=8_192, rows=512)
_WRITE = "REPLACE INTO documents VALUES (?, ?)"
_looking = Lock()


class EmbeddedArchive:
    def __init__(self, folder: Path) -> None:
        self._db, self._locks = Database(folder / FILE, SCHEMA), folder / "locks"

    def document(self, key: str) -> str | None:
        found = self._db.rows("SELECT document FROM documents WHERE key = ?", key)
        return found[0][0] if found else None

    def documents(self, prefix: str) -> dict[str, str]:
        query = "SELECT key, document FROM documents WHERE key >= ? AND key < ?"
        return dict(self._db.rows(query, prefix, prefix + "\U0010ffff"))

    def write(self, key: str, document: str) -> None:
        with self._db.writing() as db:
            db.execute(_WRITE, (key, document))

    def remove(self, key: str) -> None:
        with self._db.writing() as db:
            db.execute("DELETE FROM given WHERE key = ?", [key])
            db.execute("DELETE FROM documents WHERE key = ?", [key])

    def swap(self, key: str, expected: str | None, document: str) -> bool:
        with self._db.writing() as db:
            (found,) = db.execute("SELECT max(document) FROM documents WHERE key = ?", [key]).fetchone()
            if found != expected:
                return False
            db.execute(_WRITE, (key, document))
            return True

    def append(self, key: str, batches: Iterable[tuple[Batch, str]]) -> None:
        with self._db.writing() as db:
            for batch, document in batches:
                blocks.add_records(db, batch.records)
                rejected = batch.rejected.tail(KEPT_REJECTED).iter_rows()
                db.executemany("INSERT INTO rejected VALUES (NULL, ?, ?, ?, ?)", rejected)
                db.execute(_WRITE, (key, document))
            db.execute("DELETE FROM rejected WHERE id <= (SELECT max(id) FROM rejected) - ?", [KEPT_REJECTED])

    def records(self, start: datetime, end: datetime) -> Iterator[pl.DataFrame]:
        # A snapshot for each frame: one held through a long replay would let the write-ahead log pile up.
        reached = micros(start)
        while reached < micros(end):
            with self._db.reading() as db:
                frame, reached = blocks.read_records(db, reached, micros(end))
            if frame.height:
                yield frame

    def remove_records(self, start: datetime, end: datetime, where: Where, key: str, document: str) -> None:
        with self._db.writing() as db:
            blocks.remove_records(db, micros(start), micros(end), where)
            db.execute(_WRITE, (key, document))

    def rejected(self) -> pl.DataFrame:
        rows = self._db.rows("SELECT source, line, reason, raw FROM rejected ORDER BY id")
        return pl.DataFrame(rows, REJECTED, orient="row")

    def put_results(self, version: int, start: datetime, tables: Tables) -> None:
        with self._db.writing() as db:
            new = db.execute("INSERT OR IGNORE INTO windows VALUES (?, ?)", (version, micros(start))).rowcount
            for name, table in tables.items():
                if not new:
                    blocks.remove_results(db, f"{version}/{name}", micros(start))
                blocks.add_results(db, f"{version}/{name}", table, _SLICING)

    def windows(
        self, version: int, start: datetime, end: datetime, last: int | None = None
    ) -> list[datetime]:
        query = (
            "SELECT start FROM windows WHERE version = ? AND start >= ? AND start < ? ORDER BY 1 DESC LIMIT ?"
        )
        found = self._db.rows(query, version, micros(start), micros(end), -1 if last is None else last)
        return [moment(each) for (each,) in reversed(found)]

    def results(
        self, version: int, table: str, start: datetime, end: datetime, where: Where
    ) -> pl.DataFrame | None:
        with self._db.reading() as db:
            return blocks.read_results(db, f"{version}/{table}", micros(start), micros(end), where)

    def save_state(self, version: int, state: Tables, key: str, document: str) -> None:
        rows = [(version, name, to_arrow(table)) for name, table in state.items()]
        with self._db.writing() as db:
            db.execute("DELETE FROM states WHERE version = ?", [version])
            db.executemany("INSERT INTO states VALUES (?, ?, ?)", rows)
            db.execute(_WRITE, (key, document))

    def state(self, version: int) -> Tables:
        with self._db.reading() as db:
            found = db.execute("SELECT name, data FROM states WHERE version = ?", [version])
            return {name: from_arrow([data]) for name, data in found}

    def put_table(self, key: str, table: pl.DataFrame) -> None:
        with self._db.writing() as db:
            db.execute("REPLACE INTO given VALUES (?, ?)", (key, to_arrow(table)))

    def table(self, key: str) -> pl.DataFrame:
        with self._db.reading() as db:
            if row := db.execute("SELECT data FROM given WHERE key = ?", [key]).fetchone():
                return from_arrow(row)
        raise VastreamError(f"the archive has no table {key}.")

    def drop(self, version: int) -> None:
        with self._db.writing() as db:
            db.execute("DELETE FROM blocks WHERE shelf GLOB ?", [f"{version}/*"])
            db.execute("DELETE FROM windows WHERE version = ?", [version])
            db.execute("DELETE FROM states WHERE version = ?", [version])

    def expire(self, before: datetime) -> None:
        with self._db.writing() as db:
            blocks.expire(db, "*", micros(before))
            db.execute("DELETE FROM windows WHERE start < ?", [micros(before)])

    def tidy(self) -> None:
        """The file shrinks with each transaction, and a crash leaves nothing in it."""

    def held(self, name: str) -> bool:
        try:
            with _looking, self.lock(name, 0):
                return False
        except Busy:
            return True
        except Unwritable:
            return False

    @contextmanager
    def lock(self, name: str, wait: float, *, fence: bool = True) -> Iterator[Callable[[], bool]]:
        lock = FileLock(self._locks / name, thread_local=False)
        try:
            with disk.writing(self._locks.parent):
                lock.acquire(wait, poll_interval=0.01)
        except Timeout:
            raise Busy.of(self._locks.parent.name, name) from None
        try:
            yield lambda: True
        finally:
            lock.release()
