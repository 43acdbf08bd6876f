"""Answers a query."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import duckdb
import pyarrow as pa

from vastream.sql.errors import explained
from vastream.sql.finishing import run
from vastream.sql.parsing import named_columns, named_tables
from vastream.sql.preparing import LEFT_TO_DUCKDB, Prepared, prepared, question, reason
from vastream.tables.conditions import Condition
from vastream.tables.duck import Field, interrupted, session
from vastream.tables.selection import Work, scan, selection
from vastream.tables.table import Table

_BATCH_ROWS = 65_536


class Rows(Protocol):
    """A table that is not in the store."""

    @property
    def schema(self) -> pa.Schema: ...

    def parts(self, names: Sequence[str]) -> Iterator[pa.Table]: ...


@dataclass
class Answer:
    # It has at least one batch, which may be empty.
    batches: Iterator[pa.RecordBatch]
    # Why the store did not group the rows itself. Empty if it did.
    why_duckdb: str = ""
    # Of the stored tables. It is whole once the batches have been read.
    work: Work = field(default_factory=Work)

    def first(self, most_rows: float, most_bytes: float) -> pa.Table:
        """All of it, or else up to the batch that passes either limit."""
        batches, rows, size = list[pa.RecordBatch](), 0, 0
        for batch in self.batches:
            batches.append(batch)
            if (rows := rows + len(batch)) > most_rows or (size := size + batch.nbytes) > most_bytes:
                break
        return pa.Table.from_batches(batches)


@contextmanager
def answer(
    query: str, tables: Mapping[str, Callable[[], Table | Rows]], is_over: Callable[[], bool] = bool
) -> Iterator[Answer]:
    """Tables go by their names in lower case, and are opened only if the query names them.

    Once `is_over`, the work ends with an error.
    """
    faults: list[BaseException] = []
    try:
        opened = {name: tables[name]() for name in named_tables(question(query), tables)}
        with session({}) as db, interrupted(db, is_over):
            yield _answer(db, query, opened, faults, is_over)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        # DuckDB keeps only the text of what went wrong in a table's reader.
        if faults:
            raise faults[0] from None
        raise explained(error) if isinstance(error, duckdb.Error) else error from None


def is_for_the_store(query: str, tables: Mapping[str, Table]) -> bool:
    """Whether it groups the rows itself, which is quicker than any other way through them."""
    return _prepared(query, tables).plan is not None


def _stored(tables: Mapping[str, Table | Rows]) -> dict[str, Table]:
    return {name: each for name, each in tables.items() if isinstance(each, Table) and each.rows}


def _prepared(query: str, tables: Mapping[str, Table | Rows]) -> Prepared:
    schemas = tuple((name, each.schema) for name, each in tables.items())
    return prepared(query, schemas, tuple(_stored(tables)))


def _answer(
    db: duckdb.DuckDBPyConnection,
    query: str,
    tables: Mapping[str, Table | Rows],
    faults: list[BaseException],
    is_over: Callable[[], bool],
) -> Answer:
    stored, ready = _stored(tables), _prepared(query, tables)
    where, why = dict[str, Condition](), ready.why
    try:
        for name, condition in ready.where.items():
            for segment in stored[name].segments:
                selection(segment, condition)
            where[name] = condition
            if ready.plan:
                rows, work = run(stored[name], ready.plan, condition, is_over)
                rows = rows.rename_columns(ready.names)
                return Answer(_with_empty(iter(rows.to_batches(_BATCH_ROWS)), rows.schema), work=work)
    except LEFT_TO_DUCKDB as error:
        why = reason(error)
    work = Work()
    for name, each in tables.items():
        columns = named_columns(question(query), name, each.schema.names)
        if isinstance(each, Table):
            parts = partial(scan, each, {it: Field.of(it) for it in columns}, where.get(name, True), work)
        else:
            parts = partial(each.parts, columns)
        db.register(name, _Stream(pa.schema(map(each.schema.field, columns)), parts, faults))
    reader = db.sql(query).to_arrow_reader(_BATCH_ROWS)
    return Answer(_with_empty(_read(reader), reader.schema), why, work)


@dataclass
class _Stream:
    """Starts over for each scan, as a self-join needs."""

    schema: pa.Schema
    parts: Callable[[], Iterator[pa.Table]]
    faults: list[BaseException]

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return pa.RecordBatchReader.from_batches(self.schema, self._batches()).__arrow_c_stream__()

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for part in self.parts():
                yield from part.to_batches()
        except (Exception, KeyboardInterrupt) as error:
            self.faults.append(error)
            raise


def _read(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    try:
        yield from reader
    except (OSError, pa.ArrowException) as error:
        raise duckdb.Error(str(error)) from None


def _with_empty(batches: Iterator[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    yield next(batches, pa.record_batch([pa.nulls(0, each) for each in schema.types], schema=schema))
    yield from batches
