"""What an online query asks of the exact engine: its small pieces, or its whole answer."""

from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from math import inf

import pyarrow as pa
from sqlglot import exp

from vastream.core.errors import InputError, VastreamError
from vastream.sql.answering import answer
from vastream.sql.calls import has_call
from vastream.sql.errors import Unplanned, first_line
from vastream.sql.frames import as_frame
from vastream.sql.online.step import Step
from vastream.sql.preparing import question
from vastream.tables.memory import budget
from vastream.tables.table import Table


@dataclass(frozen=True)
class Exact:
    tables: Mapping[str, Table]
    is_over: Callable[[], bool]

    def step(self, query: str, most_rows: int) -> Step:
        rows, tree = as_frame(self._rows(query, most_rows, inf), flat=True), question(query)
        if not isinstance(tree, exp.Query) or len(tree.selects) != rows.width:
            return Step.exact(rows, [])
        aggregates = [name for name, it in zip(rows.columns, tree.selects, strict=True) if has_call(it)]
        keys = [each for each in rows.columns if each not in aggregates]
        if keys and tree.args.get("group") and not tree.args.get("order"):
            # As in the steps before it.
            rows = rows.sort(keys, nulls_last=True)
        return Step.exact(rows, aggregates)

    def piece(self, query: str, large: str) -> pa.Table:
        try:
            rows = self._rows(query, inf, room := budget() // 8)
        except InputError as error:
            raise Unplanned(f"it fails on a small table alone ({first_line(error)})") from None
        if rows.nbytes > room:
            raise Unplanned(f"what it reads besides {large} takes more than an eighth of tables.memory_mb")
        return rows

    def _rows(self, query: str, most_rows: float, most_bytes: float) -> pa.Table:
        openers = {name: partial(self.tables.__getitem__, name) for name in self.tables}
        try:
            with answer(query, openers, self.is_over) as found:
                return found.first(most_rows, most_bytes).combine_chunks()
        except VastreamError:
            if self.is_over():
                raise CancelledError from None
            raise
