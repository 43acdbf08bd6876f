"""One worker's join: a tree of meetings, each with an index of either side.

Rows keep only the columns that are needed further up, and equal ones merge with their sums. So under
an aggregate each index is a view of partial aggregates, as in DBToaster, and the join is never spelled out.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from vastream.core.errors import VastreamError
from vastream.sql.continuous.changes import DIFF, amounts, netted, together
from vastream.sql.continuous.index import Index, Reach
from vastream.sql.continuous.plan import Band, Computed, Join
from vastream.sql.continuous.projecting import Aside, tested
from vastream.sql.continuous.sorting import Key, in_order

# The inputs on either side of each meeting, after those of the meetings below it.
Order = tuple[tuple[tuple[int, ...], tuple[int, ...]], ...]
_Met = tuple[Aside, pl.DataFrame]
# Far below where sums of weights would wrap round.
_MOST_WEIGHT = 1 << 53


class OverBudget(VastreamError):
    """A step would leave more state than a query may have."""


class Link(NamedTuple):
    """How the rows of some inputs find those of others."""

    equal: tuple[str, ...]
    # Its left column is theirs who look.
    band: Band | None

    @classmethod
    def of(cls, join: Join, ours: Iterable[int], theirs: Iterable[int]) -> "Link":
        left, right = columns_of(join, ours), columns_of(join, theirs)
        bands = [*join.bands, *map(_reversed, join.bands)]
        between = (each for each in bands if each.left in left and each.right in right)
        return cls(tuple(sorted(left & right)), min(between, key=lambda it: it.high - it.low, default=None))

    def back(self) -> "Link":
        return Link(self.equal, self.band and _reversed(self.band))

    @property
    def key(self) -> Key:
        """Of those who look."""
        return Key(self.equal, self.band.left if self.band else None)

    @property
    def reach(self) -> Reach | None:
        return Reach(self.band.left, self.band.low, self.band.high) if self.band else None


class _Meeting(NamedTuple):
    link: Link
    tests: list[Computed]
    gives: list[str]


class Outcome(NamedTuple):
    """A worker's new state, and the join's changes."""

    indexes: tuple[Index, ...]
    changes: list[pl.DataFrame]
    aside: Aside


@dataclass(frozen=True)
class Share:
    """A worker's state, and its part of a batch."""

    worker: int
    join: Join
    order: Order
    # Two for each meeting.
    indexes: tuple[Index, ...]
    batch: Sequence[pl.DataFrame]
    most_bytes: int
    # The rows are only moving in, and what they join into has been given before.
    is_silent: bool

    def joined(self) -> Outcome:
        indexes, aside = list[Index](), Aside()
        changes: dict[tuple[int, ...], list[pl.DataFrame]] = {(at,): [it] for at, it in enumerate(self.batch)}
        for (left, right), meeting in zip(self.order, _meetings(self.join, self.order), strict=True):
            links, found = (meeting.link, meeting.link.back()), list[pl.DataFrame]()
            own = list(self.indexes[len(indexes) :][:2] or (Index(each.key) for each in links))
            # The left side's changes meet the right as it was, and the right's the left as it is now.
            for side, (inputs, link) in enumerate(zip((left, right), links, strict=True)):
                if parts := [each for each in changes.pop(inputs) if len(each)]:
                    rows = in_order(together(parts), link.key)
                    if not (self.is_silent and (left, right) == self.order[-1]):
                        pairs = own[1 - side].matches(rows, link.reach)
                        for failed, part in self._within_budget(_met(meeting, *each) for each in pairs):
                            aside = aside.plus(failed)
                            found.append(part)
                    own[side] = own[side].plus(rows)
            changes[tuple(sorted(left + right))], indexes = found, indexes + own
        return Outcome(tuple(indexes), found, Aside() if self.is_silent else aside)

    def _within_budget(self, parts: Iterable[_Met]) -> Iterator[_Met]:
        room = self.most_bytes
        for at, (failed, part) in enumerate(parts):
            part = netted(part) if at else part
            if (room := room - int(part.estimated_size())) < 0:
                raise OverBudget(
                    f"one batch joins into more than its --state-mb of {self.most_bytes >> 20:,} MB"
                )
            yield failed, part


def columns_of(join: Join, inputs: Iterable[int]) -> set[str]:
    return {name for each in inputs for name in join.columns[each]}


@lru_cache(256)
def _meetings(join: Join, order: Order) -> list[_Meeting]:
    found, waiting = [], list(join.tests)
    for left, right in order:
        own = columns_of(join, left + right)
        others = columns_of(join, set(range(len(join.inputs))) - {*left, *right})
        tests = [each for each in waiting if own.issuperset(each.reads)]
        waiting = [each for each in waiting if each not in tests]
        needed = {*join.gives, *others, *(name for each in waiting for name in each.reads)}
        needed |= {name for it in join.bands if {it.left, it.right} & others for name in (it.left, it.right)}
        found.append(_Meeting(Link.of(join, left, right), tests, sorted(own & needed)))
    return found


def _met(meeting: _Meeting, ours: pl.DataFrame, theirs: pl.DataFrame) -> _Met:
    columns = {each.name: each for frame in (ours, theirs) for each in frame.get_columns()}
    if len(ours) and abs(ours[DIFF].to_numpy().astype(float) * theirs[DIFF].to_numpy()).max() > _MOST_WEIGHT:
        raise OverBudget("a join has too many rows to count")
    found = pl.DataFrame([*(columns[name] for name in meeting.gives), *_multiplied(ours, theirs)])
    return tested(found, pl.DataFrame(columns), meeting.tests) if meeting.tests else (Aside(), found)


def _multiplied(ours: pl.DataFrame, theirs: pl.DataFrame) -> Iterator[pl.Series]:
    """A sum that only one side has is taken once for each row of the other."""
    for name in sorted({*amounts(ours), *amounts(theirs)}):
        first, second = (each[name if name in each.columns else DIFF] for each in (ours, theirs))
        yield (first * second).alias(name)


def _reversed(band: Band) -> Band:
    return Band(band.right, band.left, -band.high, -band.low)
