"""Rows that can be looked up by equal keys, and within those by a range. A batch at a time, on columns.

An index is a few sorted runs that never change. So a step that fails leaves nothing half done,
and a checkpoint writes only the runs that are new.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import polars as pl

from vastream.sql.continuous import loops
from vastream.sql.continuous.changes import DIFF, only, together, without
from vastream.sql.continuous.gathering import Columns, gathered
from vastream.sql.continuous.sorting import HASH, Key, in_order, sorted_by
from vastream.tables.encoding import Array

# A run is merged with those after it once they have this many times its rows, or if it has few.
_GROWTH, _FEW_ROWS = 3, 2_048
# Matches are gathered about this many at a time.
_MOST_PAIRS = 500_000
# Relative room for rounding at the ends of a range.
_ROUNDING = 1e-12
_NO_VALUES = loops.read_only(np.zeros(0))


class Reach(NamedTuple):
    """From a column's value plus `low` to its value plus `high`."""

    column: str
    low: float
    high: float

    def around(self, values: Array) -> tuple[Array, Array]:
        room = _ROUNDING * abs(values)
        low, high = self.low - _ROUNDING * abs(self.low), self.high + _ROUNDING * abs(self.high)
        return values - room + low, values + room + high


class Sought(NamedTuple):
    """Some probes' hashes, and the ends of their ranges if they have any."""

    places: Array
    lows: Array
    highs: Array

    @classmethod
    def of(cls, probes: pl.DataFrame, reach: Reach | None) -> "Sought":
        ends = reach.around(probes[reach.column].to_numpy()) if reach else (_NO_VALUES, _NO_VALUES)
        return cls(*map(loops.read_only, (probes[HASH].to_numpy(), *ends)))


def checksum(data: bytes) -> str:
    """As a suffix of a run's file."""
    return f".{zlib.crc32(data):08x}"


class Run:
    _saved: ClassVar[WeakValueDictionary[Path, "Run"]] = WeakValueDictionary()

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.file: Path | None = None

    @classmethod
    def read(cls, file: Path) -> "Run":
        if known := cls._saved.get(file):
            return known
        data = file.read_bytes()
        # Damage in the middle would still be valid Arrow. Older files have no checksum.
        if file.suffixes[:-1] not in ([], [checksum(data)]):
            raise OSError(f"{file} fails its checksum")
        return cls(pl.read_ipc(data).rechunk()).lies_in(file)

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

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self.rows)

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        places = loops.read_only(self.rows[HASH].to_numpy())
        return places, loops.sieve_of(places)

    def spans(self, key: Key, sought: Sought) -> tuple[Array, Array]:
        """For each probe, where the rows with its hash and within its reach begin, and their number."""
        values = _NO_VALUES
        if key.ordered and len(sought.lows):
            values = loops.read_only(self.rows[key.ordered].to_numpy())
        return loops.spans(*self._places, values, *sought)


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
        merged = in_order(together(each.rows for each in runs[kept:]), self.key)
        if not kept and not (weights := merged[DIFF].to_numpy()).all():
            # The sums of no rows are only rounding.
            merged = merged[np.flatnonzero(weights)]
        return Index(self.key, (*runs[:kept], Run(merged.rechunk())) if len(merged) else runs[:kept])

    def matches(
        self, probes: pl.DataFrame, reach: Reach | None = None
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Pairs of a probe and a stored row, as two frames. The probes are `in_order`. Null equals null."""
        sought = Sought.of(probes, reach)
        spans = [each.spans(self.key, sought) for each in self.runs] if len(probes) else []
        if not spans or not (ends := reduce(np.add, (counts for _, counts in spans)).cumsum())[-1]:
            return
        own = Columns.of(probes)
        cuts = sorted(set(ends.searchsorted(np.arange(0, ends[-1], _MOST_PAIRS), "right")))
        for first, beyond in zip(cuts, [*cuts[1:], len(probes)], strict=True):
            pairs = [loops.pairs(starts, counts, first, beyond) for starts, counts in spans]
            theirs = gathered(
                [(it.columns, at) for it, (_, at) in zip(self.runs, pairs, strict=True) if len(at)]
            )
            ours = gathered([(own, np.concatenate([at for at, _ in pairs]))])
            # Two keys may have one hash.
            for name in self.key.equal:
                if not ours[name].equals(theirs[name]):
                    is_equal = ours[name].eq_missing(theirs[name])
                    ours, theirs = ours.filter(is_equal), theirs.filter(is_equal)
            yield ours, theirs

    def rows_of(self, keys: pl.DataFrame) -> list[pl.DataFrame]:
        """Each key comes once."""
        probes = sorted_by(only(keys, self.key.equal), self.key)
        return [without(theirs, HASH) for _, theirs in self.matches(probes)]
