"""Turns a column's values into its three Parquet files.

| file | holds |
|---|---|
| `values` | the distinct values in order, after a null. A value's position is its *id* |
| `ids` | for each chunk in turn, the ids that occur in it, in order. A position there is a *code* |
| `codes` | each row's code, in a row group for each chunk |
"""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

Array = NDArray[Any]

NULL = 0
# Values are unpacked this many at a time, so that showing a few strings does not unpack them all.
PAGE = 8_192
SIZES = b"vastream.sizes"


class Numbered(NamedTuple):
    values: pa.Array
    # One for each row.
    ids: Array


def numbered(column: pa.Array | pa.ChunkedArray) -> Numbered:
    """
    >>> found = numbered(pa.array(["US", None, "IE", "US"]))
    >>> found.values.to_pylist(), found.ids.tolist()
    ([None, 'IE', 'US'], [2, 0, 1, 2])
    """
    if pa.types.is_floating(column.type):
        # One zero and one NaN, since SQL tells neither from its other spellings.
        nan, zero = pa.scalar(np.nan, column.type), pa.scalar(0, column.type)
        column = pc.if_else(pc.is_nan(column), nan, pc.add(column, zero))
    seen = pc.dictionary_encode(column)
    if isinstance(seen, pa.ChunkedArray):
        seen = seen.combine_chunks()
    order = pc.sort_indices(seen.dictionary).to_numpy()
    ids = np.full(len(order) + 1, NULL, np.int32)
    ids[order] = np.arange(1, len(order) + 1)
    values = pa.concat_arrays([pa.nulls(1, column.type), seen.dictionary.take(order)])
    return Numbered(values, ids[seen.indices.fill_null(len(order)).to_numpy()])


def files(column: Numbered, starts: Sequence[int]) -> dict[str, bytes]:
    """`starts` has the first row of each chunk, and then the number of rows."""
    ids, codes, code_of = [], [], np.empty(len(column.values), np.uint16)
    for start, end in pairwise(starts):
        ordered = np.sort(rows := column.ids[start:end])
        ids.append(ordered[np.r_[True, ordered[1:] != ordered[:-1]]])
        code_of[ids[-1]] = np.arange(len(ids[-1]))
        codes.append(code_of[rows])
    pages = (column.values[at : at + PAGE] for at in range(0, len(column.values), PAGE))
    rising = np.count_nonzero(column.ids[1:] >= column.ids[:-1]) > 0.9 * len(column.ids)
    sizes = {SIZES: json.dumps([len(each) for each in ids])}
    return {
        "values": _parquet(pages, column.values.type, _for_sorted(column.values.type)),
        "ids": _parquet([np.concatenate(ids)], pa.int32(), "DELTA_BINARY_PACKED", sizes),
        "codes": _parquet(codes, pa.uint16(), "DELTA_BINARY_PACKED" if rising else "BYTE_STREAM_SPLIT"),
    }


def _for_sorted(kind: pa.DataType) -> str:
    """Strings keep what differs from the one before, and whole numbers the step to it."""
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return "DELTA_BYTE_ARRAY"
    if pa.types.is_integer(kind) or pa.types.is_temporal(kind):
        return "DELTA_BINARY_PACKED"
    return "BYTE_STREAM_SPLIT" if pa.types.is_floating(kind) else "PLAIN"


def _parquet(groups: Iterable[Any], kind: pa.DataType, encoding: str, about: Any = None) -> bytes:
    file, schema = pa.BufferOutputStream(), pa.schema({"it": kind}, about)
    with pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        use_dictionary=False,
        column_encoding=encoding,
        write_statistics=False,
        write_page_checksum=True,
        max_rows_per_page=1 << 20,
    ) as writer:
        for group in groups:
            writer.write_table(pa.table([group], schema), row_group_size=1 << 26)
    return bytes(file.getvalue())
