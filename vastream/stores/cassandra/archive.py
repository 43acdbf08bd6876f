"""The archive on Cassandra, put together from its ledger, blobs, records and results."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta

import polars as pl

from vastream.core.deployment import Deployment
from vastream.core.errors import VastreamError
from vastream.core.pipeline import Tables
from vastream.core.records import REJECTED, Batch
from vastream.stores.cassandra.blobs import Blobs, Missing
from vastream.stores.cassandra.connection import explained
from vastream.stores.cassandra.keyspace import Keyspace
from vastream.stores.cassandra.ledger import Key, Ledger
from vastream.stores.cassandra.records import Records
from vastream.stores.cassandra.results import Results
from vastream.stores.cassandra.shelves import Shelf, shelf_names
from vastream.stores.encoding import from_arrow, micros, moment, to_arrow
from vastream.stores.layout import MAX_RECORDS, within
from vastream.stores.protocols import KEPT_REJECTED, Block, Depot, Elsewhere, Where

# A blob that nothing refers to may yet be published by a long import, so it is spared this long.
GRACE = timedelta(days=1)

# Kinds in the ledger. A value of `_TABLES` gives the blob of each of some named tables.
_DOCUMENT, _TABLES = "document", "tables"


class CassandraArchive:
    def __init__(self, where: Deployment, stream: str) -> None:
        self._keyspace, self._stream = Keyspace.of(where), stream
        self._ledger, self._blobs = Ledger(self._keyspace, stream), Blobs(self._keyspace, stream)
        self._records, self._results = Records(self._ledger, self._blobs), Results(self._blobs)

    def document(self, key: str) -> str | None:
        return self._ledger.get((_DOCUMENT, key))

    def documents(self, prefix: str) -> dict[str, str]:
        return self._ledger.all(_DOCUMENT, prefix)

    def write(self, key: str, document: str) -> None:
        self._ledger.write({(_DOCUMENT, key): document})

    def remove(self, key: str) -> None:
        old = self._ids(f"given/{key}")
        self._ledger.write({(_DOCUMENT, key): None, (_TABLES, f"given/{key}"): None})
        self._blobs.remove(old.values())

    def swap(self, key: str, expected: str | None, document: str) -> bool:
        # This is how a stream is made.
        self._keyspace.rows("INSERT INTO {}.streams (list, name) VALUES (0, ?)", self._stream)
        return self._ledger.swap((_DOCUMENT, key), expected, document)

    def append(self, key: str, batches: Iterable[tuple[Batch, str]]) -> None:
        blocks: list[Block] = []
        rejected, documents = REJECTED.to_frame(), {}
        for batch, document in batches:
            blocks += self._records.depot.put(batch.records)
            rejected = pl.concat([rejected, batch.rejected]).tail(KEPT_REJECTED)
            documents[_DOCUMENT, key] = document
        self._records.change(documents, blocks, rejected)

    def depot(self) -> Depot:
        return self._records.depot

    def publish(
        self, key: str, document: str, blocks: Sequence[Block], rejected: pl.DataFrame, elsewhere: Elsewhere
    ) -> None:
        self._records.change({(_DOCUMENT, key): document}, blocks, rejected, elsewhere)

    def blocks(self, start: int, end: int, rows: float) -> tuple[list[Block], int]:
        return self._records.blocks(start, end, rows)

    def records(self, start: datetime, end: datetime) -> Iterator[pl.DataFrame]:
        reached = micros(start)
        while (since := reached) < micros(end):
            blocks, reached = self.blocks(since, micros(end), 2 * MAX_RECORDS)
            if blocks and (frame := within(self.depot().get(blocks), "time", since, reached)).height:
                yield frame.sort("time")

    def remove_records(self, start: datetime, end: datetime, where: Where, key: str, document: str) -> None:
        self._records.remove(micros(start), micros(end), where, {(_DOCUMENT, key): document})

    def rejected(self) -> pl.DataFrame:
        return self._records.rejected()

    def put_results(self, version: int, start: datetime, tables: Tables) -> None:
        self._results.put(version, micros(start), tables)

    def windows(
        self, version: int, start: datetime, end: datetime, last: int | None = None
    ) -> list[datetime]:
        return [moment(each) for each in self._results.windows(version, micros(start), micros(end), last)]

    def results(
        self, version: int, table: str, start: datetime, end: datetime, where: Where
    ) -> pl.DataFrame | None:
        return self._results.rows(version, table, micros(start), micros(end), where)

    def save_state(self, version: int, state: Tables, key: str, document: str) -> None:
        self._replace(f"state/{version}", state, {(_DOCUMENT, key): document})

    def state(self, version: int) -> Tables:
        return self._tables(f"state/{version}")

    def put_table(self, key: str, table: pl.DataFrame) -> None:
        self._replace(f"given/{key}", {"": table}, {})

    def table(self, key: str) -> pl.DataFrame:
        if found := self._tables(f"given/{key}"):
            return found[""]
        raise VastreamError(f"the archive has no table {key}.")

    def drop(self, version: int) -> None:
        self._results.cut(version=version)
        self._replace(f"state/{version}", {}, {})

    def expire(self, before: datetime) -> None:
        self._results.cut(micros(before))
        self._records.expire(micros(before))

    def tidy(self) -> None:
        before = micros(datetime.now(UTC) - GRACE)
        tables = {id for each in self._ledger.all(_TABLES).values() for id in json.loads(each).values()}
        self._blobs.sweep(tables | self._records.blob_ids() | self._results.blob_ids(), before)

    def lock(
        self, name: str, wait: float, *, fence: bool = True
    ) -> AbstractContextManager[Callable[[], bool]]:
        return self._ledger.lock(name, wait, fence)

    def held(self, name: str) -> bool:
        return self._ledger.held(name)

    def erase(self) -> None:
        self._blobs.sweep(kept=())
        for name in shelf_names(self._keyspace, self._stream):
            Shelf(self._keyspace, self._stream, name, width=1).cut()
        self._ledger.erase()
        self._keyspace.rows("DELETE FROM {}.streams WHERE list = 0 AND name = ?", self._stream)

    def _ids(self, key: str) -> dict[str, str]:
        return dict(json.loads(self._ledger.get((_TABLES, key)) or "{}"))

    def _replace(self, key: str, tables: Tables, documents: dict[Key, str]) -> None:
        old = self._ids(key)
        ids = dict(zip(tables, self._blobs.put([to_arrow(each) for each in tables.values()]), strict=True))
        self._ledger.write({**documents, (_TABLES, key): json.dumps(ids)})
        self._blobs.remove(old.values())

    def _tables(self, key: str) -> Tables:
        with explained(self._keyspace.server):
            while True:
                ids = self._ids(key)
                try:
                    blobs = self._blobs.get(list(ids.values()))
                    return {name: from_arrow([data]) for name, data in zip(ids, blobs, strict=True)}
                except Missing:
                    if self._ids(key) == ids:
                        raise
