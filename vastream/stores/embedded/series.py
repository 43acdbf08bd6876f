"""The embedded series store: each window's points, in slices by subject, so that a history reads few."""

from datetime import datetime
from pathlib import Path

import polars as pl

from vastream.core.pipeline import Tables
from vastream.stores.embedded import blocks
from vastream.stores.embedded.database import Database
from vastream.stores.encoding import micros
from vastream.stores.layout import Slicing
from vastream.stores.protocols import DUSK, Where

_SLICING = Slicing(above=2_048, rows=2_048)


class EmbeddedSeries:
    def __init__(self, folder: Path) -> None:
        self._db = Database(folder / "series.sqlite", blocks.SCHEMA)

    def put(self, version: int, start: datetime, tables: Tables) -> None:
        with self._db.writing() as db:
            for name, table in tables.items():
                blocks.remove_results(db, f"{version}/{name}", micros(start))
                blocks.add_results(db, f"{version}/{name}", table, _SLICING)

    def points(
        self, version: int, table: str, start: datetime, end: datetime, where: Where
    ) -> pl.DataFrame | None:
        with self._db.reading() as db:
            return blocks.read_results(db, f"{version}/{table}", micros(start), micros(end), where)

    def drop(self, version: int, before: datetime = DUSK) -> None:
        with self._db.writing() as db:
            blocks.expire(db, f"{version}/*", micros(before))
