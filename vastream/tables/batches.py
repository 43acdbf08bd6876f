"""A table's rows in random batches, in parts that an engine's tasks take one each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vastream.tables.column import spoilt
from vastream.tables.conditions import Condition
from vastream.tables.draws import LOT, REPEATING, STORED_EDGES, Span, sample_name
from vastream.tables.duck import Field
from vastream.tables.memory import memory
from vastream.tables.selection import selection
from vastream.tables.table import Table

# A part has at most about this many drawn rows, and a batch of more than the least has two parts.
_MOST_ROWS, _LEAST_ROWS = 500_000, 100_000


class Drawn(NamedTuple):
    # With each one's lot.
    rows: pa.Table
    # Further rows that were drawn, in chunks where none can pass.
    skipped: int


@dataclass(frozen=True)
class BatchPart:
    table: Table
    span: Span
    # A segment's number, and some of its chunks.
    pieces: tuple[tuple[int, range], ...]

    def read(self, columns: Sequence[str], wanted: Condition = True, *, coded: bool = False) -> Drawn:
        """Rows that are not `wanted` may be left out. If `coded`, repeating texts come as dictionaries."""
        found = [
            self._stored(number, columns, coded) or self._unpacked(number, chunks, columns, wanted, coded)
            for number, chunks in self.pieces
        ]
        tables = [each.rows for each in found]
        if any(each.schema != tables[0].schema for each in tables):
            plain = pa.schema([*map(self.table.schema.field, columns), (LOT, pa.uint8())])
            tables = [each.cast(plain) for each in tables]
        return Drawn(pa.concat_tables(tables), sum(each.skipped for each in found))

    def _stored(self, number: int, columns: Sequence[str], coded: bool) -> Drawn | None:
        if not (file := _sample(self.table, number, self.span)):
            return None
        places = tuple(self.table.schema.get_field_index(each) for each in columns)
        read = partial(_sampled, file, self.span, places, coded)
        # Each query starts with these rows, and a nested one reads them twice.
        rows = read() if self.span.low else memory().plain.kept((file, self.span, places, coded), read)
        return Drawn(pa.table(rows.columns, [*columns, LOT]), 0)

    def _unpacked(
        self, number: int, chunks: range, columns: Sequence[str], wanted: Condition, coded: bool
    ) -> Drawn:
        segment, among = self.table.segments[number], np.array(chunks)
        is_read = np.isin(among, list(selection(segment, wanted)))
        picked, lots = self.span.rows_of(number, segment.rows, among[is_read])

        def values(name: str) -> pa.Array:
            column = segment.column(Field.of(name))
            dictionary, ids = column.dictionary, column.picked_ids(picked)
            if coded and dictionary.size <= REPEATING and self.table.manifest.columns[name] == "text":
                return pa.DictionaryArray.from_arrays(
                    ids, dictionary.take(np.arange(dictionary.size)), safe=False
                )
            return dictionary.take(ids)

        skipped = self.span.size_in(number, segment.rows, among[~is_read])
        return Drawn(pa.table([*map(values, columns), lots], [*columns, LOT]), skipped)


def batch_parts(table: Table, span: Span) -> list[BatchPart]:
    if (stored := span._replace(high=STORED_EDGES[-1])).low < stored.high < span.high and is_stored(
        table, stored
    ):
        return batch_parts(table, stored) + batch_parts(table, span._replace(low=stored.high))
    share = span.high - span.low
    most = min(max(table.rows * share / 2, _LEAST_ROWS), _MOST_ROWS) / share
    parts, room = list[list[tuple[int, range]]](), 0.0
    for number, chunks in _pieces(table, span, most):
        rows = sum(table.segments[number].rows[each] for each in chunks)
        if room < rows / 2 or not parts:
            parts.append([])
            room = most
        parts[-1].append((number, chunks))
        room -= rows
    return [BatchPart(table, span, tuple(each)) for each in parts]


def is_stored(table: Table, span: Span) -> bool:
    return bool(_sample(table, 0, span))


def ends_sample(table: Table, span: Span) -> bool:
    """Whether any further row is to be had only by unpacking every chunk."""
    return span.high == STORED_EDGES[-1] and is_stored(table, span)


def _pieces(table: Table, span: Span, most: float) -> Iterator[tuple[int, range]]:
    for number, segment in enumerate(table.segments):
        chunks = len(segment.rows)
        count = 1 if _sample(table, number, span) else min(ceil(sum(segment.rows) / most), chunks)
        yield from ((number, range(chunks * at // count, chunks * (at + 1) // count)) for at in range(count))


def _sample(table: Table, number: int, span: Span) -> Path | None:
    file = table.segments[number].folder / sample_name(number)
    return file if span.stored_groups() and file.exists() else None


def _sampled(file: Path, span: Span, places: Sequence[int], coded: bool) -> pa.Table:
    try:
        first = (metadata := _metadata(file)).row_group(0)
        repeating = [str(at) for at in places if coded and first.column(at).has_dictionary_page]
        how = {"read_dictionary": repeating, "pre_buffer": False, "page_checksum_verification": True}
        with pq.ParquetFile(file, metadata=metadata, **how) as sample:
            return sample.read_row_groups(span.stored_groups(), [*map(str, places), LOT], use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise spoilt(file, error) from None


@lru_cache(1_024)
def _metadata(file: Path) -> Any:
    return pq.read_metadata(file)
