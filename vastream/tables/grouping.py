"""GROUP BY on ids. Each chunk's result is cached under what is left of the condition in that chunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from vastream.tables.conditions import Condition
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.folding import Folded, Operation, fold, neutral
from vastream.tables.memory import memory
from vastream.tables.merged import Merged, merged
from vastream.tables.segment import Segment
from vastream.tables.selection import Work, positions, selection
from vastream.tables.table import Table


class Measure(NamedTuple):
    """Of the values that are not null."""

    kind: Literal["count", "sum", "min", "max"]
    field: Field

    @property
    def operation(self) -> Operation:
        return "sum" if self.kind == "count" else self.kind


class Grouping(NamedTuple):
    keys: tuple[Field, ...]
    measures: tuple[Measure, ...] = ()


@dataclass(frozen=True)
class Groups:
    """Keys are ids in the order of their values, and stay so until `values` is asked."""

    folded: Folded
    dictionaries: list[Merged]
    work: Work

    def values(self, key: int, at: Array | slice) -> pa.Array:
        return self.dictionaries[key].take(self.folded.keys[key][at])


def group(table: Table, grouping: Grouping, where: Condition) -> Groups:
    """Of a table that has rows."""
    dictionaries = [merged(table, each) for each in grouping.keys]
    parts, work = [], Work(skipped=table.rows)
    for number, segment in enumerate(table.segments):
        if found := chunk_results(segment, grouping, selection(segment, where), work):
            part = _stacked(found)
            ids = zip(dictionaries, part.keys, strict=True)
            parts.append(part._replace(keys=[each.ids(number, keys) for each, keys in ids]))
        # Folding as it goes keeps no more than the answer in memory, and about as much again.
        if len(parts) > 1 and sum(len(each.rows) for each in parts[1:]) > len(parts[0].rows) + 1_000_000:
            parts = [together(parts, grouping, [each.size for each in dictionaries])]
    parts = parts or [_scanned(table.segments[0], grouping, (0, False))]
    return Groups(together(parts, grouping, [each.size for each in dictionaries]), dictionaries, work)


def chunk_results(
    segment: Segment, grouping: Grouping, chunks: dict[int, Condition], work: Work
) -> list[Folded]:
    """With the segment's ids as keys."""
    results, found, missing = memory().results, {}, []
    for chunk in chunks.items():
        found[chunk[0]] = results.get((segment.id, chunk, grouping))
        if found[chunk[0]] is None:
            missing.append(chunk)
    rows = sum(segment.rows[chunk] for chunk in chunks)
    scanned = sum(segment.rows[chunk] for chunk, _ in missing)
    work.skipped -= rows
    work.cached += rows - scanned
    work.scanned += scanned
    for chunk in missing:
        found[chunk[0]] = results.put((segment.id, chunk, grouping), _scanned(segment, grouping, chunk))
    return list(found.values())


def together(parts: Sequence[Folded], grouping: Grouping, sizes: Sequence[int]) -> Folded:
    keys, rows, measures = _stacked(parts)
    operations = (each.operation for each in grouping.measures)
    return fold(list(zip(keys, sizes, strict=True)), rows, list(zip(operations, measures, strict=True)))


def _stacked(parts: Sequence[Folded]) -> Folded:
    if len(parts) == 1:
        return parts[0]
    keys, rows, measures = zip(*parts, strict=True)
    return Folded(
        [np.concatenate(each) for each in zip(*keys, strict=True)],
        np.concatenate(rows),
        [np.concatenate(each) for each in zip(*measures, strict=True)],
    )


def _scanned(segment: Segment, grouping: Grouping, selected: tuple[int, Condition]) -> Folded:
    chunk, left = selected
    at = None if left is True else positions(segment, chunk, left).astype(np.intp)

    def read(field: Field) -> tuple[Array, Array]:
        column = segment.column(field)
        codes = column.codes()[chunk]
        return codes if at is None else codes.take(at), column.index().chunks[chunk]

    keys, measures = [read(each) for each in grouping.keys], {}
    for each in grouping.measures:
        codes, ids = read(each.field)
        if each.kind != "count":
            numbers = segment.column(each.field).dictionary.numbers().take(ids)
            numbers[: int(ids[0] == NULL)] = neutral(each.operation, numbers)
            measures[each] = numbers.take(codes)
        elif ids[0] == NULL:
            measures[each] = (codes != 0).astype(np.int64)
    found = fold(
        [(codes, len(ids)) for codes, ids in keys],
        segment.rows[chunk] if at is None else len(at),
        [(each.operation, values) for each, values in measures.items()],
    )
    measured = dict(zip(measures, found.measures, strict=True))
    return Folded(
        [ids.take(codes) for codes, (_, ids) in zip(found.keys, keys, strict=True)],
        found.rows,
        # With no null in the chunk, a count is that of the rows.
        [measured.get(each, found.rows) for each in grouping.measures],
    )
