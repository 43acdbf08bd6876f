"""Plays files and stored tables through a continuous query."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager

import polars as pl

from vastream.core.errors import InputError
from vastream.engines.steps import Engine
from vastream.sql.answering import Rows, answer
from vastream.sql.continuous.changes import DIFF, added
from vastream.sql.continuous.flow import Flow, Options
from vastream.sql.continuous.planning import CHANGE, STEP, plan
from vastream.sql.continuous.replaying import replay, time_column
from vastream.sql.continuous.report import Operator, operators
from vastream.tables.duck import quoted
from vastream.tables.table import Table


class Replay:
    """Iterate over it, once, for each step's changes: the query's columns, `_step` and `_diff`."""

    def __init__(
        self,
        query: str,
        opened: Callable[[], AbstractContextManager[Mapping[str, Table | Rows]]],
        engine: Engine,
        options: Options,
        batch: int,
    ) -> None:
        if batch < 1:
            raise InputError("a batch has at least 1 row.")
        self._flow: Flow | None = None
        self._steps = self._all_steps(query, opened, engine, options, batch)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self._steps

    @property
    def operators(self) -> list[Operator]:
        return operators(self._flow) if self._flow else []

    @property
    def remarks(self) -> list[str]:
        return self._flow.state.remarks if self._flow else []

    def _all_steps(
        self,
        query: str,
        opened: Callable[[], AbstractContextManager[Mapping[str, Table | Rows]]],
        engine: Engine,
        options: Options,
        batch: int,
    ) -> Iterator[pl.DataFrame]:
        with opened() as tables:
            planned = plan(query, {name: each.schema for name, each in tables.items()})
            self._flow = flow = Flow(planned, options, engine.over)
            feeds = {name: _rows(flow, name, tables[name]) for name in planned.schemas}
            for changes in replay(flow, feeds, batch, is_all=True):
                # What is taken back comes first, so that a reader never holds a key twice.
                changes = changes.sort(pl.col(DIFF) > 0, maintain_order=True)
                step = pl.repeat(flow.state.steps, len(changes), dtype=pl.Int64, eager=True).alias(STEP)
                yield planned.named(changes).hstack([step, changes[DIFF].alias(CHANGE)])


def _rows(flow: Flow, name: str, table: Table | Rows) -> Iterator[pl.DataFrame]:
    """A file's come in its own order. A stored table has none, so under a window they come by time."""
    columns = flow.plan.schemas[name].names()
    if not isinstance(table, Table):
        yield from (added(pl.DataFrame(each)) for each in table.parts(columns))
        return
    order = f" ORDER BY {quoted(time)}" if (time := time_column(flow, name)) else ""
    with answer(f"SELECT {', '.join(map(quoted, columns))} FROM t{order}", {"t": lambda: table}) as found:
        yield from (added(pl.DataFrame(each)) for each in found.batches)
