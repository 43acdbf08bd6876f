"""One SQLite file with a format version, for any number of threads and processes."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from vastream.core import disk
from vastream.core.errors import Damaged, NewerFormat, Unwritable, VastreamError
from vastream.stores.encoding import Undecodable, checked
from vastream.stores.protocols import Busy

FORMAT = 1
# A large import is one transaction, and other writers queue behind it.
WAIT_SECONDS = 600

_RESTORE = "Restore a backup with: vastream restore FILE. Without one,"
# What to do about a damaged file, by its name.
_CURES = {
    "hot": "It will be rebuilt.",
    "log": "Move it away. The stream goes on, without the records that were still waiting in it.",
    "series": "Move it away. Then vastream streams replay and promote make it again from the archive.",
    "archive": f"{_RESTORE} move its folder away, and import the stream's files again.",
    "team": f"{_RESTORE} move it away, and add the users, feeds and alerts again.",
    "queue": "Move it away. Only the list of workflow runs is lost.",
}
_OF_THE_DISK = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM)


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
        with self._connection(is_reading=True) as db, db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction."""
        with self._connection(is_reading=False) as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _connection(self, *, is_reading: bool) -> Iterator[sqlite3.Connection]:
        if self._idle and not self._is_in_place():
            self._idle = []
        idle = self._idle
        try:
            db = idle.pop()
        except IndexError:
            try:
                with self._explained(), disk.writing(self._file):
                    db = self._connect()
            except Unwritable:
                if not is_reading or self._at_rest() is None:
                    raise
                with self._as_it_lies() as db:
                    yield db
                return
        try:
            with self._explained():
                yield db
        except BaseException:
            db.close()
            raise
        idle.append(db)

    @contextmanager
    def _as_it_lies(self) -> Iterator[sqlite3.Connection]:
        """A reader too needs a file beside the database, unless nobody else has it open.

        So a home that is full or read-only can still be looked at, and backed up.
        """
        before, address = self._at_rest(), f"{self._file.absolute().as_uri()}?immutable=1"
        with self._explained(), closing(sqlite3.connect(address, uri=True, isolation_level=None)) as db:
            self._check_format(db)
            yield db
        if self._at_rest() != before:
            raise Busy(f"{self._file} was changed while it was being read. Try again.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except (sqlite3.DatabaseError, Undecodable) as error:
            found = _explanation(self._file, error)
            if self._disposable and isinstance(found, Damaged):
                with suppress(OSError):
                    self._file.unlink()
            raise found from error

    def _is_in_place(self) -> bool:
        """Whether it is still the file that the idle connections have."""
        with suppress(OSError):
            return self._file.stat().st_ino == self._inode
        return False

    def _at_rest(self) -> int | None:
        """When it was last changed, if the file alone holds all of it."""
        with suppress(OSError):
            if not (wal := Path(f"{self._file}-wal")).exists() or not wal.stat().st_size:
                return self._file.stat().st_mtime_ns
        return None

    def _connect(self) -> sqlite3.Connection:
        if not self._file.exists():
            self._create()
        self._inode = self._file.stat().st_ino
        db = sqlite3.connect(self._file, WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._check_format(db)
        except NewerFormat:
            # The last connection to close folds the write-ahead log into the file, unless it only reads.
            with closing(sqlite3.connect(f"{self._file.absolute().as_uri()}?mode=ro", uri=True)) as last:
                last.execute("PRAGMA user_version").fetchall()
                db.close()
            raise
        except BaseException:
            db.close()
            raise
        db.execute(f"PRAGMA synchronous = {'OFF' if self._disposable else 'FULL'}")
        db.execute("PRAGMA journal_size_limit = 16000000")
        return db

    def _check_format(self, db: sqlite3.Connection) -> None:
        [(found,)] = db.execute("PRAGMA user_version").fetchall()
        if found > FORMAT:
            raise NewerFormat(self._file, found, FORMAT)
        if found < FORMAT:
            raise Undecodable("it has no format version")

    def _create(self) -> None:
        """Built under another name, so that nobody ever sees half a schema."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._file.parent / "locks" / "create"):
            if self._file.exists():
                return
            for leftover in ("-wal", "-shm", "-new", "-new-wal", "-new-shm", "-new-journal"):
                Path(f"{self._file}{leftover}").unlink(missing_ok=True)
            with closing(sqlite3.connect(f"{self._file}-new")) as db:
                db.executescript(
                    f"PRAGMA auto_vacuum = FULL; BEGIN; {self._schema}; PRAGMA user_version = {FORMAT};"
                    "COMMIT; PRAGMA journal_mode = WAL;"
                )
            Path(f"{self._file}-new").rename(self._file)


def verify(file: Path) -> None:
    """Read all of a database, and raise what is wrong with it."""
    with closing(Database(file, "")) as database, database.reading() as db:
        _verify(db)


@contextmanager
def snapshot(file: Path) -> Iterator[Callable[[Path], None]]:
    """Gives a function that saves a database as it is now, whatever is written to it meanwhile."""

    def save(copy: Path) -> None:
        try:
            with closing(sqlite3.connect(copy)) as target:
                db.backup(target)
                _verify(target)
        except (sqlite3.DatabaseError, Undecodable) as error:
            if isinstance(found := _explanation(file, error), Unwritable):
                raise disk.no_room(copy.parent.parent, "name a file on another disk") from error
            raise found from error

    with closing(Database(file, "")) as database, database.reading() as db:
        # A transaction takes its snapshot with its first read.
        db.execute("SELECT count(*) FROM sqlite_master").fetchall()
        yield save


def damaged(file: Path, cause: object) -> Damaged:
    return Damaged(file, cause, _CURES.get(file.stem, f"{_RESTORE} move it away."))


def _verify(db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise Undecodable("its pages do not fit together")
    columns = (
        "SELECT tables.name, columns.name, columns.type"
        " FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns WHERE tables.type = 'table'"
    )
    for table, column, kind in db.execute(columns).fetchall():
        values = f'SELECT "{column}" FROM "{table}" WHERE "{column}" NOTNULL'
        if kind == "BLOB":
            for (block,) in db.execute(values):
                checked(block)
        elif (
            column in ("document", "course")
            and db.execute(f"{values} AND NOT json_valid({column})").fetchone()
        ):
            raise Undecodable("a document is no JSON")


def _explanation(file: Path, error: Exception) -> VastreamError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_FULL:
        return disk.no_room(file)
    if code in _OF_THE_DISK:
        # SQLite does not pass the system's reason on.
        return disk.trouble(file.parent) or disk.unwritable(file, error)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL):
        return Busy(f"{file} is being written by another process. Try again once that has ended.")
    return damaged(file, error)
