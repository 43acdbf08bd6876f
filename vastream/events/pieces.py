"""Texts cut at white space, each distinct piece kept once."""

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import csr_array

from vastream.events import loops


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
    every = pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), data)
    if len(texts) < loops.WORTH_COMPILING:
        encoded = every.dictionary_encode()
        numbers, distinct = encoded.indices.to_numpy(), encoded.dictionary
    else:
        # They are told apart by a 64-bit hash, as words are.
        padded = np.append(np.frombuffer(data, np.uint8, bounds[-1]), np.zeros(8, np.uint8))
        eights = np.ndarray(bounds[-1], "<u8", padded, strides=1)
        numbers, firsts = loops.number(loops.hash_pieces(eights, starts))
        distinct = every.take(firsts)
    cells = np.ones(len(every), np.bool_), numbers, np.searchsorted(starts, bounds).astype(np.int32)
    return pl.Series(distinct), csr_array(cells, shape=(len(texts), len(distinct)))
