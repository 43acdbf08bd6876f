"""An online query under way: its steps, when they end, and the exact answer where none can be estimated."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from math import inf
from numbers import Integral, Real
from time import monotonic
from typing import Literal

import duckdb
import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.errors import InputError
from vastream.sql.answering import is_for_the_store
from vastream.sql.errors import Unplanned, first_line
from vastream.sql.limits import TOO_LONG_A_CHAIN
from vastream.sql.online.exact import Exact
from vastream.sql.online.execution import Execution, Means
from vastream.sql.online.planning import plan
from vastream.sql.online.schedule import first_edge, next_edge
from vastream.sql.online.step import Step
from vastream.sql.parsing import column_names
from vastream.sql.preparing import question
from vastream.tables.batches import BatchPart, ends_sample
from vastream.tables.draws import USUAL_SEED, Span
from vastream.tables.table import Table

MOST_ROWS, MOST_STEPS = 10_000_000, 1_000

Ending = Literal["", "exact", "error", "time", "cancelled"]
Over = Callable[[Sequence[BatchPart]], Dataset[BatchPart]]


@dataclass(frozen=True)
class Goal:
    error: float | None = None
    seconds: float | None = None
    seed: int = USUAL_SEED
    # Of equal size. Otherwise they grow.
    steps: int | None = None
    most_rows: int = MOST_ROWS

    def __post_init__(self) -> None:
        if not all(isinstance(it, Real | None) for it in (self.error, self.seconds)):
            raise InputError("the error and the seconds are numbers, such as error=0.01 for 1%.")
        if not all(isinstance(it, Integral | None) for it in (self.seed, self.steps)):
            raise InputError("the seed and the steps are whole numbers.")
        if self.error is not None and not 0 <= self.error < 1:
            raise InputError("the error is a share of the estimate below 1, such as 0.01 for 1%.")
        if self.seconds is not None and not self.seconds > 0:
            raise InputError("the time limit is a number of seconds above 0.")
        if self.steps is not None and not 1 <= self.steps <= MOST_STEPS:
            raise InputError(f"the number of steps is from 1 to {MOST_STEPS:,}.")
        if self.seed < 0:
            raise InputError("the seed is a whole number from 0.")

    def is_met_by(self, step: Step) -> bool:
        return self.error is not None and (error := step.error) is not None and error <= self.error


class Run:
    """Iterate over it, once. It works only while the next step is asked for."""

    def __init__(
        self,
        query: str,
        opened: Callable[[], AbstractContextManager[tuple[Mapping[str, Table], Over]]],
        goal: Goal,
    ) -> None:
        self._query, self._opened, self._goal = query, opened, goal
        self._is_cancelled, self._deadline = False, inf
        self._steps = self._all_steps()
        self.ended: Ending = ""
        # The share of the large table's rows, also within a step.
        self.read = 0.0

    def __iter__(self) -> Iterator[Step]:
        return self._steps

    def __next__(self) -> Step:
        return next(self._steps)

    def cancel(self) -> None:
        """From any thread."""
        self._is_cancelled = True

    def _is_over(self) -> bool:
        return self._is_cancelled or monotonic() > self._deadline

    def _all_steps(self) -> Iterator[Step]:
        goal = self._goal
        try:
            with self._opened() as (tables, over):
                self._deadline = (began := monotonic()) + (goal.seconds or inf)
                for number, step in enumerate(self._estimated_or_exact(tables, over), start=1):
                    self.ended = "exact" if step.is_exact else "error" if goal.is_met_by(step) else ""
                    yield replace(step.cut(goal.most_rows), number=number, seconds=monotonic() - began)
                    if self.ended:
                        return
                    if self._is_over():
                        raise CancelledError
        except CancelledError:
            self.ended = "cancelled" if self._is_cancelled else "time"

    def _estimated_or_exact(self, tables: Mapping[str, Table], over: Over) -> Iterator[Step]:
        names, why = column_names(self._query, {name: each.schema for name, each in tables.items()}), ""
        try:
            yield from self._estimated(names, tables, over)
        except Unplanned as error:
            why = str(error)
        except RecursionError:
            why = TOO_LONG_A_CHAIN
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            # If the fault is the query's, the exact run reports it.
            why = f"it fails on a sample ({first_line(error)})"
        step, self.read = Exact(tables, self._is_over).step(self._query, self._goal.most_rows), 1.0
        yield replace(step, why_exact=why)

    def _estimated(self, names: list[str], tables: Mapping[str, Table], over: Over) -> Iterator[Step]:
        """It ends short of the whole table where the store is quicker with the rest."""
        large, goal = max(tables, key=lambda name: tables[name].rows, default=None), self._goal
        if large is None or not (table := tables[large]).rows:
            raise Unplanned("it reads no rows")
        planned = plan(question(self._query), {it: tables[it].schema for it in tables}, large)
        small = {name: Exact(tables, self._is_over).piece(it, large) for name, it in planned.small.items()}
        step, edge, number = None, 0.0, 0

        def report(share: float) -> None:
            self.read = max(self.read, share)
            # A time limit leaves room for a first answer.
            if self._is_cancelled or (step is not None and self._is_over()):
                raise CancelledError

        execution = Execution(planned, names, table, small, goal.seed, Means(over, report, goal.most_rows))
        while edge < 1:
            report(edge)
            if goal.steps:
                edge = (number := number + 1) / goal.steps
            elif not edge:
                edge = first_edge(table.rows)
            elif ends_sample(table, Span(goal.seed, 0, edge)) and is_for_the_store(self._query, tables):
                return
            else:
                edge = next_edge(edge, step.error if step else None, goal.error)
            if found := execution.advance(edge):
                yield (step := found)
