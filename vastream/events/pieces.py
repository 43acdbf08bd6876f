"""Texts cut at white space, each distinct piece kept once. This touches every byte, so it copies none."""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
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
    every = pl.Series(pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), data))
    examples, codes = distinct(every)
    held = csr_array(
        (np.ones(len(codes), np.bool_), codes, np.searchsorted(starts, bounds).astype(np.int32)),
        shape=(len(texts), len(examples)),
    )
    return examples, held


def distinct(strings: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    """The distinct strings, told apart by a 64-bit hash, and where each of the given ones is among them."""
    encoded = strings.hash().rechunk().to_arrow().dictionary_encode()
    codes = encoded.indices.to_numpy()
    examples = np.empty(len(encoded.dictionary), np.uint32)
    examples[codes] = np.arange(len(codes), dtype=np.uint32)
    return strings.gather(examples), codes
