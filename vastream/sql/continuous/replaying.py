"""Plays tables' rows through a query, a batch of each at a time."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from vastream.sql.continuous.flow import Flow
from vastream.sql.continuous.plan import Window


def replay(
    flow: Flow, feeds: Mapping[str, Iterable[pl.DataFrame]], batch: int, *, is_all: bool
) -> Iterator[pl.DataFrame]:
    """The changes of each step. `is_all` if no table will have more rows."""
    closing = {
        table for each in flow.nodes if isinstance(each, Window) and each.slide for table in each.tables
    }
    batches, ended = {name: _batches(each, batch) for name, each in feeds.items()}, set[str]()
    # A window that has closed joins nothing more, so the tables that have no such window come first.
    for names in (batches.keys() - closing, batches.keys() & closing):
        while changes := {
            name: rows for name in sorted(names) if (rows := next(batches[name], None)) is not None
        }:
            ended |= names - changes.keys() if is_all else set()
            yield flow.step(changes, ended)
    if not flow.state.steps:
        yield flow.step({})


def time_column(flow: Flow, table: str) -> str | None:
    """The one that a table's rows should come in the order of."""
    times = {each.time for each in flow.nodes if isinstance(each, Window) and each.tables == [table]}
    return next((each for each in flow.plan.schemas[table] if each.lower() in times), None)


def _batches(parts: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    held = pl.DataFrame()
    for part in parts:
        held = pl.concat([held, part])
        whole = len(held) - len(held) % size
        yield from held[:whole].iter_slices(size)
        held = held[whole:]
    if len(held):
        yield held
