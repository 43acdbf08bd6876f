"""Runs a plan a batch at a time. A step costs its batch and the uncertain set, unless a range fails."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa

from vastream.core.dataset import Dataset
from vastream.sql.errors import Unplanned
from vastream.sql.online.cells import Cells, cells_query
from vastream.sql.online.groups import Groups, Moment
from vastream.sql.online.measures import ROWS
from vastream.sql.online.planning import Plan
from vastream.sql.online.ranges import Ranges
from vastream.sql.online.resampling import LEAST_BUCKETS, MOST_BUCKETS, Sample
from vastream.sql.online.results import result
from vastream.sql.online.state import State
from vastream.sql.online.step import Step
from vastream.sql.online.subqueries import estimated
from vastream.tables.batches import BatchPart, batch_parts, is_stored
from vastream.tables.draws import Span
from vastream.tables.duck import limited_session
from vastream.tables.encoding import Array
from vastream.tables.table import Table

# Past these, a query is finished exactly. A block's cells, and its groups and uncertain cells if resampled.
MOST_CELLS, MOST_RESAMPLED = 2_000_000, 300_000
# Buckets are halved to keep their number times the groups and uncertain cells below this.
_RESAMPLING_BUDGET = 1 << 20
_MOST_PARTS = 64


@dataclass(frozen=True)
class Means:
    """What an execution needs of its caller."""

    over: Callable[[Sequence[BatchPart]], Dataset[BatchPart]]
    # Told of the share of rows read. It may raise, to end the work.
    report: Callable[[float], None]
    most_rows: int


class Execution:
    def __init__(
        self,
        plan: Plan,
        names: list[str],
        table: Table,
        small: Mapping[str, pa.Table],
        seed: int,
        means: Means,
    ) -> None:
        self._plan, self._names, self._table, self._small, self._means = plan, names, table, small, means
        self._states = [State(each) for each in plan.query.with_inner()]
        self._sample, self._seen = Sample(table.rows, np.zeros(MOST_BUCKETS, np.int64)), Span(seed, 0, 0)
        self._ranges = Ranges()
        self._recoveries = 0

    def advance(self, edge: float) -> Step | None:
        """Takes in the rows that drew less than `edge`. None if there is no new one."""
        batch, self._seen = Span(self._seen.seed, self._seen.high, edge), self._seen._replace(high=edge)
        # Without a subquery's ranges all rows would be uncertain, so the first batch waits for them.
        ready = [it for it in self._states if it.block.is_sampled and (it.is_begun or not it.block.tested)]
        if not (counts := self._read(ready, batch)).any():
            return None
        self._sample = replace(self._sample, counts=self._sample.counts + counts)
        with np.errstate(all="ignore"):
            return self._step()

    def _step(self) -> Step:
        moment, failed = Moment(self._sample, self._small, {}), set[str]()
        tested = {each.inner for state in self._states for each in state.block.tested}
        for state in self._states:
            block = state.block
            # Rows may have been decided by a range that the estimate has left.
            recovers = bool(failed & {each.inner.name for each in block.tested})
            if is_fresh := recovers or not state.is_begun:
                self._read_all(state)
            self._recoveries += recovers
            self._settle(state, decides=not is_fresh)
            self._weigh(state)
            groups = Groups.of(block, state.cells, moment)
            if block.role != "query":
                moment.values[block.name], reach = estimated(groups)
                if block in tested and not self._ranges.held(block.name, moment.values[block.name], reach):
                    failed.add(block.name)
        step = result(groups, self._names, self._means.most_rows)
        uncertain = 0 if step.is_exact else sum(int(each.uncertain[ROWS].sum()) for each in self._states)
        self._fit_buckets()
        return replace(step, uncertain=uncertain, recoveries=self._recoveries)

    def _read_all(self, state: State) -> None:
        state.cells = pl.DataFrame()
        if state.block.is_sampled:
            self._read([state], self._seen)
        else:
            with limited_session(self._others()) as db:
                state.add([db.sql(self._query(state)).to_arrow_table()])

    def _read(self, states: list[State], span: Span) -> Array:
        """Gives the number of rows in each bucket."""
        counts, parts = np.zeros(MOST_BUCKETS, np.int64), batch_parts(self._table, span)
        wanted, done = is_stored(self._table, span) or self._plan.wanted, 0
        counts_buckets = span.high < 1 and any(each.block.is_resampled for each in self._states)
        queries, columns = [self._query(each) for each in states], self._plan.columns
        sketch = Cells(self._plan.large, columns, wanted, queries, self._others(), counts_buckets)
        while done < len(parts):
            if done:
                for state in states:
                    self._settle(state, decides=False)
            # Each part may bring as many cells as there are.
            most = max(len(each.cells) or self._table.rows for each in states)
            wave = parts[done : done + int(np.clip(MOST_CELLS // most, 2, _MOST_PARTS))]
            progress = self._means.over(wave).sketch(sketch)
            try:
                for partial in progress:
                    share = (done + partial.fraction * len(wave)) / len(parts)
                    self._means.report(span.low + share * (span.high - span.low))
            finally:
                progress.cancel()
            for state, cells in zip(states, partial.value.cells, strict=True):
                state.add(cells)
            counts, done = counts + partial.value.counts, done + len(wave)
        return counts

    def _query(self, state: State) -> str:
        return cells_query(state.block, self._buckets(state), self._ranges.known)

    def _others(self) -> dict[str, pa.Table]:
        return {**self._small, **self._ranges.tables}

    def _buckets(self, state: State) -> int:
        return self._sample.buckets if state.block.is_resampled and self._seen.high < 1 else 1

    def _settle(self, state: State, *, decides: bool) -> None:
        if decides:
            state.decide(self._ranges.known)
        state.merge(self._buckets(state))
        if len(state.cells) > MOST_CELLS:
            raise Unplanned(
                f"{_subject(state)} has more than {MOST_CELLS:,} groups, values and uncertain rows"
            )

    def _weigh(self, state: State) -> None:
        if not (block := state.block).is_resampled or self._sample.is_whole:
            return
        size, fraction = _resampled(state), self._sample.fraction
        # The steps until a subquery of countless small groups reaches the limit would have no interval.
        if block.role != "query" and block.keys and size > MOST_RESAMPLED * fraction:
            size = max(size, min(state.groups_to_come(), int(state.groups / fraction)))
        if size > MOST_RESAMPLED:
            raise Unplanned(f"{_subject(state)} has more than {MOST_RESAMPLED:,} groups and uncertain rows")

    def _fit_buckets(self) -> None:
        most = max((_resampled(each) for each in self._states if each.block.is_resampled), default=0)
        while self._sample.buckets > LEAST_BUCKETS and most * self._sample.buckets > _RESAMPLING_BUDGET:
            self._sample = replace(self._sample, buckets=self._sample.buckets // 2)


def _resampled(state: State) -> int:
    keeps_values = any(each.kind == "value" for each in state.block.measures)
    return len(state.cells) // 8 if keeps_values else state.groups + len(state.uncertain)


def _subject(state: State) -> str:
    return "it" if state.block.role == "query" else "a subquery"
