"""Conditions on rows, and what is left of one in each chunk once the chunk's ids are known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from vastream.tables.column import Dictionary
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.memory import memory
from vastream.tables.segment import Segment


@dataclass(frozen=True)
class Among:
    """None stands for null."""

    field: Field
    values: tuple[Any, ...]

    def edges(self, of: Dictionary) -> Sequence[int] | Array:
        """The ids at which a run of passing values starts or ends."""
        runs = {
            (NULL, NULL + 1) if each is None else (of.before(each), of.after(each)) for each in self.values
        }
        return sorted(edge for run in runs for edge in run)


@dataclass(frozen=True)
class Compared:
    field: Field
    operator: Literal["<", "<=", ">", ">="]
    value: Any

    def edges(self, of: Dictionary) -> Sequence[int] | Array:
        edge = of.before(self.value) if self.operator in ("<", ">=") else of.after(self.value)
        return (NULL + 1, edge) if self.operator[0] == "<" else (edge,)


@dataclass(frozen=True)
class Holds:
    """Any `test` of one column. DuckDB tries it on each distinct value."""

    field: Field
    test: Field

    def edges(self, of: Dictionary) -> Sequence[int] | Array:
        passes = self.test.over(pa.table({self.field.reads[0]: of.values()})).fill_null(False).to_numpy()
        return np.flatnonzero(np.diff(passes, prepend=False))


@dataclass(frozen=True)
class Sampled:
    """Each row with this chance. The same seed picks the same rows."""

    share: float
    seed: int


# These are tuples, which are quick to look up in the cache.
class Cuts(NamedTuple):
    """Within one chunk: the codes at which a run of passing values starts or ends."""

    field: Field
    codes: bytes


class Not(NamedTuple):
    """Every other row, so also those where `part` meets a null."""

    part: "Condition"


class Joined(NamedTuple):
    """Passes where all of its parts do, or else where any does."""

    all: bool
    parts: frozenset["Condition"]


Condition = bool | Among | Compared | Holds | Sampled | Cuts | Not | Joined


def every(parts: Iterable[Condition]) -> Condition:
    return _joined(True, parts)


def either(parts: Iterable[Condition]) -> Condition:
    return _joined(False, parts)


def simplified(where: Condition, segment: Segment, chunks: Sequence[int]) -> list[Condition]:
    """For each chunk: False if it can be skipped, True if all its rows pass, or else what is left to test."""
    match where:
        case Joined():
            found: dict[int, list[Condition]] = {each: [] for each in chunks}
            # Columns are loaded only while some chunk is undecided.
            for part in sorted(where.parts, key=_cost):
                open = [chunk for chunk, left in found.items() if not left or left[-1] is not (not where.all)]
                for chunk, left in zip(open, simplified(part, segment, open) if open else (), strict=True):
                    found[chunk].append(left)
            return [_joined(where.all, each) for each in found.values()]
        case Not():
            parts = simplified(where.part, segment, chunks)
            return [not each if isinstance(each, bool) else Not(each) for each in parts]
        case Among() | Compared() | Holds():
            return _cuts(where, segment, chunks)
    return [where] * len(chunks)


def passing(left: Condition, segment: Segment, chunk: int) -> Array:
    """Whether each row of a chunk passes what is `left` of a condition."""
    match left:
        case Joined():
            masks = (passing(each, segment, chunk) for each in left.parts)
            return reduce(np.logical_and if left.all else np.logical_or, masks)
        case Not():
            return ~passing(left.part, segment, chunk)
        case Sampled():
            random = np.random.default_rng([left.seed, int(segment.id, 16), chunk])
            return random.random(segment.rows[chunk], np.float32) < left.share
        case Cuts():
            column, cuts = segment.column(left.field), np.frombuffer(left.codes, np.int32)
            codes, size = column.codes()[chunk], int(column.index().sizes[chunk])
            if len(cuts) <= 2:
                low, high = [*cuts.tolist(), size][:2]
                return np.asarray((codes >= low) & (codes < high))
            passes = np.repeat(np.arange(len(cuts) + 1) % 2 == 1, np.diff(cuts, prepend=0, append=size))
            return np.take(passes, codes)
    return np.full(segment.rows[chunk], left)


def _cuts(test: Among | Compared | Holds, segment: Segment, chunks: Sequence[int]) -> list[Condition]:
    column = segment.column(test.field)
    edges = memory().results.kept(
        (segment.id, test), lambda: np.array(test.edges(column.dictionary), np.int32)
    )
    index = column.index()
    firsts, lasts = (edges.searchsorted(each, "right").tolist() for each in (index.lowest, index.highest))

    def left(chunk: int) -> Condition:
        first_passes: bool = firsts[chunk] % 2 == 1
        if firsts[chunk] == lasts[chunk]:
            return first_passes
        # Two edges with none of the chunk's ids between them cancel out.
        cuts = index[chunk].searchsorted(edges[firsts[chunk] : lasts[chunk]])
        if len(cuts) > 2:
            codes, times = np.unique(cuts, return_counts=True)
            cuts = codes[times % 2 == 1]
        if not len(cuts) or (len(cuts) == 2 and cuts[0] == cuts[1]):
            return first_passes
        return Cuts(test.field, bytes(4 * first_passes) + cuts.astype(np.int32).tobytes())

    return [left(each) for each in chunks]


def _joined(all: bool, parts: Iterable[Condition]) -> Condition:
    open = frozenset(parts) - {all}
    if (not all) in open:
        return not all
    return Joined(all, open) if len(open) > 1 else next(iter(open), all)


def _cost(part: Condition) -> int:
    """Names first: they are what tables are partitioned by, and their dictionaries are small."""
    return {Among: 0, Compared: 1}.get(type(part), 2)
