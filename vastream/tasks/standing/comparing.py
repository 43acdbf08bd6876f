"""Tries a standing query's joins under several schemes, on the same rows."""

from collections import deque
from collections.abc import Sequence

import polars as pl

from vastream.engines.local import LocalEngine
from vastream.sql.continuous.changes import added
from vastream.sql.continuous.flow import Flow, Options
from vastream.sql.continuous.planning import plan
from vastream.sql.continuous.replaying import replay, time_column
from vastream.sql.continuous.report import Operator, operators
from vastream.sql.continuous.schemes import Kind
from vastream.tables.duck import Field
from vastream.tables.table import Table
from vastream.tasks.standing.folder import asked
from vastream.tasks.standing.keeper import opened

# The last rows of each table that are played, and among how many workers.
ROWS, WORKERS = 20_000, 16
_STEPS, _STATE_MB = 4, 512


def compared(name: str, schemes: Sequence[Kind]) -> list[list[Operator]]:
    """For each scheme, the joins."""
    tables = opened(text := asked(name).text)
    made = plan(text, {name: each.schema for name, each in tables.items()})
    flows = [Flow(made, Options(WORKERS, it, state_mb=_STATE_MB), LocalEngine().over) for it in schemes]
    feeds = {
        it: [_last_rows(tables[it], each, time_column(flows[0], it))] for it, each in made.schemas.items()
    }
    for flow in flows:
        deque(replay(flow, feeds, ROWS // _STEPS, is_all=True), 0)
    return [[each for each in operators(flow) if each.sharing] for flow in flows]


def _last_rows(table: Table, schema: pl.Schema, time: str | None) -> pl.DataFrame:
    rows, fields = pl.DataFrame(schema=schema), {each: Field.of(each) for each in schema}
    for segment, chunk in reversed([(each, at) for each in table.segments for at in range(len(each.rows))]):
        if len(rows := pl.concat([pl.DataFrame(segment.read(fields, [chunk])), rows])) >= ROWS:
            break
    return added((rows.sort(time) if time else rows).tail(ROWS))
