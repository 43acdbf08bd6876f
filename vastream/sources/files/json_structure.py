"""Finds the brackets of JSON text with array operations, so that records are cut out without being parsed."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

Positions = NDArray[np.int64]

_IS_MARK = bytes(byte in b'"{}[]\n' for byte in range(256))


@dataclass(frozen=True)
class Brackets:
    """The brackets that stand outside strings."""

    at: Positions
    kind: NDArray[np.uint8]
    # Where the last quote, bracket or line break before each is: for a key's value, the end of the key.
    previous: Positions

    def steps(self, opening: bytes, closing: bytes) -> NDArray[np.int8]:
        """+1 at each of the `opening` brackets, -1 at each of the `closing`, else 0."""
        step = np.zeros(256, np.int8)
        step[list(opening)], step[list(closing)] = 1, -1
        return step[self.kind]


def find_brackets(data: bytes) -> Brackets:
    if b'\\"' in data:
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    marks = np.flatnonzero(np.frombuffer(data.translate(_IS_MARK), np.bool_))
    kind = np.frombuffer(data, np.uint8)[marks]
    quote, newline = kind == ord('"'), kind == ord("\n")
    # No string spans lines, so a quote left open spoils only its own line.
    inside = np.logical_xor.accumulate(quote)
    breaks = np.flatnonzero(newline)
    quote[breaks] = np.diff(inside[breaks], prepend=False)
    chosen = np.flatnonzero(~(np.logical_xor.accumulate(quote) | quote | newline))
    return Brackets(marks[chosen], kind[chosen], marks[np.maximum(chosen - 1, 0)])


def line_breaks(data: bytes, character: str = "\n") -> Positions:
    # In pieces that stay in the processor's cache.
    text, step = np.frombuffer(data, np.uint8), 1 << 18
    pieces = range(0, len(text) + 1, step)
    return np.concatenate([np.flatnonzero(text[at : at + step] == ord(character)) + at for at in pieces])


def cut(data: bytes, starts: Positions, ends: Positions) -> tuple[pl.Series, pl.Series]:
    """The text of each span, and of the gap before each."""
    import pyarrow as pa

    offsets = np.concatenate([[0], np.column_stack([starts, ends]).ravel()]).astype(np.int64)
    pieces = pl.Series(
        pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
    )
    return pieces.gather_every(2, offset=1), pieces.gather_every(2)
