"""One sorted dictionary over all of a table's segments, which holds no values of its own."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vastream.tables.column import Dictionary
from vastream.tables.duck import Field
from vastream.tables.encoding import Array, numbered
from vastream.tables.memory import budget, memory
from vastream.tables.table import Table

# What merging needs for each value, besides the value.
_WORKING_BYTES = 48


class TooMany(Exception):
    """The distinct values would not fit the memory budget."""


@dataclass(frozen=True)
class Merged:
    dictionaries: list[Dictionary]
    size: int
    # Where each segment's ids begin, when they are laid end to end.
    starts: Array
    # For each of those, its id here; and for each id here, one of those. Empty for a single segment.
    forth: Array
    back: Array

    @property
    def nbytes(self) -> int:
        return self.forth.nbytes + self.back.nbytes

    def ids(self, segment: int, ids: Array) -> Array:
        return self.forth[self.starts[segment] :].take(ids) if len(self.forth) else ids

    def take(self, ids: Array) -> pa.Array:
        if not len(self.forth) or not len(ids):
            return self.dictionaries[0].take(ids)
        order = np.argsort(origins := self.back[ids])
        some = np.split(origins[order], origins[order].searchsorted(self.starts[1:]))
        found = zip(self.dictionaries, some, self.starts, strict=True)
        values = pa.concat_arrays([each.take(own - start) for each, own, start in found if len(own)])
        return values.take(np.argsort(order))


def merged(table: Table, field: Field) -> Merged:
    key = (*(each.id for each in table.segments), field)
    return memory().plain.kept(
        key, lambda: _merge([each.column(field).dictionary for each in table.segments])
    )


def _merge(dictionaries: list[Dictionary]) -> Merged:
    sizes, nothing = [each.size for each in dictionaries], np.zeros(0, np.int32)
    if len(dictionaries) == 1:
        return Merged(dictionaries, sizes[0], nothing, nothing, nothing)
    parts, room = [], budget() - _WORKING_BYTES * sum(sizes)
    for each in dictionaries:
        if room < 0:
            raise TooMany
        parts.append(each.values())
        room -= parts[-1].nbytes
    values, forth = numbered(pa.chunked_array(parts))
    back = np.empty(len(values), np.int32)
    back[forth] = np.arange(len(forth))
    return Merged(dictionaries, len(values), np.cumsum([0, *sizes[:-1]]), forth, back)
