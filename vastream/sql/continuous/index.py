"""Rows that can be looked up by equal keys, and within those by a range. A batch at a time, on columns.

An index is a few sorted runs that never change. So a step that fails leaves nothing half done,
and a checkpoint writes only the runs that are new.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import polars as pl

from vastream.sql.continuous.changes import DIFF, netted, together
from vastream.tables.encoding import Array
from vastream.tables.kernels import compiled

HASH = "^hash"
# A run is merged with those after it once they have this many times its rows, or if it has few.
_GROWTH, _FEW_ROWS = 3, 2_048
# Matches are gathered about this many at a time.
_MOST_PAIRS = 500_000
# Relative room for rounding at the ends of a range.
_ROUNDING = 1e-12


class Key(NamedTuple):
    equal: tuple[str, ...] = ()
    # A column of finite floats.
    ordered: str | None = None


class Reach(NamedTuple):
    """From a column's value plus `low` to its value plus `high`."""

    column: str
    low: float
    high: float

    def around(self, values: Array) -> tuple[Array, Array]:
        room = _ROUNDING * abs(values)
        low, high = self.low - _ROUNDING * abs(self.low), self.high + _ROUNDING * abs(self.high)
        return values - room + low, values + room + high


def hashes(rows: pl.DataFrame, columns: Sequence[str], seed: int = 0) -> Array:
    if not columns:
        return np.zeros(len(rows), np.uint64)
    found = rows[columns[0]].hash(seed) if len(columns) == 1 else rows[list(columns)].hash_rows(seed)
    return found.to_numpy()


def in_order(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    """Netted, with their hashes. In this order rows can be stored, and are looked up quickest."""
    return _merged(sorted_by(rows, key), key)


def sorted_by(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    return _sorted(pl.DataFrame([*rows, pl.Series(HASH, hashes(rows, key.equal))]), key)


def _sorted(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    return rows.sort([HASH, key.ordered] if key.ordered else HASH)


def _merged(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    places = rows[HASH].to_numpy()
    is_tied = places[1:] == places[:-1]
    if key.ordered:
        is_tied &= np.diff(rows[key.ordered].to_numpy()) == 0
    return netted(rows).select(rows.columns) if is_tied.any() else rows


class Run:
    _saved: ClassVar[WeakValueDictionary[Path, "Run"]] = WeakValueDictionary()

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.file: Path | None = None

    @classmethod
    def read(cls, file: Path) -> "Run":
        return cls._saved.get(file) or cls(pl.read_ipc(file).rechunk()).lies_in(file)

    def lies_in(self, file: Path) -> "Run":
        self.file, self._saved[file] = file, self
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Once it is saved, only its file's name goes to an executor and back."""
        return (Run.read, (self.file,)) if self.file else (Run, (self.rows,))

    @cached_property
    def retractions(self) -> int:
        return int((self.rows[DIFF].to_numpy() <= 0).sum())

    @cached_property
    def nbytes(self) -> int:
        return int(self.rows.estimated_size())

    def spans(self, key: Key, probes: pl.DataFrame, reach: Reach | None) -> tuple[Array, Array]:
        """For each probe, where the rows with its hash and within its reach begin, and their number."""
        values = lows = highs = np.zeros(0)
        if key.ordered and reach:
            values, (lows, highs) = (
                self.rows[key.ordered].to_numpy(),
                reach.around(probes[reach.column].to_numpy()),
            )
        arrays = (self.rows[HASH].to_numpy(), values, probes[HASH].to_numpy(), lows, highs)
        return _spans(*map(_read_only, arrays))


@dataclass(frozen=True)
class Index:
    key: Key
    # From the oldest.
    runs: tuple[Run, ...] = ()

    @property
    def size(self) -> int:
        return sum(len(each.rows) for each in self.runs)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.runs)

    def plus(self, rows: pl.DataFrame) -> "Index":
        """They are `in_order`."""
        if rows.is_empty():
            return self
        runs = (*self.runs, Run(rows.rechunk()))
        sizes = np.array([len(each.rows) for each in runs])
        is_due = (sizes * _GROWTH <= sizes.sum() - sizes.cumsum()) | (sizes < _FEW_ROWS)
        # Rows that are taken back would otherwise lie in an old run for long.
        is_due[0] |= sum(each.retractions for each in runs) * 4 > sizes.sum()
        if not is_due[:-1].any():
            return Index(self.key, runs)
        kept = int(is_due.argmax())
        merged = _merged(_sorted(together(each.rows for each in runs[kept:]), self.key), self.key)
        if not kept:
            # The sums of no rows are only rounding.
            merged = merged.filter(pl.col(DIFF) != 0)
        return Index(self.key, (*runs[:kept], Run(merged.rechunk())) if len(merged) else runs[:kept])

    def matches(
        self, probes: pl.DataFrame, reach: Reach | None = None
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Pairs of a probe and a stored row, as two frames. The probes are `in_order`. Null equals null."""
        spans = [each.spans(self.key, probes, reach) for each in self.runs] if len(probes) else []
        if not spans or not (ends := np.sum([counts for _, counts in spans], 0).cumsum())[-1]:
            return
        cuts = np.unique(ends.searchsorted(np.arange(0, ends[-1], _MOST_PAIRS), "right"))
        for first, beyond in zip(cuts, [*cuts[1:], len(probes)], strict=True):
            pairs = [_pairs(starts, counts, first, beyond) for starts, counts in spans]
            theirs = together(it.rows[at] for it, (_, at) in zip(self.runs, pairs, strict=True) if len(at))
            ours = probes[np.concatenate([at for at, _ in pairs])]
            # Two keys may have one hash.
            for name in self.key.equal:
                if not ours[name].equals(theirs[name]):
                    is_equal = ours[name].eq_missing(theirs[name])
                    ours, theirs = ours.filter(is_equal), theirs.filter(is_equal)
            yield ours, theirs

    def rows_of(self, keys: pl.DataFrame) -> list[pl.DataFrame]:
        """Each key comes once."""
        probes = sorted_by(keys[list(self.key.equal)], self.key)
        return [theirs.drop(HASH) for _, theirs in self.matches(probes)]


def _read_only(values: Array) -> Array:
    """So that the loop is compiled once."""
    (view := np.ascontiguousarray(values).view()).flags.writeable = False
    return view


@compiled
def _first(places: Array, values: Array, place: int, value: float, past: bool, low: int) -> int:
    """The first row from `low` that is not before this, or with `past` is after it. It gallops."""
    high, leap, is_near = len(places), 1, False
    while low < high:
        at = (low + high) // 2 if is_near else min(low + leap - 1, high - 1)
        if places[at] != place:
            is_before = places[at] < place
        elif len(values) and values[at] != value:
            is_before = values[at] < value
        else:
            is_before = past
        if is_before:
            low, leap = at + 1, leap * 2
        else:
            high, is_near = at, True
    return low


@compiled
def _spans(places: Array, values: Array, asked: Array, lows: Array, highs: Array) -> tuple[Array, Array]:
    starts, counts, start = np.empty(len(asked), np.int64), np.empty(len(asked), np.int64), 0
    for at in range(len(asked)):
        low, high = (lows[at], highs[at]) if len(values) else (0.0, 0.0)
        # Hashes are spread evenly, so the way to the next is about as long as it looks.
        if start < len(places) and asked[at] > places[start]:
            way = (asked[at] - places[start]) / 2.0**64 * len(places)
            ahead = min(start + max(int(way - 2 * way**0.5), 0), len(places) - 1)
            start = ahead if places[ahead] < asked[at] else start
        starts[at] = start = _first(places, values, asked[at], low, False, start)
        counts[at] = _first(places, values, asked[at], high, True, start) - start
    return starts, counts


@compiled
def _pairs(starts: Array, counts: Array, first: int, beyond: int) -> tuple[Array, Array]:
    total, done = counts[first:beyond].sum(), 0
    probes, rows = np.empty(total, np.uint32), np.empty(total, np.uint32)
    for probe in range(first, beyond):
        for row in range(starts[probe], starts[probe] + counts[probe]):
            probes[done], rows[done] = probe, row
            done += 1
    return probes, rows
