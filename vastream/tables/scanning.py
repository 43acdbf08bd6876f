"""Folds the picked rows of some chunks into groups, each chunk's apart from the others'."""

from collections.abc import Hashable
from typing import Literal, NamedTuple, Protocol

import numpy as np

from vastream.tables import kernels
from vastream.tables.column import Dictionary
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.folding import Folded, Operation, fold, neutral
from vastream.tables.kernels import Picked, Runs
from vastream.tables.memory import memory
from vastream.tables.segment import Segment

# Past this many cells for each row, and for each chunk, sorting the rows beats counting into tables.
_CELLS_PER_ROW, _CELLS_PER_CHUNK = 4, 8_192
_NO_RUNS, _NO_STARTS = Runs.of([], []), np.zeros(0, np.int64)


class Bins(Hashable, Protocol):
    """A key that groups a field's values into at most 65,536 bins, which are the same in every segment."""

    @property
    def field(self) -> Field: ...

    @property
    def size(self) -> int: ...

    def runs(self, of: Dictionary) -> Runs: ...


class Measure(NamedTuple):
    """Of the values that are not null."""

    kind: Literal["count", "sum", "min", "max"]
    field: Field

    @property
    def operation(self) -> Operation:
        return "sum" if self.kind == "count" else self.kind


class Grouping(NamedTuple):
    keys: tuple[Field | Bins, ...]
    measures: tuple[Measure, ...] = ()


class _Key:
    def __init__(self, segment: Segment, key: Field | Bins, picked: Picked) -> None:
        column = segment.column(key if isinstance(key, Field) else key.field)
        self.coded = column.coded(picked.chunks)
        if isinstance(key, Field):
            self.runs, self.size = _NO_RUNS, column.dictionary.size
            self.sizes, self.starts = column.index().sizes[picked.chunks], self.coded.starts[picked.chunks]
        else:
            self.runs = memory().results.kept((segment.id, key), lambda: key.runs(column.dictionary))
            self.size, self.sizes, self.starts = key.size, np.full(len(picked.chunks), key.size), _NO_STARTS


def scanned(segment: Segment, grouping: Grouping, picked: Picked) -> tuple[Folded, Array]:
    """The groups, by the segment's ids or by bins, and the bounds between those of successive chunks."""
    keys, cells = [_Key(segment, each, picked) for each in grouping.keys], np.ones(len(picked.chunks))
    for key in keys:
        cells *= key.sizes
    only_adds = all(each.operation == "sum" for each in grouping.measures)
    if only_adds and cells.sum() <= _CELLS_PER_ROW * picked.rows + _CELLS_PER_CHUNK * len(cells):
        origins = np.zeros(len(cells) + 1, np.int64)
        origins[1:] = cells.cumsum()
        return _in_tables(segment, keys, grouping.measures, picked, origins)
    return _row_by_row(segment, keys, grouping.measures, picked)


def _in_tables(
    segment: Segment, keys: list[_Key], measures: tuple[Measure, ...], picked: Picked, origins: Array
) -> tuple[Folded, Array]:
    cells, counts = np.zeros(picked.rows, np.uint32), np.zeros(origins[-1], np.int32)
    for key in keys:
        kernels.place(key.coded, picked, key.sizes, key.runs, cells)
    kernels.count(picked.bounds, cells, origins, counts)
    places, used, bounds = kernels.used(counts, origins)
    rows = counts.take(places)

    def total(measure: Measure) -> Array:
        column = segment.column(measure.field)
        if measure.kind == "sum":
            numbers = column.dictionary.numbers()
        elif NULL in column.index().lowest[picked.chunks]:
            numbers = np.sign(np.arange(column.dictionary.size))
        else:
            return rows.astype(np.int64)
        sums = np.zeros(len(counts), numbers.dtype)
        kernels.add(column.coded(picked.chunks), picked, numbers, cells, origins, sums)
        return sums.take(places)

    found = [kernels.digits(used, bounds, key.sizes, key.coded.ids, key.starts) for key in reversed(keys)]
    return Folded(found[::-1], rows, [total(each) for each in measures]), bounds


def _row_by_row(
    segment: Segment, keys: list[_Key], measures: tuple[Measure, ...], picked: Picked
) -> tuple[Folded, Array]:
    def values(key: _Key) -> Array:
        ids = kernels.ids_of(key.coded, picked)
        return ids if key.runs is _NO_RUNS else key.runs.bins_of(ids)

    def numbers(measure: Measure) -> Array:
        column = segment.column(measure.field)
        ids = column.picked_ids(picked)
        if measure.kind == "count":
            return np.sign(ids, dtype=np.int64)
        found = column.dictionary.numbers().take(ids)
        found[ids == NULL] = neutral(measure.operation, found)
        return found

    chunks = len(picked.chunks)
    (chunk, *found), rows, measured = fold(
        [(np.arange(chunks).repeat(np.diff(picked.bounds)), chunks), *((values(it), it.size) for it in keys)],
        picked.rows,
        [(each.operation, numbers(each)) for each in measures],
    )
    ids = [each.astype(np.int32) for each in found]
    return Folded(ids, rows.astype(np.int32), measured), chunk.searchsorted(np.arange(chunks + 1))
