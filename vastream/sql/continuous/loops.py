"""The loops of an index, compiled. Rows are sorted by their `places`, and then by their `values` if any."""

import numpy as np

from vastream.core.compiling import compiled
from vastream.tables.encoding import Array

_SHORT, _PLACES_A_WORD = 24, 4


def read_only(values: Array) -> Array:
    """So that a loop is compiled once."""
    (view := np.ascontiguousarray(values).view()).flags.writeable = False
    return view


@compiled
def mix_in(hashes: Array, values: Array) -> None:
    """SplitMix64's finaliser."""
    for at in range(len(hashes)):
        found = hashes[at] + values[at] + np.uint64(0x9E3779B97F4A7C15)
        found = (found ^ (found >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        found = (found ^ (found >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        hashes[at] = found ^ (found >> np.uint64(31))


@compiled
def break_ties(order: Array, places: Array, values: Array, marks: Array) -> Array:
    """Where the order has equal places, sorts it by value and then by mark. Gives where all three repeat."""
    repeats, start = np.zeros(len(order), np.bool_), 0
    while start < len(order):
        end = start + 1
        while end < len(order) and places[order[end]] == places[order[start]]:
            end += 1
        if end - start > _SHORT:
            tied = order[start:end]
            tied = tied[np.argsort(marks[tied], kind="mergesort")]
            order[start:end] = tied[np.argsort(values[tied], kind="mergesort")] if len(values) else tied
        for at in range(start + 1, end):
            row, to = order[at], at
            while to > start and _is_after(order[to - 1], row, values, marks):
                order[to], to = order[to - 1], to - 1
            order[to] = row
        for at in range(start + 1, end):
            repeats[at] = not _is_after(order[at], order[at - 1], values, marks)
        start = end
    return repeats


@compiled
def _is_after(row: int, other: int, values: Array, marks: Array) -> bool:
    if len(values) and values[row] != values[other]:
        return bool(values[row] > values[other])
    return bool(marks[row] > marks[other])


@compiled
def _first(places: Array, values: Array, place: int, value: float, past: bool, low: int) -> int:
    """The first row from `low` that is not before this, or with `past` is after it. It gallops."""
    high, leap, is_near = len(places), 1, False
    while low < high:
        at = (low + high) // 2 if is_near else min(low + leap - 1, high - 1)
        if places[at] != place:
            is_before = places[at] < place
        elif len(values) and values[at] != value:
            is_before = values[at] < value
        else:
            is_before = past
        if is_before:
            low, leap = at + 1, leap * 2
        else:
            high, is_near = at, True
    return low


@compiled
def _bit(place: int, words: int) -> tuple[int, int]:
    """A word by the high half, so that sorted places go through them in order. Two bits by the low end."""
    one, low = np.uint64(1), np.uint64(63)
    word = ((place >> np.uint64(32)) * np.uint64(words)) >> np.uint64(32)
    return word, (one << (place & low)) | (one << ((place >> np.uint64(6)) & low))  # type: ignore[return-value]


@compiled
def sieve_of(places: Array) -> Array:
    """A Bloom filter. Most runs lack most keys, and it says so without a search."""
    sieve = np.zeros(len(places) // _PLACES_A_WORD + 1, np.uint64)
    for place in places:
        word, bits = _bit(place, len(sieve))
        sieve[word] |= bits
    return sieve


@compiled
def spans(
    places: Array, sieve: Array, values: Array, asked: Array, lows: Array, highs: Array
) -> tuple[Array, Array]:
    starts, counts, start = np.zeros(len(asked), np.int64), np.zeros(len(asked), np.int64), 0
    likely, found = np.empty(len(asked), np.int64), 0
    for at in range(len(asked)):
        word, bits = _bit(asked[at], len(sieve))
        likely[found] = at
        found += sieve[word] & bits == bits
    for at in likely[:found]:
        low, high = (lows[at], highs[at]) if len(values) else (0.0, 0.0)
        # Hashes are spread evenly, so the way to the next is about as long as it looks.
        if start < len(places) and asked[at] > places[start]:
            way = (asked[at] - places[start]) / 2.0**64 * len(places)
            ahead = min(start + max(int(way - 2 * way**0.5), 0), len(places) - 1)
            start = ahead if places[ahead] < asked[at] else start
        starts[at] = start = _first(places, values, asked[at], low, False, start)
        counts[at] = _first(places, values, asked[at], high, True, start) - start
    return starts, counts


@compiled
def pairs(starts: Array, counts: Array, first: int, beyond: int) -> tuple[Array, Array]:
    total, done = counts[first:beyond].sum(), 0
    probes, rows = np.empty(total, np.uint32), np.empty(total, np.uint32)
    for probe in range(first, beyond):
        for row in range(starts[probe], starts[probe] + counts[probe]):
            probes[done], rows[done] = probe, row
            done += 1
    return probes, rows
