"""Online runs on small tables, and DuckDB's own answers on the same rows."""

from contextlib import nullcontext
from functools import cache

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
from polars.testing import assert_frame_equal

from tests.tables.stored import append, create
from vastream.engines.local import LocalEngine
from vastream.sql.frames import as_frame
from vastream.sql.online.run import Goal, Run
from vastream.sql.parsing import named_tables
from vastream.sql.preparing import question

_KINDS = {pa.large_string(): "text", pa.int64(): "integer", pa.float64(): "number", pa.bool_(): "boolean"}
_KINDS |= {pa.date32(): "date", pa.timestamp("us", "UTC"): "time"}


def stored(folder, rows, partition_by=(), chunk_rows=1_000, segments=1):
    columns, size = {each.name: _KINDS[each.type] for each in rows.schema}, -(-len(rows) // segments)
    table = create(folder, rows.slice(0, size), partition_by, chunk_rows, columns)
    for at in range(1, segments):
        table = append(table, rows.slice(at * size, size), chunk_rows)
    return table


def online(query, tables, engine=None, **goal):
    tables = {name: tables[name] for name in named_tables(question(query), tables)}
    return Run(query, lambda: nullcontext((tables, (engine or LocalEngine()).over)), Goal(**goal))


@cache
def _plain_duckdb():
    """Opening one takes longer than most queries here. Each cursor has temporary tables of its own."""
    db = duckdb.connect(config={"threads": 1})
    return db.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL arrow_large_buffer_size = true")


def duckdbs(query, frames):
    with _plain_duckdb().cursor() as db:
        for name, rows in frames.items():
            db.register("given", rows).execute(f'CREATE TEMP TABLE "{name}" AS FROM given')
        return as_frame(db.sql(query).to_arrow_table(), flat=True)


def assert_is_duckdbs(step, query, frames):
    expected = duckdbs(query, frames)
    assert_frame_equal(step.rows, expected, check_row_order="ORDER BY" in query, rel_tol=1e-9, abs_tol=1e-9)
    assert step.is_exact
    assert all(
        step.rows[it].equals(step.low[it]) and step.rows[it].equals(step.high[it]) for it in step.methods
    )


def visits(seed, count):
    """With nulls in every column. The fractions are quarters, whose sums are exact in any order."""
    random = np.random.default_rng(seed)
    site = random.zipf(1.6, count) % 12
    rows = pl.DataFrame(
        {
            "site": site,
            "city": np.array(["NYC", "SLC", "LA", "SF"])[random.choice(4, count, p=[0.6, 0.3, 0.09, 0.01])],
            "wait": (random.lognormal(2 + site / 10, 0.7) * 4).round() / 4,
            "hits": random.poisson(5, count) - 2,
            "ok": random.random(count) < 0.8,
        }
    )
    holes = (pl.when(pl.Series(random.random(count) > 0.03)).then(each).alias(each) for each in rows.columns)
    return rows.select(holes).to_arrow()


SITES = pl.DataFrame(
    {
        "id": [1, 2, 3, 3, 4, 5, 99, None],
        "region": ["east", "east", "west", "north", None, "west", "east", "west"],
        "quota": [8.0, 10.0, 12.5, 9.0, 11.0, None, 1.0, 2.0],
    }
).to_arrow()
