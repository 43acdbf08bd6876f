"""Sparse matrices of what holds what: posts their words, and topics their posts."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from vastream.events import loops


def incidence(rows: NDArray[np.integer], columns: NDArray[np.integer], shape: tuple[int, int]) -> csr_array:
    """A matrix that is true at the given cells. In a product of such matrices, repeats count once."""
    cells = (rows.astype(np.int32), columns.astype(np.int32))
    return csr_array((np.ones(len(rows), np.bool_), cells), shape=shape)


def product(held: csr_array, values: csr_array) -> csr_array:
    """`held @ values`, where `held` has a row for each post and only ones. SciPy would make two passes."""
    if held.shape[0] < loops.WORTH_COMPILING:
        return held @ values
    rows, width = (values.data, values.indices, values.indptr), values.shape[1]
    return csr_array(loops.add_rows(held.indptr, held.indices, rows, width), (held.shape[0], width))
