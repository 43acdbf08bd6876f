"""Spans in lanes: each one while they are few, and else how many are under way across the screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vastream.sketches.bins import Categories
from vastream.tables.column import Dictionary
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.parts import Part

MOST_SPANS, COLUMNS = 600, 200


class Span(NamedTuple):
    start: Any
    end: Any
    # Bins.
    lane: int
    kind: int


class Traced(NamedTuple):
    # By lane, kind and column of the screen.
    busy: Array
    total: int
    # Empty if they are too many.
    spans: list[Span]

    @property
    def nbytes(self) -> int:
        return self.busy.nbytes + 200 * len(self.spans)


@dataclass(frozen=True)
class Timeline:
    """A span with no end, or an end before its start, is an instant."""

    start: Field
    end: Field
    lanes: Categories
    kinds: Categories
    low: Any
    high: Any

    def create(self, part: Part) -> Traced:
        def read(field: Field) -> tuple[Dictionary, Array]:
            column = part.segment.column(field)
            return column.dictionary, column.picked_ids(part.picked)

        (starts, known), (ends, over) = (
            (of.numbers().take(ids), ids != NULL) for of, ids in map(read, (self.start, self.end))
        )
        ends = np.where(over & (ends > starts), ends, starts)
        shown = np.flatnonzero(known & (starts <= self.high) & (ends >= self.low))
        lanes, kinds = (
            axis.runs(of).bins_of(ids[shown])
            for axis in (self.lanes, self.kinds)
            for of, ids in [read(axis.field)]
        )
        starts, ends = starts[shown], ends[shown]
        changes = np.zeros((self.lanes.size, self.kinds.size, COLUMNS + 1), np.int64)
        np.add.at(changes, (lanes, kinds, self._column(starts)), 1)
        np.add.at(changes, (lanes, kinds, self._column(ends) + 1), -1)
        listed = (each.tolist() for each in (starts, ends, lanes, kinds))
        spans = sorted(map(Span, *listed)) if len(shown) <= MOST_SPANS else []
        return Traced(changes.cumsum(axis=2)[..., :-1], len(shown), spans)

    def combine(self, results: Sequence[Traced]) -> Traced:
        total, idle = (
            sum(it.total for it in results),
            np.zeros((self.lanes.size, self.kinds.size, COLUMNS), int),
        )
        spans = sorted(span for each in results for span in each.spans) if total <= MOST_SPANS else []
        return Traced(sum((each.busy for each in results), idle), total, spans)

    def _column(self, times: Array) -> Array:
        shares = (times / 2 - self.low / 2) / (self.high / 2 - self.low / 2 or 1)
        return (shares * COLUMNS).clip(0, COLUMNS - 1).astype(np.intp)  # type: ignore[no-any-return]
