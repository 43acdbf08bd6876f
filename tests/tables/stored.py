"""Small tables in the store, and DuckDB's own answers on the same rows."""

from datetime import UTC, date, datetime, timedelta

import duckdb
import numpy as np
import pyarrow as pa

from vastream.sql.answering import answer
from vastream.tables import writing
from vastream.tables.table import schema_of

COLUMNS = {
    "country": "text",
    "name": "text",
    "n": "integer",
    "x": "number",
    "ok": "boolean",
    "day": "date",
    "time": "time",
}
VALUES = {
    "country": ["US", "IE", "É", "", "us"],
    "name": [f"t{each}" for each in range(400)],
    "n": [-3, 0, 1, 2, 7, 2**40],
    # Their sums are exact in any order.
    "x": [-1.5, 0.0, 0.25, 2.0, 1024.0, float("inf"), float("nan")],
    "ok": [True, False],
    "day": [date(1969, 12, 31), date(2024, 3, 1), date(2024, 3, 2)],
    "time": [datetime(2024, 3, 1, tzinfo=UTC) + timedelta(hours=7 * each) for each in range(12)],
}


def random_rows(seed, count):
    """Each column has a random few of its values and null, so some are constant or all null."""
    random = np.random.default_rng(seed)

    def column(values):
        pool = [None, *values]
        some = random.permutation(len(pool))[: random.choice([1, 2, len(pool), len(pool)])]
        return [pool[each] for each in random.choice(some, count)]

    return pa.table({name: column(values) for name, values in VALUES.items()}, schema_of(COLUMNS))


def create(folder, rows, partition_by=(), chunk_rows=16, columns=COLUMNS):
    with writing.locked(folder):
        return writing.create(folder, columns, [rows], partition_by, chunk_rows)


def append(table, rows, chunk_rows=16):
    with writing.locked(table.folder):
        return writing.append(table, [rows], chunk_rows)


def ours(query, table):
    with answer(query, {"t": lambda: table}) as found:
        return pa.Table.from_batches(list(found.batches)), found


def duckdbs(query, rows):
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'; SET arrow_large_buffer_size = true")
        db.register("given", rows)
        return db.execute("CREATE TABLE t AS FROM given").sql(query).to_arrow_table()


def comparable(rows, ordered=False):
    def cell(value):
        return f"{value + 0.0:.12g}" if isinstance(value, float) else repr(value)

    cells = list(zip(*(map(cell, each.to_pylist()) for each in rows.columns), strict=True))
    return rows.schema, cells if ordered else sorted(cells)
