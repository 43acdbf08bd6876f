"""Runs a plan: its first half in the store, and its second on the groups."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa

from vastream.sql.errors import Unplanned
from vastream.sql.planning import GROUPS, KEY, MEASURE, ROWS, Plan
from vastream.sql.shortcuts import Listing, Top
from vastream.tables.conditions import Condition
from vastream.tables.duck import session
from vastream.tables.encoding import NULL, Array
from vastream.tables.grouping import group
from vastream.tables.merged import TooMany
from vastream.tables.scanning import Measure
from vastream.tables.selection import Work
from vastream.tables.table import Table

# Up to this many groups are listed sooner than DuckDB would have started.
_FEW_GROUPS = 10_000


def run(table: Table, plan: Plan, where: Condition, is_over: Callable[[], bool]) -> tuple[pa.Table, Work]:
    groups, work = _groups_table(table, plan, where, is_over)
    if plan.listing and len(groups) <= _FEW_GROUPS and _sorts_alike(groups, plan.listing):
        columns, order, offset, limit = plan.listing
        groups = (groups.sort_by(order) if order else groups).slice(offset, limit)
        schema = _answer_schema(plan.finish, groups.schema)
        return pa.table(
            [groups[name].cast(it.type) for name, it in zip(columns, schema, strict=True)], schema
        ), work
    return _by_duckdb(plan.finish, groups), work


def _by_duckdb(finish: str, groups: pa.Table) -> pa.Table:
    with session({GROUPS: groups}) as db:
        return db.sql(finish).to_arrow_table()


@lru_cache(256)
def _answer_schema(finish: str, groups: pa.Schema) -> pa.Schema:
    return _by_duckdb(finish, groups.empty_table()).schema


def _sorts_alike(groups: pa.Table, listing: Listing) -> bool:
    """Arrow puts NaN last in either direction."""
    numbers = (groups[name] for name, _ in listing.order if pa.types.is_floating(groups[name].type))
    return not any(np.isnan(each.drop_null().to_numpy()).any() for each in numbers)


def _groups_table(
    table: Table, plan: Plan, where: Condition, is_over: Callable[[], bool]
) -> tuple[pa.Table, Work]:
    measures = plan.measures
    for measure, kind in zip(measures, plan.types, strict=True):
        if measure.kind == "sum" and pa.types.is_integer(kind):
            _check_fits(table, measure)
    try:
        found = group(table, plan.keys, measures, where, is_over)
    except TooMany:
        raise Unplanned("it groups by more values than tables.memory_mb has room for") from None
    keys, rows, measured = found.folded
    # Each column's numbers, and where it is null.
    columns: dict[str, tuple[Array, Array]] = {ROWS: (rows, rows < 0)}
    columns |= {KEY.format(at): (ids, ids == NULL) for at, ids in enumerate(keys)}
    for at, measure in enumerate(measures):
        counts = (
            rows if measure.kind == "count" else measured[measures.index(Measure("count", measure.field))]
        )
        columns[MEASURE.format(at)] = measured[at], counts == 0
    kept = _contenders(plan.top, *columns[plan.top.column]) if plan.top else slice(None)
    arrays = [pa.array(rows[kept]), *(found.values(at, kept) for at in range(len(keys)))]
    for at, kind in enumerate(plan.types):
        numbers, nulls = columns[MEASURE.format(at)]
        array = pa.array(numbers[kept], mask=nulls[kept])
        arrays.append((array.cast(pa.int32()) if pa.types.is_date32(kind) else array).cast(kind))
    return pa.table(arrays, list(columns)), found.work


def _contenders(top: Top, numbers: Array, nulls: Array) -> Array | slice:
    """Only these have their strings looked up. Null and NaN stay, wherever they sort."""
    odd = nulls | (numbers != numbers)
    plain = numbers[~odd]
    if not 0 < top.limit < len(plain):
        return slice(None)
    at = len(plain) - top.limit if top.descending else top.limit - 1
    last = np.partition(plain, at)[at]
    return np.flatnonzero(odd | (numbers >= last if top.descending else numbers <= last))


def _check_fits(table: Table, measure: Measure) -> None:
    reach = 0
    for segment in table.segments:
        dictionary = segment.column(measure.field).dictionary
        ends = dictionary.take(np.array([min(NULL + 1, dictionary.size - 1), dictionary.size - 1]))
        reach += max(abs(each or 0) for each in ends.to_pylist()) * sum(segment.rows)
    if reach >= 1 << 63:
        raise Unplanned(f"the sum of {measure.field.sql} might not fit 64 bits")
