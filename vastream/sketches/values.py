"""Sketches speak in plain values: text, numbers and None. A time is its microseconds, a date its days."""

import numpy as np
import pyarrow as pa

from vastream.tables.column import Dictionary, physical
from vastream.tables.encoding import NULL, Array

Value = str | int | float | None


def plain(values: pa.Array) -> list[Value]:
    return (values if pa.types.is_large_string(values.type) else physical(values)).to_pylist()  # type: ignore[no-any-return]


def looked_up(dictionary: Dictionary, ids: Array) -> list[Value]:
    """A value that repeats is held once, since a cell may be very long."""
    distinct, at = np.unique(ids, return_inverse=True)
    values = plain(dictionary.take(distinct))
    return [values[each] for each in at.tolist()]


def ids_around(dictionary: Dictionary, value: str | float) -> tuple[int, int]:
    """The first id whose value is not less, and the first whose value is greater."""
    if isinstance(value, str):
        return dictionary.before(value), dictionary.after(value)
    numbers = dictionary.numbers()[NULL + 1 :]
    return int(numbers.searchsorted(value, "left")) + 1, int(numbers.searchsorted(value, "right")) + 1
