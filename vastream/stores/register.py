"""What a team keeps beside its streams, such as users, feeds and alerts: JSON documents in one file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from vastream.core import disk
from vastream.core.config import home
from vastream.stores.embedded.database import Database, damaged

M = TypeVar("M", bound=BaseModel)

FILE = "team.sqlite"
_SCHEMA = """
CREATE TABLE entries (number INTEGER PRIMARY KEY, kind TEXT, key TEXT, document TEXT, UNIQUE (kind, key));
CREATE INDEX in_order ON entries (kind, number);
CREATE TABLE changes (kind TEXT PRIMARY KEY, count INT) WITHOUT ROWID
"""
_PREFIXED = "FROM entries WHERE kind = ? AND key >= ? AND key < ?"
_transaction: ContextVar[sqlite3.Connection | None] = ContextVar("transaction", default=None)


class Register(Generic[M]):
    """The documents of one kind, by key, in the order in which they were first put."""

    def __init__(self, kind: str, model: type[M]) -> None:
        self._kind, self._model = kind, model

    def get(self, key: str) -> M | None:
        found = self._read("SELECT document FROM entries WHERE kind = ? AND key = ?", _storable(key))
        return found[0] if found else None

    def all(self, prefix: str = "") -> list[M]:
        return self._read(f"SELECT document {_PREFIXED} ORDER BY number", *_range(prefix))

    def last(self, count: int) -> list[M]:
        """Newest first."""
        return self._read("SELECT document FROM entries WHERE kind = ? ORDER BY number DESC LIMIT ?", count)

    def count(self, prefix: str = "") -> int:
        return sum(count for (count,) in _rows(f"SELECT count(*) {_PREFIXED}", self._kind, *_range(prefix)))

    def changes(self) -> int:
        """Grows with each write."""
        return sum(count for (count,) in _rows("SELECT count FROM changes WHERE kind = ?", self._kind))

    def put(self, key: str, document: M) -> None:
        self._write(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?) "
            "ON CONFLICT (kind, key) DO UPDATE SET document = excluded.document",
            key,
            document.model_dump_json(),
        )

    def remove(self, key: str) -> bool:
        return bool(self._write("DELETE FROM entries WHERE kind = ? AND key = ?", _storable(key)))

    def clear(self, prefix: str) -> None:
        self._write(f"DELETE {_PREFIXED}", *_range(prefix))

    def trim(self, kept: int) -> None:
        """Forget all but the newest."""
        cut = "SELECT number FROM entries WHERE kind = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2"
        self._write(f"DELETE FROM entries WHERE kind = ?1 AND number <= ({cut})", kept)

    def _read(self, query: str, *values: object) -> list[M]:
        try:
            return [self._model.model_validate_json(each) for (each,) in _rows(query, self._kind, *values)]
        except ValidationError:
            raise damaged(
                team_folder() / FILE, f'a document of the kind "{self._kind}" is unreadable'
            ) from None

    def _write(self, statement: str, *values: object) -> int:
        with transaction() as db:
            if changed := db.execute(statement, (self._kind, *values)).rowcount:
                counting = (
                    "INSERT INTO changes VALUES (?, 1) ON CONFLICT (kind) DO UPDATE SET count = count + 1"
                )
                db.execute(counting, [self._kind])
        return changed


def team_folder() -> Path:
    return home() / "team"


def private_folder() -> Path:
    """`team_folder`, made if need be. It holds feeds' tokens, so only its owner may enter it."""
    with disk.writing(team_folder()):
        home().mkdir(parents=True, exist_ok=True)
        team_folder().mkdir(mode=0o700, exist_ok=True)
    return team_folder()


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    """All registers change together or not at all, and nobody else writes meanwhile."""
    if begun := _transaction.get():
        yield begun
        return
    with _database(private_folder() / FILE).writing() as db:
        token = _transaction.set(db)
        try:
            yield db
        finally:
            _transaction.reset(token)


def _rows(query: str, *values: object) -> list[Any]:
    if begun := _transaction.get():
        return begun.execute(query, values).fetchall()
    # Looking makes no file.
    return _database(file).rows(query, *values) if (file := team_folder() / FILE).exists() else []


def _range(prefix: str) -> tuple[str, str]:
    return _storable(prefix), _storable(prefix) + "\U0010ffff"


def _storable(key: str) -> str:
    """A browser may send half of a surrogate pair."""
    return key.encode(errors="replace").decode()


@cache
def _database(file: Path) -> Database:
    return Database(file, _SCHEMA)
