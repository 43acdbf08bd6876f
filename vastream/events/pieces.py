"""Texts cut at white space, each distinct piece kept once. This touches every byte, so it copies none."""

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import csr_array


def cut_pieces(texts: pl.Series) -> tuple[pl.Series, csr_array]:
    """The distinct pieces, each with the space that follows it, and a matrix of which text holds which.

    >>> pieces, held = cut_pieces(pl.Series(["to be or not to be", "", "be "]))
    >>> sorted(pieces), held.indptr.tolist()
    (['be', 'be ', 'not ', 'or ', 'to '], [0, 6, 6, 7])
    """
    whole = texts.fill_null("").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = whole.buffers()
    bounds = np.frombuffer(offsets, np.int64)[whole.offset :][: len(whole) + 1]
    begins = np.zeros(bounds[-1] + 1, np.bool_)
    np.less_equal(np.frombuffer(data, np.uint8, bounds[-1]), ord(" "), out=begins[1:])
    begins[bounds] = True
    starts = np.flatnonzero(begins)
    every = pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), data).dictionary_encode()
    held = csr_array(
        (
            np.ones(len(every), np.bool_),
            every.indices.to_numpy(),
            np.searchsorted(starts, bounds).astype(np.int32),
        ),
        shape=(len(texts), len(every.dictionary)),
    )
    return pl.Series(every.dictionary), held
