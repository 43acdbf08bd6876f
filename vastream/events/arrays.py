"""Passing between columns of words and the arrays that are indexed by them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def positions(words: pl.Series, among: pl.Series) -> Ints:
    """Where each word stands in `among`, or -1.

    >>> positions(pl.Series(["b", "x"]), pl.Series(["a", "b"]))
    array([ 1, -1])
    """
    index = among.to_frame("word").with_row_index()
    found = words.to_frame("word").join(index, on="word", how="left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def incidence(rows: NDArray[np.integer], columns: NDArray[np.integer], shape: tuple[int, int]) -> csr_array:
    """A matrix that is true at the given cells. In a product of such matrices, repeats count once."""
    cells = (rows.astype(np.int32), columns.astype(np.int32))
    return csr_array((np.ones(len(rows), np.bool_), cells), shape=shape)
