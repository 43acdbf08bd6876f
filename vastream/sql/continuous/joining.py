"""Runs a join on its workers, counts their loads, and shares it out anew where that clearly pays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest
from typing import Literal

import numpy as np
import polars as pl

from vastream.core.dataset import Dataset
from vastream.sql.continuous.changes import DIFF, amounts, identity, netted, only, size_of, together, without
from vastream.sql.continuous.choosing import chosen
from vastream.sql.continuous.cubes import Cube
from vastream.sql.continuous.index import Index
from vastream.sql.continuous.plan import Join
from vastream.sql.continuous.projecting import Aside
from vastream.sql.continuous.schemes import Kind, Scheme
from vastream.sql.continuous.sorting import Key, hashes, in_order
from vastream.sql.continuous.tree import Order, Outcome, Share
from vastream.sql.continuous.walks import LOT, LOTS, Walker, placing, sample
from vastream.tables.encoding import Array

# Schemes are chosen on about this many of the newest rows of each input.
_RECENT_ROWS = 90_000
# A review waits until the workers have done this much, and as much as they hold.
_LEAST_WORK = 1_000
# In place of infinity, and of NaN, which DuckDB sorts last.
_FAR = 1e300

Worker = tuple[Index, ...]


@dataclass(frozen=True)
class Means:
    over: Callable[[Sequence[Share]], Dataset[Share]]
    workers: int
    # Whether the join may ever have more than one.
    is_shared: bool
    scheme: Kind | Literal["auto"]
    most_bytes: int


@dataclass(frozen=True)
class Joined:
    scheme: Scheme | None = None
    order: Order = ()
    workers: tuple[Worker, ...] = ()
    # Each input's rows, once. They are sampled, and dealt out again under another scheme or order.
    inputs: tuple[Index, ...] = ()
    # Each worker's rows in and out. The rows that came, their copies, and those that were dealt out again.
    loads: tuple[int, ...] = ()
    received: int = 0
    routed: int = 0
    moved: int = 0
    moves: int = 0
    aside: Aside = field(default_factory=Aside)
    # Since the last review, with each step counted as if all workers were as busy as the busiest.
    work: int = 0
    # Samples of the last batches, for each input.
    recent: tuple[tuple[pl.DataFrame, ...], ...] = field(default=(), metadata={"stored": False})

    @property
    def size(self) -> int:
        return sum(index.size for each in self.workers for index in each)

    @property
    def nbytes(self) -> int:
        return sum(index.nbytes for each in (self.inputs, *self.workers) for index in each)


def joined(
    join: Join, state: Joined, batch: Sequence[pl.DataFrame], means: Means
) -> tuple[Joined, pl.DataFrame]:
    random = np.random.default_rng(state.received)
    batch = [_prepared(join, at, each, means.is_shared, random) for at, each in enumerate(batch)]
    if not any(map(len, batch)):
        return state, _nothing(join, batch)
    if means.workers > 1:
        state = replace(state, recent=_recent(join, state, batch, random))
    held = sum(each.size for each in _inputs(state))
    if not state.scheme or state.work >= max(held, _LEAST_WORK) * 2:
        state = _reviewed(join, state, batch, means, random)
    state, dealt, outputs = _dealt(join, state, batch, means)
    loads = [count + sum(map(size_of, each)) for count, each in zip(dealt, outputs, strict=True)]
    state = replace(
        state,
        inputs=tuple(_with(*each) for each in zip_longest(state.inputs, batch)) if means.is_shared else (),
        loads=tuple(map(sum, zip_longest(state.loads, loads, [0] * means.workers, fillvalue=0))),
        received=state.received + sum(map(size_of, batch)),
        routed=state.routed + sum(dealt),
        work=state.work
        + means.workers * max(a + sum(map(len, b)) for a, b in zip(dealt, outputs, strict=True)),
    )
    return state, together([part for each in outputs for part in each] or [_nothing(join, batch)])


def _prepared(
    join: Join, input: int, rows: pl.DataFrame, is_shared: bool, random: np.random.Generator
) -> pl.DataFrame:
    """Null joins nothing. Each row gets its lot."""
    *placed, lot = placing(join, input)
    if any(rows[each].has_nulls() for each in placed):
        rows = rows.drop_nulls(placed)
    positions = {name for each in join.bands for name in (each.left, each.right)}.intersection(placed)
    rows = rows.with_columns(_position(rows[each]) for each in positions) if positions else rows
    if not is_shared:
        lots: Array = np.zeros(len(rows))
    elif join.inputs[input].retracts:
        # A row is taken back where it was added.
        lots = hashes(rows, identity(rows), seed=1) % LOTS
    else:
        lots = random.integers(0, LOTS, len(rows))
    return rows.hstack([pl.Series(lot, lots.astype(np.uint16))])


def _position(values: pl.Series) -> pl.Series:
    numbers = values.cast(pl.Datetime("us", "UTC")).to_physical() if values.dtype.is_temporal() else values
    return numbers.cast(pl.Float64).fill_nan(_FAR).clip(-_FAR, _FAR)


def _recent(
    join: Join, state: Joined, batch: Sequence[pl.DataFrame], random: np.random.Generator
) -> tuple[tuple[pl.DataFrame, ...], ...]:
    """The batches go together, so that the inputs keep their proportions."""
    new = (
        sample([it.filter(pl.col(DIFF) > 0)], placing(join, at), _RECENT_ROWS, random)
        for at, it in enumerate(batch)
    )
    batches = [*state.recent[-7:], tuple(new)]
    sizes = np.cumsum([max(map(len, each)) for each in reversed(batches)])
    return tuple(batches[-int(sizes.searchsorted(_RECENT_ROWS // 2)) - 1 :])


def _reviewed(
    join: Join, state: Joined, batch: Sequence[pl.DataFrame], means: Means, random: np.random.Generator
) -> Joined:
    scheme: Scheme = Cube("hash")
    order: Order = (((0,), (1,)),)
    stored = [
        [only(_with_lot(each.rows, at), rows.columns) for each in index.runs] if index else []
        for at, (index, rows) in enumerate(zip_longest(_inputs(state), batch))
    ]
    if len(batch) > 2 or means.workers > 1:
        walker = Walker(join, [[*old, new] for old, new in zip(stored, batch, strict=True)], random)
        order = walker.best_order(state.order)
        if means.workers > 1:
            recent = [pl.concat(each) for each in zip(*state.recent, strict=True)]
            scheme = chosen(join, walker, recent, means.workers, means.scheme, state.scheme, random)
    if (scheme, order) == (state.scheme, state.order):
        return replace(state, work=0)
    state = replace(state, scheme=scheme, order=order, workers=((),) * scheme.workers, work=0)
    if not any(stored):
        return state
    rows = [netted(together([new.clear(), *old])) for old, new in zip(stored, batch, strict=True)]
    state, dealt, _ = _dealt(join, state, rows, means, is_silent=True)
    return replace(state, moved=state.moved + sum(dealt), moves=state.moves + 1)


def _dealt(
    join: Join, state: Joined, batch: Sequence[pl.DataFrame], means: Means, *, is_silent: bool = False
) -> tuple[Joined, list[int], list[list[pl.DataFrame]]]:
    """Also gives the number of rows that each worker got, and what each made of them."""
    assert state.scheme
    parts = list(zip(*(_routed(state.scheme, at, each) for at, each in enumerate(batch)), strict=True))
    busy = [at for at, each in enumerate(parts) if any(map(len, each))]
    shares = [
        Share(at, join, state.order, state.workers[at], parts[at], means.most_bytes, is_silent) for at in busy
    ]
    workers, outputs = list(state.workers), [list[pl.DataFrame]() for _ in parts]
    aside = state.aside
    for at, outcome in _outcomes(shares, means).items():
        workers[at], outputs[at], aside = outcome.indexes, outcome.changes, aside.plus(outcome.aside)
    state = replace(state, workers=tuple(workers), aside=aside)
    return state, [sum(map(size_of, each)) for each in parts], outputs


def _outcomes(shares: Sequence[Share], means: Means) -> dict[int, Outcome]:
    """A query with one worker is spared the engine's cost for a task."""
    if means.is_shared and shares:
        return means.over(shares).sketch(_Joining()).result()
    return {each.worker: each.joined() for each in shares}


def _routed(scheme: Scheme, input: int, rows: pl.DataFrame) -> list[pl.DataFrame]:
    bare = without(rows, LOT.format(input))
    if scheme.workers == 1:
        return [bare]
    positions, workers = scheme.routes(input, rows)
    bare = bare[positions[np.argsort(workers.astype(np.uint16), kind="stable")]]
    ends = np.r_[0, np.bincount(workers, minlength=scheme.workers).cumsum()].tolist()
    return [bare.slice(start, end - start) for start, end in pairwise(ends)]


class _Joining:
    def create(self, part: Share) -> dict[int, Outcome]:
        return {part.worker: part.joined()}

    def combine(self, results: Sequence[dict[int, Outcome]]) -> dict[int, Outcome]:
        return {worker: found for each in results for worker, found in each.items()}


def _inputs(state: Joined) -> Sequence[Index]:
    """A worker that shares with no other has them itself."""
    if state.inputs or not state.workers or not state.workers[0]:
        return state.inputs
    sides = zip((side for meeting in state.order for side in meeting), state.workers[0], strict=True)
    return [index for side, index in sorted(sides, key=lambda it: it[0]) if len(side) == 1]


def _with_lot(rows: pl.DataFrame, input: int) -> pl.DataFrame:
    name = LOT.format(input)
    return rows if name in rows.columns else rows.hstack([pl.Series(name, np.zeros(len(rows), np.uint16))])


def _with(index: Index | None, rows: pl.DataFrame) -> Index:
    index = index or Index(Key(tuple(identity(rows))))
    return index.plus(in_order(rows, index.key)) if len(rows) else index


def _nothing(join: Join, batch: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """No rows, in the types of the join's."""
    columns = {each.name: each.clear() for rows in batch for each in rows}
    return pl.DataFrame(
        [columns[it] for it in (*join.gives, *sorted({it for each in batch for it in amounts(each)}))]
    )
