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
    # In the order of their keys, once settled.
    cells: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def uncertain(self) -> pl.DataFrame:
        return self.cells.filter(UNCERTAIN) if self.block.test else self.cells.clear()

    @property
    def groups(self) -> int:
        return self.cells.n_unique(self.block.keys) if self.block.keys else 1

    def add(self, parts: Sequence[pa.Table]) -> None:
        if parts:
            new = pl.DataFrame(pa.concat_tables(parts)).filter(pl.col(ROWS) > 0)
            self.cells = pl.concat([self.cells, new], how="diagonal_relaxed")

    def settle(self, ranges: Mapping[str, pl.DataFrame], buckets: int) -> None:
        """Decides what the ranges now can, and merges the cells that have become alike."""
        block, cells = self.block, self.cells.with_columns(pl.col(BUCKET) % buckets)
        by = [*block.keys, BUCKET, *(each.name for each in block.measures if each.kind == "value")]
        if block.test:
            cells = pl.concat(
                [cells.filter(~pl.col(UNCERTAIN)), self._decided(cells.filter(UNCERTAIN), ranges)]
            )
            by += [UNCERTAIN, *block.operands]
        cells = merged(cells, by, block.measures)
        self.cells = cells.sort(block.keys) if block.keys else cells

    def _decided(self, cells: pl.DataFrame, ranges: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        block = self.block
        if cells.is_empty() or not block.test:
            return cells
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
        return cells.with_columns(pl.when(UNCERTAIN).then(each).alias(each) for each in block.operands)
