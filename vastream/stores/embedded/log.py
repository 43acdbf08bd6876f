"""The embedded log: one row for each batch."""

from pathlib import Path

from vastream.core.records import Batch
from vastream.stores.embedded.database import Database
from vastream.stores.encoding import from_arrow, to_arrow
from vastream.stores.protocols import Entry

# Offsets start at the time in microseconds, so a log that replaces a lost one comes after it.
SCHEMA = """
CREATE TABLE entries (offset INTEGER PRIMARY KEY AUTOINCREMENT, records BLOB, rejected BLOB);
INSERT INTO sqlite_sequence VALUES ('entries', CAST((julianday() - 2440587.5) * 86400e6 AS INTEGER))
"""


class EmbeddedLog:
    def __init__(self, folder: Path) -> None:
        self._db = Database(folder / "log.sqlite", SCHEMA)

    def append(self, batch: Batch) -> None:
        blocks = to_arrow(batch.records), to_arrow(batch.rejected)
        with self._db.writing() as db:
            db.execute("INSERT INTO entries VALUES (NULL, ?, ?)", blocks)

    def read(self, position: str) -> Entry | None:
        with self._db.reading() as db:
            query = "SELECT * FROM entries WHERE offset > ? ORDER BY offset LIMIT 1"
            for offset, records, rejected in db.execute(query, [_offset(position)]).fetchall():
                batch = Batch(from_arrow([records]), from_arrow([rejected]))
                return Entry(batch, str(offset), (batch.records.height,))
        return None

    def waiting(self, position: str) -> int:
        return int(self._db.rows("SELECT count(*) FROM entries WHERE offset > ?", _offset(position))[0][0])

    def trim(self, position: str) -> None:
        with self._db.writing() as db:
            db.execute("DELETE FROM entries WHERE offset <= ?", [_offset(position)])


def _offset(position: str) -> int:
    """Another form of log may have given the position, if the configuration has changed since."""
    return int(position) if position.isdigit() else 0
