"""Changes: rows with a weight, which adds each so many times or takes it back.

A row may stand for several, and carry their sums. Changes add up, so they can be merged in any order.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

DIFF = "^diff"
# What the names of sums begin with.
SUM = "^sum"


def amounts(rows: pl.DataFrame) -> list[str]:
    return [each for each in rows.columns if each == DIFF or each.startswith(SUM)]


def identity(rows: pl.DataFrame) -> list[str]:
    """The columns that tell one row from another."""
    return [each for each in rows.columns if each != DIFF and not each.startswith(SUM)]


def added(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.hstack([pl.Series(DIFF, np.ones(len(rows), np.int64))])


def taken_back(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([each * -1 if each.name in amounts(rows) else each for each in rows])


def together(changes: Iterable[pl.DataFrame]) -> pl.DataFrame:
    first, *others = changes
    names = first.columns
    return pl.concat([first, *(only(each, names) for each in others)], rechunk=True) if others else first


def only(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Like `select`, without the cost of a query."""
    return rows if rows.columns == names else pl.DataFrame([rows[each] for each in names])


def without(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    return only(rows, [each for each in rows.columns if each not in names])


def netted(rows: pl.DataFrame, by: Sequence[str] | None = None) -> pl.DataFrame:
    """Equal rows become one, in the order in which they first come. Those that cancel out go.

    >>> netted(pl.DataFrame({"x": [1, 2, 1, 2], DIFF: [1, 1, -1, 1]})).rows()
    [(2, 2)]
    """
    by, numbers = identity(rows) if by is None else by, pl.col(amounts(rows))
    summed = (
        rows.lazy().group_by(by, maintain_order=True).agg(numbers.sum())
        if by
        else rows.lazy().select(numbers.sum())
    )
    return summed.filter(pl.any_horizontal(numbers != 0)).collect()


def size_of(rows: pl.DataFrame) -> int:
    """How many rows they add or take back."""
    return int(abs(rows[DIFF].to_numpy()).sum())
