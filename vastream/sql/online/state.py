"""What a block remembers between steps: its decided cells, and its uncertain set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pyarrow as pa

from vastream.sql.online.measures import BUCKET, ROWS, UNCERTAIN, merged
from vastream.sql.online.plan import Block
from vastream.sql.online.values import evaluated, located, probes_of


@dataclass
class State:
    block: Block
    # In the order of their keys, once merged.
    cells: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def is_begun(self) -> bool:
        return self.cells.width > 0

    @property
    def uncertain(self) -> pl.DataFrame:
        return self.cells.filter(UNCERTAIN) if self.block.test else self.cells.clear()

    @property
    def groups(self) -> int:
        return self.cells.n_unique(self.block.keys) if self.block.keys else 1

    def groups_to_come(self) -> int:
        """At least about so many, by Chao's (1984) count of the groups that have been seen once and twice."""
        sizes = self.cells.group_by(self.block.keys).agg(pl.col(ROWS).sum())[ROWS].to_numpy()
        return int((sizes == 1).sum() ** 2 / (2 * (sizes == 2).sum() + 2))

    def add(self, parts: Sequence[pa.Table]) -> None:
        if parts:
            new = pl.DataFrame(pa.concat_tables(parts))
            self.cells = pl.concat([self.cells, new], how="diagonal_relaxed") if self.is_begun else new

    def merge(self, buckets: int) -> None:
        """Cells that have become alike."""
        block, cells = self.block, self.cells.with_columns(pl.col(BUCKET) % buckets)
        by = [*block.keys, BUCKET, *(each.name for each in block.measures if each.kind == "value")]
        cells = merged(cells, [*by, UNCERTAIN, *block.operands] if block.test else by, block.measures)
        self.cells = cells.sort(block.keys) if block.keys else cells

    def decide(self, ranges: Mapping[str, pl.DataFrame]) -> None:
        """What the ranges now can. Only the uncertain cells are looked at."""
        block = self.block
        if not block.test or (cells := self.uncertain).is_empty():
            return
        columns = {name: cells[name] for name in block.test.operands}
        for inner, probes in block.tested:
            known = ranges.get(inner.name, pl.DataFrame(schema={"low": pl.Float64, "high": pl.Float64}))
            rows = np.full(len(cells), len(known) - 1)
            if probes and len(known):
                rows = located(probes_of(cells, probes), known.drop("low", "high"))
            for end in ("low", "high"):
                columns[f"{inner.name}_{end}"] = known[end].extend_constant(None, 1).gather(rows)
        shown = f"NOT {block.test.surely} AS {UNCERTAIN}, {block.test.possibly} AS possibly"
        found = evaluated(shown, columns, block.types, {})
        cells = cells.with_columns(found[UNCERTAIN]).filter(found["possibly"])
        cells = cells.with_columns(pl.when(UNCERTAIN).then(each).alias(each) for each in block.operands)
        self.cells = pl.concat([self.cells.filter(~pl.col(UNCERTAIN)), cells])
