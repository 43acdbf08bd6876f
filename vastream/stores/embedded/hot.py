"""The embedded hot store: one row for each table of each recent window."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import polars as pl

from vastream.core.pipeline import Tables
from vastream.stores.embedded.database import Database
from vastream.stores.encoding import from_arrow, micros, moment, to_arrow
from vastream.stores.protocols import DUSK, HOT_ROWS, HOT_WINDOWS

SCHEMA = (
    "CREATE TABLE tables (start INT, version INT, name TEXT, data BLOB, PRIMARY KEY (start, version, name))"
)


class EmbeddedHot:
    def __init__(self, folder: Path) -> None:
        self._db = Database(folder / "hot.sqlite", SCHEMA, disposable=True)

    def put(self, version: int, start: datetime, tables: Tables) -> None:
        rows = [
            (micros(start), version, name, to_arrow(table) if table.height <= HOT_ROWS else None)
            for name, table in tables.items()
        ]
        with self._db.writing() as db:
            db.executemany("REPLACE INTO tables VALUES (?, ?, ?, ?)", rows)
            newest = "SELECT DISTINCT start, version FROM tables ORDER BY start DESC, version DESC LIMIT ?"
            db.execute(f"DELETE FROM tables WHERE (start, version) NOT IN ({newest})", [HOT_WINDOWS])

    def get(self, version: int, table: str, starts: Sequence[datetime]) -> pl.DataFrame | None:
        query = "SELECT data FROM tables WHERE (start, version, name) = (?, ?, ?) AND data IS NOT NULL"
        with self._db.reading() as db:
            found = [db.execute(query, (micros(start), version, table)).fetchone() for start in starts]
            return from_arrow(data for (data,) in found) if found and all(found) else None

    def windows(self, version: int) -> list[datetime]:
        query = "SELECT DISTINCT start FROM tables WHERE version = ? ORDER BY start"
        return [moment(start) for (start,) in self._db.rows(query, version)]

    def expire(self, before: datetime = DUSK) -> None:
        with self._db.writing() as db:
            db.execute("DELETE FROM tables WHERE start < ?", [micros(before)])

    def announce(self) -> None:
        """Looking at the files costs no more than asking would."""

    def news(self) -> str | None:
        return None
