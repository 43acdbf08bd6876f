"""What a column holds: its counts, ends and moments, and how many different values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from vastream.sketches.values import Value, looked_up, plain
from vastream.tables.column import ordered, physical
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL, Array
from vastream.tables.memory import memory
from vastream.tables.parts import Part

# Up to this many different values are counted exactly. Past it, the standard error is 1 in its root.
KEPT_HASHES = 16_384
_PREFIX = 300


class Summarised(NamedTuple):
    rows: int
    empty: int
    # The least and the greatest, or nothing.
    ends: tuple[Value, ...]
    # Of the finite numbers: how many, their mean, and their squared distances from it.
    finite: int
    mean: float
    squares: float
    # The least of the values' hashes.
    hashes: Array

    @property
    def nbytes(self) -> int:
        return self.hashes.nbytes

    @property
    def deviation(self) -> float | None:
        """None too where 64 bits cannot tell it."""
        found = float(np.sqrt(self.squares / (self.finite - 1))) if self.finite > 1 else np.inf
        is_lost = abs(self.mean) > 2**53 and found < abs(self.mean) * 1e-13
        return None if is_lost or not np.isfinite(found) else found

    @property
    def is_exact(self) -> bool:
        return len(self.hashes) < KEPT_HASHES

    @property
    def distinct(self) -> int:
        """The closer the least hashes lie, the more there are in all."""
        return len(self.hashes) if self.is_exact else round((KEPT_HASHES - 1) * 2**64 / int(self.hashes[-1]))


@dataclass(frozen=True)
class Summary:
    field: Field

    def create(self, part: Part) -> Summarised:
        dictionary, (ids, counts) = part.segment.column(self.field).dictionary, _present(part, self.field)
        ends = dictionary.take(ids[[0, -1]] if len(ids) else ids)
        is_text = pa.types.is_large_string(ends.type)
        numbers = np.full(len(ids), np.nan) if is_text else dictionary.numbers()[ids].astype(float)
        hashes = _hashes(part, self.field)[ids]
        return Summarised(
            part.picked.rows,
            part.picked.rows - int(counts.sum()),
            tuple(plain(ends)),
            *_moments(numbers[finite := np.isfinite(numbers)], counts[finite]),
            np.sort(hashes[_least(hashes, KEPT_HASHES)]),
        )

    def combine(self, results: Sequence[Summarised]) -> Summarised:
        ends = sorted((each for result in results for each in result.ends), key=ordered)
        finite, mean, between = _moments(
            np.array([each.mean for each in results]), np.array([each.finite for each in results], int)
        )
        return Summarised(
            sum(each.rows for each in results),
            sum(each.empty for each in results),
            (*ends[:1], *ends[-1:]),
            finite,
            mean,
            between + sum(each.squares for each in results),
            np.unique(np.concatenate([np.zeros(0, np.uint64), *(it.hashes for it in results)]))[:KEPT_HASHES],
        )


@dataclass(frozen=True)
class SomeTexts:
    """The beginnings of a fair sample of the different values, by their hashes."""

    field: Field
    most: int

    def create(self, part: Part) -> dict[int, str]:
        hashes = _hashes(part, self.field)[ids := _present(part, self.field)[0]]
        texts = looked_up(part.segment.column(self.field).dictionary, ids[at := _least(hashes, self.most)])
        return {hash: str(text)[:_PREFIX] for hash, text in zip(hashes[at].tolist(), texts, strict=True)}

    def combine(self, results: Sequence[dict[int, str]]) -> dict[int, str]:
        return dict(sorted({each for result in results for each in result.items()})[: self.most])


def _present(part: Part, field: Field) -> tuple[Array, Array]:
    """The ids but null's, and the rows of each."""
    counts = np.bincount(part.segment.column(field).picked_ids(part.picked))
    ids = np.flatnonzero(counts[NULL + 1 :] > 0) + NULL + 1
    return ids, counts[ids]


def _hashes(part: Part, field: Field) -> Array:
    def make() -> Array:
        values = part.segment.column(field).dictionary.values()
        return (
            pl.Series(values if pa.types.is_large_string(values.type) else physical(values)).hash().to_numpy()
        )

    return memory().plain.kept((part.segment.id, field, "hashes"), make)


def _least(hashes: Array, most: int) -> Array:
    return np.argpartition(hashes, most)[:most] if len(hashes) > most else np.arange(len(hashes))


def _moments(numbers: Array, weights: Array) -> tuple[int, float, float]:
    if not (count := int(weights.sum())):
        return 0, 0.0, 0.0
    with np.errstate(all="ignore"):
        mean = float((numbers * (weights / count)).sum())
        return count, mean, float(((numbers - mean) ** 2 * weights)[weights > 0].sum())
