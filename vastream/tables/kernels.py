"""The loops over rows, compiled. Each takes many chunks at once, and lets other threads run meanwhile.

Unsigned positions spare each lookup the test for a negative index.
"""

from typing import Any, NamedTuple

import numpy as np

from vastream.core.compiling import compiled
from vastream.tables.encoding import Array
from vastream.tables.partitioning import MAX_CHUNK_ROWS


class Coded(NamedTuple):
    """A column. Each chunk's codes begin at its offset in `data`, and its ids at its start in `ids`."""

    data: Array
    offsets: Array
    ids: Array
    starts: Array


class Picked(NamedTuple):
    """Some rows of some chunks. Arrays with an entry for each of them are cut into chunks at `bounds`."""

    chunks: Array
    bounds: Array
    # Where each chunk's rows begin in `positions`, or -1 for all of its rows.
    firsts: Array
    positions: Array

    @property
    def rows(self) -> int:
        return int(self.bounds[-1])

    def places(self, at: Array) -> tuple[Array, Array]:
        """The chunk of each of these rows, and its position there."""
        which = self.bounds.searchsorted(at, "right") - 1
        positions, listed = at - self.bounds[which], np.flatnonzero(self.firsts[which] >= 0)
        positions[listed] = self.positions[self.firsts[which[listed]] + positions[listed]]
        return self.chunks[which], positions

    def only(self, at: Array) -> "Picked":
        """`at` is in order."""
        chunks, positions = self.places(at)
        firsts = np.flatnonzero(np.diff(chunks, prepend=-1))
        return Picked(chunks[firsts], np.r_[firsts, len(at)], firsts, positions.astype(np.uint16))


class Runs(NamedTuple):
    """The ids below the first end are in the first bin, those up to the second in the second, and so on."""

    ends: Array
    bins: Array

    @classmethod
    def of(cls, ends: Any, bins: Any) -> "Runs":
        return cls(np.array(ends, np.int32), np.array(bins, np.uint16))

    @property
    def nbytes(self) -> int:
        return self.ends.nbytes + self.bins.nbytes

    def bins_of(self, ids: Array) -> Array:
        return self.bins[self.ends.searchsorted(ids, "right")]


@compiled
def _chunk(column: Coded, picked: Picked, at: int, scratch: Array) -> tuple[Array, Array]:
    """The codes of a chunk's picked rows, and the id of each code."""
    chunk, rows, first = picked.chunks[at], picked.bounds[at + 1] - picked.bounds[at], picked.firsts[at]
    ids = column.ids[column.starts[chunk] : column.starts[chunk + 1]]
    data = column.data[column.offsets[chunk] : column.offsets[chunk + 1]]
    positions = picked.positions[max(first, 0) :]
    if len(ids) > 256:
        words = data.view(np.uint16)
        if first < 0:
            return words[:rows], ids
        for row in range(rows):
            scratch[row] = words[positions[row]]
    elif len(ids) > 2 and first < 0:
        for row in range(rows):
            scratch[row] = data[row]
    elif len(ids) > 2:
        for row in range(rows):
            scratch[row] = data[positions[row]]
    elif len(ids) == 2:
        for row in range(rows):
            bit = row if first < 0 else np.int64(positions[row])
            scratch[row] = data[bit >> 3] >> (bit & 7) & 1
    else:
        for row in range(rows):
            scratch[row] = 0
    return scratch[:rows], ids


@compiled
def ids_of(column: Coded, picked: Picked) -> Array:
    found, scratch = np.empty(picked.bounds[-1], np.int32), np.empty(MAX_CHUNK_ROWS, np.uint16)
    for at in range(len(picked.chunks)):
        codes, ids = _chunk(column, picked, at, scratch)
        own = found[picked.bounds[at] :]
        for row in range(len(codes)):
            own[row] = ids[codes[row]]
    return found


@compiled
def ends(column: Coded, picked: Picked, low: int, high: int) -> tuple[int, int]:
    """The least and the greatest id from `low` to `high`. They cross if there is none."""
    least, greatest, scratch = high + 1, low - 1, np.empty(MAX_CHUNK_ROWS, np.uint16)
    for at in range(len(picked.chunks)):
        chunk = picked.chunks[at]
        ids = column.ids[column.starts[chunk] : column.starts[chunk + 1]]
        first, last = 0, len(ids) - 1
        while first <= last and ids[first] < low:
            first += 1
        while first <= last and ids[last] > high:
            last -= 1
        if first > last or (least <= ids[first] and ids[last] <= greatest):
            continue
        if picked.firsts[at] >= 0:
            codes = _chunk(column, picked, at, scratch)[0]
            # Codes outside the range wrap round, and so are never the least.
            up = down = np.uint16(MAX_CHUNK_ROWS - 1)
            for row in range(len(codes)):
                up = min(up, np.uint16(codes[row] - first))
                down = min(down, np.uint16(last - codes[row]))
            if not len(codes) or up > last - first:
                continue
            first, last = first + int(up), last - int(down)
        least, greatest = min(least, ids[first]), max(greatest, ids[last])
    return least, greatest


@compiled
def _bin_codes(ids: Array, runs: Runs, bin_of: Array) -> None:
    code = 0
    for run in range(len(runs.ends)):
        first, end = code, runs.ends[run]
        # In strides, since a run may have tens of thousands of codes.
        for stride in (1_024, 32, 1):
            while code + stride <= len(ids) and ids[code + stride - 1] < end:
                code += stride
        own, bin = bin_of[first:code], runs.bins[run]
        for each in range(len(own)):
            own[each] = bin


@compiled
def place(column: Coded, picked: Picked, sizes: Array, runs: Runs, cells: Array) -> None:
    """Adds a digit to each row's cell: its code, or else, given runs, its bin."""
    scratch, bin_of = np.empty(MAX_CHUNK_ROWS, np.uint16), np.empty(MAX_CHUNK_ROWS, np.uint16)
    for at in range(len(picked.chunks)):
        size = np.uint32(sizes[at])
        if size == 1:
            continue
        codes, ids = _chunk(column, picked, at, scratch)
        own = cells[picked.bounds[at] :]
        if len(runs.ends) > 0:
            _bin_codes(ids, runs, bin_of)
            for row in range(len(codes)):
                own[row] = own[row] * size + bin_of[codes[row]]
        else:
            for row in range(len(codes)):
                own[row] = own[row] * size + codes[row]


@compiled
def count(bounds: Array, cells: Array, origins: Array, counts: Array) -> None:
    """Each chunk has a table of cells of its own, which begins at its origin."""
    for at in range(len(bounds) - 1):
        own, table = cells[bounds[at] : bounds[at + 1]], counts[origins[at] : origins[at + 1]]
        if len(table) == 1:
            table[0] = len(own)
            continue
        for row in range(len(own)):
            table[own[row]] += 1


@compiled
def add(column: Coded, picked: Picked, numbers: Array, cells: Array, origins: Array, sums: Array) -> None:
    """`numbers` has one for each id."""
    scratch, number_of = np.empty(MAX_CHUNK_ROWS, np.uint16), np.empty(MAX_CHUNK_ROWS, numbers.dtype)
    for at in range(len(picked.chunks)):
        codes, ids = _chunk(column, picked, at, scratch)
        own, table = cells[picked.bounds[at] :], sums[origins[at] :]
        for code in range(len(ids)):
            number_of[code] = numbers[np.uint32(ids[code])]
        for row in range(len(codes)):
            table[own[row]] += number_of[codes[row]]


@compiled
def digits(cells: Array, bounds: Array, sizes: Array, ids: Array, starts: Array) -> Array:
    """Takes the last digit off each cell. Given where each chunk's `ids` start, it is a code to look up."""
    found = np.empty(len(cells), np.int32)
    for at in range(len(bounds) - 1):
        own, size, out = cells[bounds[at] : bounds[at + 1]], np.uint32(sizes[at]), found[bounds[at] :]
        for group in range(len(own)):
            rest = own[group] // size if own[group] >= size else np.uint32(0)
            digit = np.int64(own[group] - rest * size)
            own[group], out[group] = rest, ids[starts[at] + digit] if len(starts) else digit
    return found


@compiled
def used(counts: Array, origins: Array) -> tuple[Array, Array, Array]:
    """The cells with rows: their places in `counts` and in their chunk's table, and the chunks' bounds."""
    places, cells = np.empty(len(counts) + 1, np.int64), np.empty(len(counts) + 1, np.uint32)
    bounds, found = np.zeros(len(origins), np.int64), 0
    for at in range(len(origins) - 1):
        table = counts[origins[at] : origins[at + 1]]
        for cell in range(len(table)):
            places[found], cells[found] = origins[at] + cell, cell
            found += table[cell] > 0
        bounds[at + 1] = found
    return places[:found], cells[:found], bounds


@compiled
def add_at(sums: Array, cells: Array, numbers: Array) -> None:
    for at in range(len(cells)):
        sums[np.uint64(cells[at])] += numbers[at]


@compiled
def least_distinct(keys: Array, most: int) -> Array:
    """In order."""
    kept, count = np.empty(most + 1, np.int64), 0
    for key in keys:
        if count == most and key >= kept[most - 1]:
            continue
        at = count
        while at and kept[at - 1] > key:
            at -= 1
        if at and kept[at - 1] == key:
            continue
        for later in range(count, at, -1):
            kept[later] = kept[later - 1]
        kept[at], count = key, min(count + 1, most)
    return kept[:count]


@compiled
def _draw(row: Any) -> Any:
    """Wellons's lowbias32 mixer. Stored samples were picked by it, so it is part of the format."""
    row = np.uint32((row ^ (row >> np.uint32(16))) * np.uint32(0x7FEB352D))
    row = np.uint32((row ^ (row >> np.uint32(15))) * np.uint32(0x846CA68B))
    return np.uint32(row ^ (row >> np.uint32(16)))


@compiled
def count_drawn(firsts: Array, rows: Array, least: Any, reach: Any) -> Array:
    """How many rows of each chunk draw from `least` to `reach` above it. Rows count on from its first."""
    counts = np.zeros(len(rows), np.int64)
    for at in range(len(rows)):
        first, found = np.uint32(firsts[at]), np.uint32(0)
        for row in range(np.uint32(rows[at])):
            found = np.uint32(found + (np.uint32(_draw(np.uint32(first + row)) - least) <= reach))
        counts[at] = found
    return counts


@compiled
def drawn(firsts: Array, rows: Array, least: Any, reach: Any) -> tuple[Array, Array, Array]:
    """The positions of those rows, the last byte of their draws, and the bounds between the chunks."""
    bounds = np.zeros(len(rows) + 1, np.int64)
    bounds[1:] = count_drawn(firsts, rows, least, reach).cumsum()
    positions, bytes = np.empty(bounds[-1] + 1, np.uint16), np.empty(bounds[-1], np.uint8)
    inside = np.empty(MAX_CHUNK_ROWS, np.uint8)
    for at in range(len(rows)):
        first, own, found = np.uint32(firsts[at]), positions[bounds[at] :], np.uint64(0)
        for row in range(np.uint32(rows[at])):
            inside[row] = np.uint32(_draw(np.uint32(first + row)) - least) <= reach
        for row in range(np.uint32(rows[at])):
            own[found] = row
            found += inside[row]
        last = bytes[bounds[at] : bounds[at + 1]]
        for each in range(len(last)):
            last[each] = _draw(np.uint32(first + own[each]))
    return positions[:-1], bytes, bounds
