"""A continuous query under way. It takes changes to its tables, and gives the changes to its answer."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from time import time
from typing import Literal, get_args

import duckdb
import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.errors import InputError
from vastream.core.wording import counted
from vastream.sql.continuous.changes import DIFF, netted, size_of, together
from vastream.sql.continuous.grouping import Totals, grouped
from vastream.sql.continuous.joining import Joined, Means, joined
from vastream.sql.continuous.plan import Group, Join, Node, Project, Source, Window
from vastream.sql.continuous.planning import Plan
from vastream.sql.continuous.projecting import Aside, projected
from vastream.sql.continuous.schemes import Kind
from vastream.sql.continuous.sorting import is_netted
from vastream.sql.continuous.tree import OverBudget, Share
from vastream.sql.continuous.windowing import Inside, microseconds, passing, quieter, windowed
from vastream.sql.errors import explained

MOST_WORKERS, STATE_MB = 256, 2_048

Memory = Aside | Inside | Totals | Joined | None


@dataclass(frozen=True)
class Options:
    workers: int = 1
    scheme: Kind | Literal["auto"] = "auto"
    # How long a window stays open after its end.
    lateness: timedelta = timedelta()
    state_mb: int = STATE_MB

    def __post_init__(self) -> None:
        if not 1 <= self.workers <= MOST_WORKERS:
            raise InputError(f"the number of workers is from 1 to {MOST_WORKERS}.")
        if self.scheme not in (schemes := ("auto", *get_args(Kind))):
            raise InputError(f"the scheme is one of {', '.join(schemes)}.")
        if self.lateness < timedelta():
            raise InputError("the lateness cannot be negative.")
        if self.state_mb < 1:
            raise InputError("the state's budget is at least 1 MB.")


@dataclass(frozen=True)
class State:
    # For each of the plan's nodes: what it remembers, and how many rows it has added or taken back.
    memories: tuple[Memory, ...]
    given: tuple[int, ...]
    steps: int = 0
    # By the wall clock, when the time last moved on in a table whose windows close.
    heard: float = 0

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.memories if each)

    @property
    def late(self) -> int:
        return sum(each.late for each in self.memories if isinstance(each, Inside))

    @property
    def remarks(self) -> list[str]:
        """On the rows that were left out."""
        asides = (each.aside if isinstance(each, Joined) else each for each in self.memories)
        failed = (each for each in asides if isinstance(each, Aside) and each.rows > 0)
        found = [
            f"Set aside {counted(it.rows, 'row')} on which an expression fails: {it.first_cause}"
            for it in failed
        ]
        late = f"Left out {counted(self.late, 'late row')}, with no time or in a window that had passed."
        late += " Rows should come in the order of time; --lateness keeps tumble and hop open for longer."
        return [*found, late] if self.late else found


class Flow:
    def __init__(
        self,
        plan: Plan,
        options: Options,
        over: Callable[[Sequence[Share]], Dataset[Share]],
        state: State | None = None,
    ) -> None:
        self.plan, self.nodes, self._options, self._over = plan, plan.answer.with_inputs(), options, over
        self._inputs = [[self.nodes.index(it) for it in each.inputs] for each in self.nodes]
        self.state = state or State(tuple(map(_first_memory, self.nodes)), (0,) * len(self.nodes))
        # What a node gives when it is given nothing.
        self._nothing: list[pl.DataFrame] = []

    def step(self, changes: Mapping[str, pl.DataFrame], ended: Collection[str] = ()) -> pl.DataFrame:
        """Tables that have `ended` keep no window open. A step that fails changes nothing."""
        memories = list(self.state.memories)
        try:
            found = self._through(memories, changes, {})
            heard = self._note_silence(memories)
            self._close_windows(memories, ended)
        except duckdb.Error as error:
            raise explained(error) from None
        given = tuple(count + size_of(each) for count, each in zip(self.state.given, found, strict=True))
        state = State(tuple(memories), given, self.state.steps + 1, heard)
        if state.nbytes > self._options.state_mb << 20:
            raise OverBudget(f"its state has passed {self._options.state_mb:,} MB")
        self.state = state
        return found[-1] if is_netted(found[-1]) else netted(found[-1])

    def no_changes(self) -> pl.DataFrame:
        """In the answer's types."""
        return (
            self._nothing[-1]
            if self._nothing
            else self._through(list(self.state.memories), {}, {})[-1].clear()
        )

    def _through(
        self, memories: list[Memory], changes: Mapping[str, pl.DataFrame], leaving: Mapping[int, pl.DataFrame]
    ) -> list[pl.DataFrame]:
        found = list[pl.DataFrame]()
        for at, (node, memory) in enumerate(zip(self.nodes, memories, strict=True)):
            inputs = [found[each] for each in self._inputs[at]]
            if isinstance(node, Source) and node.table in changes:
                rows = pl.DataFrame(
                    [changes[node.table][it].alias(it.lower()) for it in (*node.columns, DIFF)]
                )
            elif at in leaving:
                rows = leaving[at]
            elif self._nothing and not any(map(len, inputs)):
                rows = self._nothing[at]
            else:
                memories[at], rows = self._applied(node, memory, inputs)
            found.append(rows)
        self._nothing = self._nothing or [each.clear() for each in found]
        return found

    def _applied(self, node: Node, memory: Memory, inputs: list[pl.DataFrame]) -> tuple[Memory, pl.DataFrame]:
        match node, memory:
            case Project(), Aside():
                return projected(node, memory, *inputs)
            case Window(), Inside():
                return windowed(node, memory, *inputs)
            case Group(), Totals():
                return grouped(node, memory, *inputs)
            case Join(), Joined():
                return joined(node, memory, inputs, self._means(memory))
        assert isinstance(node, Source)
        schema = self.plan.schemas[node.table]
        return None, pl.DataFrame(schema={it.lower(): schema[it] for it in node.columns} | {DIFF: pl.Int64})

    def _means(self, join: Joined) -> Means:
        """Joins share the workers by their loads so far. A share takes effect at the join's next review."""
        options, loads = (
            self._options,
            [sum(it.loads) + 1 for it in self.state.memories if isinstance(it, Joined)],
        )
        share = min(max(options.workers * (sum(join.loads) + 1) // sum(loads), 1), options.workers)
        return Means(self._over, share, options.workers > 1, options.scheme, options.state_mb << 20)

    def _closing(self, memories: Sequence[Memory]) -> dict[int, Inside]:
        both = enumerate(zip(self.nodes, memories, strict=True))
        return {
            at: held
            for at, (node, held) in both
            if isinstance(node, Window) and node.slide and isinstance(held, Inside)
        }

    def _note_silence(self, memories: list[Memory]) -> float:
        """Of the tables whose time this step has not moved. Gives the state's new `heard`."""
        before, after, now = self._closing(self.state.memories), self._closing(memories), time()
        still = [at for at, held in after.items() if held.newest == before[at].newest]
        if len(still) == len(after):
            return self.state.heard
        for at in still:
            memories[at] = quieter(after[at], now - (self.state.heard or now))
        return now

    def _close_windows(self, memories: list[Memory], ended: Collection[str]) -> None:
        """Their rows are taken back from every state, and not from the answer."""
        windows = self._closing(memories)
        going = (held for at, held in windows.items() if not set(self.nodes[at].tables) <= set(ended))
        times = [held.newest for held in going if held.quiet < 1]
        leaving = dict[int, pl.DataFrame]()
        for at, held in windows.items() if times else ():
            memories[at], gone = passing(held, min(times) - microseconds(self._options.lateness))
            leaving |= {at: together(gone)} if gone else {}
        before = list(memories)
        if leaving:
            self._through(memories, {}, leaving)
        for at, (old, new) in enumerate(zip(before, memories, strict=True)):
            if isinstance(old, Joined) and isinstance(new, Joined):
                memories[at] = replace(
                    new, loads=old.loads, received=old.received, routed=old.routed, recent=old.recent
                )


def _first_memory(node: Node) -> Memory:
    blank: dict[type[Node], Memory] = {Project: Aside(), Window: Inside(), Join: Joined()}
    return Totals.of(node) if isinstance(node, Group) else blank.get(type(node))
