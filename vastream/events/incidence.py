"""Sparse matrices of what holds what: posts their words, and topics their posts."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def incidence(rows: NDArray[np.integer], columns: NDArray[np.integer], shape: tuple[int, int]) -> csr_array:
    """A matrix that is true at the given cells. In a product of such matrices, repeats count once."""
    cells = (rows.astype(np.int32), columns.astype(np.int32))
    return csr_array((np.ones(len(rows), np.bool_), cells), shape=shape)
