"""Gives each row a draw from 0 to 1, which looks random and follows from a seed and the row's place.

The rows whose draws lie in a span are a fair sample however the table is sorted, and spans that
do not overlap share no row. A large segment stores the rows with the lowest draws of the usual seed,
so that a first answer need not unpack every chunk.
"""

from collections.abc import Sequence
from hashlib import sha256
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vastream.tables import kernels
from vastream.tables.encoding import NULL, Array, Numbered
from vastream.tables.kernels import Picked

USUAL_SEED = 0
# The stored sample has a row group between each two of these, up to a sixteenth of the rows.
STORED_EDGES = (0.0, *(2 ** (-halves / 2) for halves in range(24, 7, -1)))
# Fewer rows are unpacked in a few milliseconds.
LEAST_SAMPLED_ROWS = 250_000
# A second random number for each row, which has nothing to do with its being drawn.
LOT = "^lot"
# A column with at most this many values in a segment is sampled as codes.
REPEATING = 4_096

_DRAWS = 1 << 32


class Span(NamedTuple):
    seed: int
    low: float
    high: float

    def rows_of(self, number: int, sizes: Sequence[int] | Array, chunks: Array) -> tuple[Picked, Array]:
        """In some chunks of a table's segment, given the sizes of all. Also gives each row's lot."""
        positions, lots, bounds = kernels.drawn(*self._arguments(number, sizes, chunks))
        return Picked(chunks, bounds, bounds[:-1], positions), lots

    def size_in(self, number: int, sizes: Sequence[int], chunks: Array) -> int:
        return int(kernels.count_drawn(*self._arguments(number, sizes, chunks)).sum())

    def stored_groups(self) -> range | None:
        """Its row groups in a stored sample, if it has any."""
        if self.seed == USUAL_SEED and self.low in STORED_EDGES and self.high in STORED_EDGES:
            return range(STORED_EDGES.index(self.low), STORED_EDGES.index(self.high))
        return None

    def _arguments(self, number: int, sizes: Sequence[int] | Array, chunks: Array) -> tuple[Any, ...]:
        rows, key = np.array(sizes, np.int64), sha256(f"{self.seed} {number}".encode()).digest()
        firsts = int.from_bytes(key[:4], "little") + rows.cumsum() - rows
        least, beyond = int(self.low * _DRAWS), int(self.high * _DRAWS)
        return firsts[chunks], rows[chunks], np.uint32(least), np.uint32(beyond - least - 1)


def sample_name(number: int) -> str:
    """The draws hang on the segment's place in its table, so a sample counts only there."""
    return f"sample.{number}"


def sample_file(columns: Sequence[Numbered], order: Array, sizes: Array, number: int) -> bytes:
    """Parquet, with the columns named by their positions. `order` is that of the segment's rows."""
    file = pa.BufferOutputStream()
    # A column that cannot be null is read faster.
    fields = [
        pa.field(str(at), it.values.type, bool((it.ids == NULL).any())) for at, it in enumerate(columns)
    ]
    schema = pa.schema([*fields, pa.field(LOT, pa.uint8(), False)])
    repeating = [str(at) for at, each in enumerate(columns) if len(each.values) <= REPEATING]
    whole = (it for it in schema if pa.types.is_int64(it.type) or pa.types.is_temporal(it.type))
    # Texts are most of the file, and numbers most of what is read.
    packing = {each.name: "zstd" if each.type == pa.large_string() else "lz4" for each in schema}
    with pq.ParquetWriter(
        file,
        schema,
        compression=packing,
        use_dictionary=[*repeating, LOT],
        column_encoding={each.name: "DELTA_BINARY_PACKED" for each in whole if each.name not in repeating},
        write_statistics=False,
        write_page_checksum=True,
    ) as writer:
        for low, high in pairwise(STORED_EDGES):
            picked, lots = Span(USUAL_SEED, low, high).rows_of(number, sizes, np.arange(len(sizes)))
            rows = order[(sizes.cumsum() - sizes).repeat(np.diff(picked.bounds)) + picked.positions]
            values = [each.values.take(each.ids[rows]) for each in columns]
            writer.write_table(pa.table([*values, lots], schema), row_group_size=1 << 26)
    return bytes(file.getvalue())
