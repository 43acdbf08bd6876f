"""What a cell keeps of its rows, and how cells merge.

A cell is the rows of one group in one bucket. An uncertain cell's rows also share their operands.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import polars as pl

ROWS, BUCKET, UNCERTAIN, GROUP = "size", "bucket", "uncertain", "grp"

_SQL = {
    "count": "count({0})",
    "sum": "sum({0})",
    "squares": "sum(CAST({0} AS DOUBLE) * CAST({0} AS DOUBLE))",
    "cubes": "sum(CAST({0} AS DOUBLE) * CAST({0} AS DOUBLE) * CAST({0} AS DOUBLE))",
    "mean": "avg({0})",
    "spread": "var_pop({0}) * count({0})",
    "min": "min({0})",
    "max": "max({0})",
    # No aggregate, so it splits the cell.
    "value": "{0}",
}


class Measure(NamedTuple):
    kind: Literal["count", "sum", "squares", "cubes", "mean", "spread", "min", "max", "value"]
    argument: str

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.argument}"

    @property
    def sql(self) -> str:
        return f"{_SQL[self.kind].format(self.argument)} AS {self.name}"

    def merging(self) -> pl.Expr:
        own, count, mean = (pl.col(f"{kind}_{self.argument}") for kind in (self.kind, "count", "mean"))
        match self.kind:
            case "min":
                # Like DuckDB, Polars takes NaN for the least only where there is nothing else.
                return own.min()
            case "max":
                return own.nan_max()
            case "mean":
                return (own * count).sum() / count.sum().clip(1)
            case "spread":
                # Sums of squares would lose a small spread around a large mean.
                return (own + count * (mean - (mean * count).sum() / count.sum().clip(1)) ** 2).sum()
        return own.sum()


def merged(cells: pl.DataFrame, by: Sequence[str], measures: Sequence[Measure]) -> pl.DataFrame:
    return cells.group_by(by).agg(
        pl.col(ROWS).sum(), *(it.merging() for it in measures if it.kind != "value")
    )
