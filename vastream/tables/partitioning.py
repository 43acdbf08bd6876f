"""Orders a segment's rows and cuts them into chunks, by composite range partitioning."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from vastream.tables.encoding import Array, Numbered

# So that a code fits 16 bits.
MAX_CHUNK_ROWS = 1 << 16
_GUESSED_FIELDS = 3
# A further field is guessed only if it has this many times the values of the one before.
_FINER = 4
_ORDERED_FIELDS = 6


def guess_fields(columns: Mapping[str, Numbered]) -> list[str]:
    """People drill down by names that repeat, from the coarse to the fine, and then by time."""
    fields: list[str] = []
    least = 2
    for name in _fewest_first(columns):
        values, rows = columns[name].values, len(columns[name].ids)
        is_name = pa.types.is_large_string(values.type)
        if is_name and least <= len(values) - 1 <= rows / _FINER and len(fields) < _GUESSED_FIELDS:
            fields.append(name)
            least = _FINER * (len(values) - 1)
    return fields + [name for name, each in columns.items() if pa.types.is_temporal(each.values.type)][:1]


def row_order(columns: Mapping[str, Numbered], fields: Sequence[str]) -> Array:
    """By the fields, and then by the columns with the fewest values, whose runs compress best."""
    repeating = [name for name in _fewest_first(columns) if 2 < len(columns[name].values) <= 256]
    names = [*fields, *[name for name in repeating if name not in fields][:_ORDERED_FIELDS]]
    if not names:
        return np.arange(len(next(iter(columns.values())).ids))
    ids = pl.DataFrame([columns[name].ids for name in names], orient="col")
    return ids.select(pl.arg_sort_by(ids.columns, maintain_order=True)).to_series().to_numpy()


def chunk_starts(fields: Sequence[Array], rows: int, most: int) -> list[int]:
    """Halves what is too large, by the first field that has two values there. Ends with `rows`.

    >>> chunk_starts([np.array([1, 1, 1, 1, 1, 2]), np.array([1, 2, 2, 3, 3, 1])], 6, most=3)
    [0, 3, 5, 6]
    """
    starts, pending = [], [(0, rows)]
    while pending:
        start, end = pending.pop()
        if end - start <= most:
            starts.append(start)
            continue
        middle = (start + end) // 2
        if (ids := next((each for each in fields if each[start] != each[end - 1]), None)) is not None:
            around = (start + ids[start:end].searchsorted([ids[middle], ids[middle] + 1])).tolist()
            middle = min(
                (each for each in around if start < each < end), key=lambda at: abs(2 * at - start - end)
            )
        pending += [(middle, end), (start, middle)]
    return [*starts, rows]


def _fewest_first(columns: Mapping[str, Numbered]) -> list[str]:
    return sorted(columns, key=lambda name: len(columns[name].values))
