"""The news calendar: which stories run where and when, and which of them merge or split.

Time is counted in beats. Any beat can be planned without those long before it: the calendar is cut into
blocks longer than any story, even blocks are planned freely, and odd ones are fitted between them.
"""

import csv
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import chain
from typing import Literal

import numpy as np

from vastream.sources.simulator.grammar import MATERIAL, material

LONGEST = 30  # beats, from the first birth to the last death among related stories
_BLOCK = 120
_MEAN_GAP = {"merge": 5.5, "split": 5.5, "single": 2.3}  # beats from one to the next

Shape = Literal["merge", "split", "single"]


@dataclass(frozen=True)
class City:
    name: str
    lat: float
    lon: float
    region: str  # two neighbouring cities share one
    language: str
    traits: frozenset[str]

    @property
    def hashtag(self) -> str:
        return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", self.name)))


@dataclass(frozen=True)
class Strand:
    """One vocabulary: a kind of news in a city. `seed` picks its names, figures and hashtag."""

    kind: str
    city: City | None
    seed: int


@dataclass(frozen=True)
class Story:
    """Lives from beat `born` until before `died`. Has two strands after a merge or before a split."""

    id: str
    strands: tuple[Strand, ...]
    born: int
    died: int
    size: float
    ending: Literal["death", "merge", "split"] = "death"
    merged_from: tuple[str, ...] = ()
    split_from: str | None = None

    def weight(self, beat: int) -> float:
        """How loud it is in a beat of its life: a sharp rise, then a slow decay if it is to die."""
        if beat == self.born and not (self.merged_from or self.split_from):
            return 0.6 * self.size
        age = (beat - self.born) / (self.died - self.born)
        return float(self.size * (0.2 if self.ending == "death" else 0.8) ** age)


def generator(seed: int, purpose: str, *position: int) -> np.random.Generator:
    """Random numbers that depend on their purpose and place in time alone, never on what was drawn before."""
    return np.random.default_rng(list(f"{seed} {purpose} {position}".encode()))


def stories_during(first: int, last: int, seed: int, capacity: int) -> list[Story]:
    """The stories alive in any beat from `first` to `last`, when at most `capacity` may run at once."""
    blocks = range((first - LONGEST) // _BLOCK, last // _BLOCK + 1)
    stories = chain.from_iterable(_plan(block, seed, capacity) for block in blocks)
    return sorted((s for s in stories if s.born <= last and s.died > first), key=lambda s: (s.born, s.id))


@lru_cache(maxsize=16)
def _plan(block: int, seed: int, capacity: int) -> tuple[Story, ...]:
    rng = generator(seed, "calendar", block)
    around = [*_plan(block - 1, seed, capacity), *_plan(block + 1, seed, capacity)] if block % 2 else []
    planned: list[Story] = []
    for shape, born, turn, died in _slots(block, rng):
        others = around + planned
        if born < 0 < died or not _has_room(others, shape, born, turn, died, capacity):
            continue
        if strands := _cast(shape, others, born, died, rng):
            planned += _stories(shape, strands, born, turn, died, rng)
    return tuple(planned)


def _slots(block: int, rng: np.random.Generator) -> Iterator[tuple[Shape, int, int, int]]:
    """Shapes with their beats of birth, of merging or splitting, and of death, by priority."""
    first, end = block * _BLOCK, (block + 1) * _BLOCK
    if block == 0:
        # Beat 0 is quiet and the next four hold every kind of change, so that a short run shows them all.
        yield from (("merge", 1, 3, 11), ("split", 1, 4, 12), ("single", 1, 1, 4), ("single", 2, 2, 20))
        first = 3
    pairs: list[tuple[Shape, int, int, int]] = []
    shapes: tuple[Shape, ...] = ("merge", "split")
    for shape in shapes:
        for born in _births(first, end, _MEAN_GAP[shape], rng):
            turn = born + int(rng.integers(3, 5))
            pairs.append((shape, born, turn, turn + int(rng.integers(5, 11))))
    yield from sorted(pairs, key=lambda slot: slot[1])
    for born in _births(first, end, _MEAN_GAP["single"], rng):
        yield "single", born, born, born + int(np.clip(rng.lognormal(2.4, 0.55), 4, LONGEST))


def _births(first: int, end: int, gap: float, rng: np.random.Generator) -> list[int]:
    beats = first - gap / 2 + np.cumsum(rng.uniform(0.7 * gap, 1.3 * gap, _BLOCK))
    return [int(beat) for beat in np.floor(beats[beats < end])]


def _has_room(others: Sequence[Story], shape: Shape, born: int, turn: int, died: int, capacity: int) -> bool:
    beats = np.arange(born, died)
    alive = 1 + (beats < turn) * (shape == "merge") + (beats >= turn) * (shape == "split")
    for other in others:
        if other.born < died and other.died > born:
            alive += (other.born <= beats) & (beats < other.died)
    return bool(alive.max() <= capacity)


def _cast(
    shape: Shape, others: Sequence[Story], born: int, died: int, rng: np.random.Generator
) -> tuple[Strand, ...]:
    """Kinds and cities that are free from `born` to `died`; none if all are taken."""

    def busy(margin: int) -> list[Strand]:
        near = (other for other in others if other.born < died + margin and other.died > born - margin)
        return [strand for other in near for strand in other.strands]

    kinds = material("kinds")
    pairs = [(name, kind["partner"]) for name, kind in kinds.items() if "partner" in kind]
    # Kinds without a partner are listed more often, or they would seldom be seen beside those in pairs.
    singles = [(name,) for name in kinds for _ in range(1 if any(name in pair for pair in pairs) else 6)]
    # A kind rests for two beats and a region for longer, or a new story would pass for the old one.
    busy_kinds = {strand.kind for strand in busy(2)}
    busy_regions = {strand.city.region for strand in busy(12) if strand.city}
    options: Sequence[tuple[str, ...]] = singles if shape == "single" else pairs
    for names in (options[index] for index in rng.permutation(len(options))):
        needs = {trait for name in names for trait in kinds[name].get("needs", [])}
        free: list[Sequence[City | None]] = [
            twins for twins in _regions() if needs <= twins[0].traits and twins[0].region not in busy_regions
        ]
        if kinds[names[0]].get("placeless"):
            free = [(None, None)]
        if free and busy_kinds.isdisjoint(names):
            cities = free[rng.integers(len(free))][:: -1 if rng.random() < 0.25 else 1]
            cast = zip(names, cities, strict=False)
            return tuple(Strand(name, city, int(rng.integers(2**62))) for name, city in cast)
    return ()


def _stories(
    shape: Shape, strands: tuple[Strand, ...], born: int, turn: int, died: int, rng: np.random.Generator
) -> list[Story]:
    size = float(np.clip(rng.lognormal(0, 0.9), 0.2, 7))

    def story(strands: tuple[Strand, ...], born: int, died: int, share: float) -> Story:
        return Story("-".join([*(s.kind for s in strands), str(born)]), strands, born, died, size * share)

    if shape == "single":
        return [story(strands, born, died, 1)]
    shares = zip(strands, rng.uniform(0.5, 0.9, 2).tolist(), strict=True)
    if shape == "merge":
        parts = [replace(story((strand,), born, turn, share), ending="merge") for strand, share in shares]
        return [*parts, replace(story(strands, turn, died, 1.4), merged_from=tuple(p.id for p in parts))]
    whole = replace(story(strands, born, turn, 1.4), ending="split")
    ends = rng.permutation([died, max(turn + 4, died - int(rng.integers(4)))]).tolist()
    parts = [story((strand,), turn, end, share) for (strand, share), end in zip(shares, ends, strict=True)]
    return [whole, *(replace(part, split_from=whole.id) for part in parts)]


@cache
def _regions() -> list[tuple[City, City]]:
    def city(row: dict[str, str], prefix: str) -> City:
        lat, lon = float(row[f"{prefix}_lat"]), float(row[f"{prefix}_lon"])
        return City(row[prefix], lat, lon, row["city"], row["language"], frozenset(row["traits"].split()))

    rows = csv.DictReader((MATERIAL / "cities.csv").read_text(encoding="utf-8").splitlines())
    return [(city(row, "city"), city(row, "neighbour")) for row in rows]
