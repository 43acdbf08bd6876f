"""The sketch that folds a batch's rows into every block's cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from vastream.sql.online.measures import BUCKET, ROWS, UNCERTAIN
from vastream.sql.online.plan import Block
from vastream.sql.online.resampling import MOST_BUCKETS
from vastream.tables.batches import BatchPart
from vastream.tables.conditions import Condition
from vastream.tables.draws import LOT
from vastream.tables.duck import limited_session
from vastream.tables.encoding import Array


class Batch(NamedTuple):
    # How many rows were drawn, in each bucket.
    counts: Array
    # For each query, the cells of each part.
    cells: list[list[pa.Table]]


@dataclass(frozen=True)
class Cells:
    table: str
    columns: Sequence[str]
    wanted: Condition
    queries: Sequence[str]
    # The small pieces, and the ranges of subqueries.
    others: Mapping[str, pa.Table]
    counts_buckets: bool

    def create(self, part: BatchPart) -> Batch:
        rows, skipped = part.read(self.columns, self.wanted, coded=True)
        with limited_session({**self.others, self.table: rows}) as db:
            cells = [[db.sql(each).to_arrow_table()] for each in self.queries]
        counted = rows[LOT].to_numpy() if self.counts_buckets else np.zeros(0, np.uint8)
        # It matters only how many of the other rows each bucket has.
        random = np.random.default_rng([part.span.seed, len(rows), skipped])
        counts = random.multinomial(len(rows) + skipped - len(counted), [1 / MOST_BUCKETS] * MOST_BUCKETS)
        return Batch(counts + np.bincount(counted % MOST_BUCKETS, minlength=MOST_BUCKETS), cells)

    def combine(self, results: Sequence[Batch]) -> Batch:
        counts = sum((each.counts for each in results), np.zeros(MOST_BUCKETS, np.int64))
        cells = [[it for each in results for it in each.cells[at]] for at in range(len(self.queries))]
        return Batch(counts, cells)


def cells_query(block: Block, buckets: int, ranges: Mapping[str, pl.DataFrame]) -> str:
    """Rows that surely fail are dropped, and only the uncertain keep their operands.

    `ranges` go by the subqueries' names. Those with keys are read as tables of those names.
    """
    source, shown = f"({block.rows}) AS r", [*block.keys]
    shown.append(
        f"{BUCKET} & {buckets - 1} AS {BUCKET}" if buckets > 1 else f"CAST(0 AS UTINYINT) AS {BUCKET}"
    )
    if block.test:
        ends, joins = list[str](), list[str]()
        for inner, probes in block.tested:
            name, known = inner.name, ranges.get(inner.name)
            is_joined = known is not None and bool(probes)
            for end in ("low", "high"):
                ends.append(f"{f'{name}.{end}' if is_joined else _literal(known, end)} AS {name}_{end}")
            if is_joined:
                equal = (f"r.{probe} = {name}.{key}" for probe, key in zip(probes, inner.keys, strict=True))
                joins.append(f'LEFT JOIN "^{name}" AS {name} ON {" AND ".join(equal)}')
        ranged = f"SELECT r.*, {', '.join(ends)} FROM {source} {' '.join(joins)}"
        source = (
            f"(SELECT *, NOT {block.test.surely} AS {UNCERTAIN} FROM ({ranged}) WHERE {block.test.possibly})"
        )
        shown += [UNCERTAIN, *(f"CASE WHEN {UNCERTAIN} THEN {it} END AS {it}" for it in block.operands)]
    shown += [f"count(*) AS {ROWS}", *(each.sql for each in block.measures)]
    return f"SELECT {', '.join(shown)} FROM {source} GROUP BY ALL HAVING count(*) > 0"


def _literal(known: pl.DataFrame | None, end: str) -> str:
    value = known[end][0] if known is not None and len(known) else None
    return f"CAST({'NULL' if value is None else repr(repr(value))} AS DOUBLE)"
