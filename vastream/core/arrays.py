"""Passing between columns of names and the arrays that are indexed by them."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def positions(names: pl.Series, among: pl.Series) -> Ints:
    """Where each name stands in `among`, which has none twice, or else -1.

    >>> positions(pl.Series(["b", "x"]), pl.Series(["a", "b"])).tolist()
    [1, -1]
    """
    index = among.to_frame("name").with_row_index()
    found = names.to_frame("name").join(index, on="name", how="left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()
