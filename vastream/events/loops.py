"""Compiled forms of the loops that take most of a large window's time.

Unsigned positions spare each lookup the test for a negative index.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vastream.core.compiling import compiled

# For a partition of fewer posts, Arrow and SciPy are through before Numba is imported.
WORTH_COMPILING = 50_000

Array = NDArray[Any]

_ONE, _EIGHT, _HALF, _ODD = map(np.uint64, (1, 8, 32, 0x9E3779B97F4A7C15))
# By how many of eight bytes count.
_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


@compiled
def hash_pieces(eights: Array, starts: Array) -> Array:
    """`eights` holds, for each place in the text, the eight bytes that begin there."""
    hashes = np.empty(len(starts) - 1, np.uint64)
    for piece in range(len(hashes)):
        at, end = np.uint64(starts[piece]), np.uint64(starts[piece + 1])
        so_far = (end - at) * _ODD
        while at < end:
            so_far = (so_far ^ (eights[at] & _MASKS[min(end - at, _EIGHT)])) * _ODD
            so_far ^= so_far >> _HALF
            at += _EIGHT
        hashes[piece] = so_far
    return hashes


@compiled
def number(hashes: Array) -> tuple[Array, Array]:
    """A number for each, in the order in which they first come, and where each number first does."""
    numbers, firsts = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int32)
    distinct, count = np.empty(len(hashes), np.uint64), 0
    # Room for all to differ, so that it never has to grow. A slot holds a number plus one.
    slots = np.zeros(len(hashes) * 5 // 4 + 1, np.uint32)
    for at, hash in enumerate(hashes):
        slot = (hash * _ODD >> _HALF) * np.uint64(len(slots)) >> _HALF
        while slots[slot] and distinct[slots[slot] - _ONE] != hash:
            slot = (slot + _ONE) % np.uint64(len(slots))
        if not slots[slot]:
            slots[slot], distinct[count], firsts[count] = count + 1, hash, at
            count += 1
        numbers[at] = slots[slot] - _ONE
    return numbers, firsts[:count]


@compiled
def add_rows(
    starts: Array, picked: Array, rows: tuple[Array, Array, Array], width: int
) -> tuple[Array, Array, Array]:
    """For each run of `picked`, the sum of those `rows`. Matrices are (data, indices, indptr)."""
    values, columns, bounds = rows
    most = 0
    for row in picked:
        most += bounds[np.uint32(row + 1)] - bounds[np.uint32(row)]
    sums, found, ends = np.empty(most, values.dtype), np.empty(most, np.int32), np.zeros_like(starts)
    # Where each column was last written. A place before the run's first is of an earlier run.
    places, count = np.full(width, -1, np.int32), 0
    for run in range(len(starts) - 1):
        for row in picked[starts[run] : starts[run + 1]]:
            for at in range(np.uint32(bounds[np.uint32(row)]), np.uint32(bounds[np.uint32(row + 1)])):
                column = np.uint32(columns[at])
                if places[column] >= ends[run]:
                    sums[np.uint32(places[column])] += values[at]
                else:
                    places[column], found[count], sums[count] = count, column, values[at]
                    count += 1
        ends[run + 1] = count
    return sums[:count], found[:count], ends
