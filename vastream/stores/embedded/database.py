"""One SQLite file with a format version, for any number of threads and processes."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from vastream.core.errors import VastreamError
from vastream.stores.encoding import Undecodable

FORMAT = 1
# A large import is one transaction, and other writers queue behind it.
WAIT_SECONDS = 600


class Database:
    """Opened on first use. A `disposable` one is not flushed to disk, and is removed if found damaged."""

    def __init__(self, file: Path, schema: str, *, disposable: bool = False) -> None:
        self._file, self._schema, self._disposable = file, schema, disposable
        self._idle: list[sqlite3.Connection] = []
        self._inode: int | None = None

    def rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A snapshot."""
        with self._connection() as db, db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction."""
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self._file.exists() or self._file.stat().st_ino != self._inode:
                self._idle = []  # They belong to a file that was removed.
            idle = self._idle
            try:
                db = idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            except BaseException:
                db.close()
                raise
            idle.append(db)
        except (OSError, sqlite3.OperationalError) as error:
            raise unusable(self._file, error) from error
        except (sqlite3.DatabaseError, Undecodable) as error:
            if self._disposable:
                with suppress(OSError):
                    self._file.unlink()
            cure = "It will be rebuilt." if self._disposable else "Restore it from a backup, or move it away."
            raise VastreamError(f"{self._file} is damaged: {error}. {cure}") from error

    def _connect(self) -> sqlite3.Connection:
        if not self._file.exists():
            self._create()
        self._inode = self._file.stat().st_ino
        db = sqlite3.connect(self._file, WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if found != FORMAT:
            db.close()
            if found < FORMAT:
                raise sqlite3.DatabaseError("it has no format version")
            raise VastreamError(
                f"{self._file} has format {found}, and this vastream reads up to {FORMAT}. Upgrade vastream."
            )
        db.execute(f"PRAGMA synchronous = {'OFF' if self._disposable else 'FULL'}")
        db.execute("PRAGMA journal_size_limit = 16000000")
        return db

    def _create(self) -> None:
        """Built under another name, so that nobody ever sees half a schema."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._file.parent / "locks" / "create"):
            if self._file.exists():
                return
            for leftover in ("-wal", "-shm", "-new", "-new-wal", "-new-shm", "-new-journal"):
                Path(f"{self._file}{leftover}").unlink(missing_ok=True)
            db = sqlite3.connect(f"{self._file}-new")
            db.executescript(
                f"PRAGMA auto_vacuum = FULL; BEGIN; {self._schema}; PRAGMA user_version = {FORMAT}; COMMIT;"
                "PRAGMA journal_mode = WAL;"
            )
            db.close()
            Path(f"{self._file}-new").rename(self._file)


@contextmanager
def snapshot(file: Path) -> Iterator[Callable[[Path], None]]:
    """Gives a function that saves a database as it is now, whatever is written to it meanwhile."""

    def save(copy: Path) -> None:
        try:
            with closing(sqlite3.connect(copy)) as target:
                db.backup(target)
                (verdict,) = target.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.OperationalError as error:
            raise VastreamError(f"cannot copy {file}: {error}. Check that the disk has room.") from error
        except sqlite3.DatabaseError as error:
            verdict = str(error)
        if verdict != "ok":
            raise VastreamError(f"{file} is damaged. Restore it from a backup, or move it away.")

    with Database(file, "").reading() as db:
        # A transaction takes its snapshot with its first read.
        db.execute("SELECT count(*) FROM sqlite_master").fetchall()
        yield save
    db.close()


def unusable(path: Path, error: Exception) -> VastreamError:
    cure = "Check that the disk has room and that the folder can be written, or set VASTREAM_HOME to another."
    return VastreamError(f"cannot use {path}: {getattr(error, 'strerror', None) or error}. {cure}")
