"""Brings a standing query up to date. Its state, its answer and its places are saved as one."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from datetime import UTC, datetime
from functools import lru_cache
from math import exp
from pathlib import Path

import polars as pl

from vastream.core.errors import VastreamError
from vastream.engines.steps import Engine
from vastream.sql.continuous.changes import DIFF, identity
from vastream.sql.continuous.flow import Flow
from vastream.sql.continuous.index import Index, Run
from vastream.sql.continuous.planning import Plan, plan, tables_named
from vastream.sql.continuous.replaying import replay, time_column
from vastream.sql.continuous.report import Operator, operators
from vastream.sql.continuous.saving import Saver, hashing, restored
from vastream.sql.continuous.sorting import Key, in_order
from vastream.sql.continuous.tree import OverBudget
from vastream.tables.table import Table
from vastream.tasks.copies.keeping import digest
from vastream.tasks.standing import folder as files
from vastream.tasks.standing.folder import CHECKPOINT, READ, RUNS, Asked, Checkpoint, Place
from vastream.tasks.standing.following import changes, place_of
from vastream.tasks.tables import askable

BATCH_ROWS = 50_000
_RATE_SECONDS = 20

# Each query asks this every second, and parsing it would be most of an idle turn.
_tables_named = lru_cache(128)(tables_named)


def planned(text: str) -> tuple[Plan, dict[str, Table]]:
    tables = opened(text)
    return plan(text, {name: each.schema for name, each in tables.items()}, revised=tables), tables


def opened(text: str) -> dict[str, Table]:
    with askable(text, {}, lambda _: None) as known:
        found = {name: known[name]() for name in _tables_named(text, tuple(known))}
    return {name: each for name, each in found.items() if isinstance(each, Table)}


class Keeper:
    """It holds the state in memory between turns, for as long as nobody else moves the checkpoint."""

    def __init__(self, name: str, engine: Engine) -> None:
        self._name, self._engine = name, engine
        self._held: tuple[Checkpoint, Flow, Index | None] | None = None

    def turn(self, is_over: Callable[[], bool] = bool, wait: float = -1) -> None:
        """What goes wrong is noted in the checkpoint, which otherwise stays as it was."""
        with files.locked(self._name, wait) as folder:
            asked, last = files.asked(self._name), files.checkpoint(self._name)
            last = last or Checkpoint(added=asked.added, changed=asked.added)
            if last.paused:
                return
            try:
                self._catch_up(folder, asked, last, is_over)
                return
            except OverBudget as error:
                noted = {
                    "paused": f"{error}. Narrow it, give it a window, or add it again with more --state-mb."
                }
            except (VastreamError, OSError, pl.exceptions.PolarsError) as error:
                noted = {"trouble": str(error)}
            if (now := last.model_copy(update=noted)) != last:
                files.write(folder / CHECKPOINT, now)

    def _catch_up(self, folder: Path, asked: Asked, last: Checkpoint, is_over: Callable[[], bool]) -> None:
        tables = opened(asked.text)
        places = {name: place_of(each) for name, each in tables.items()}
        if places == last.places and last.answer and not last.trouble:
            return
        held, self._held = self._held, None
        if held and held[0] == last and _origins(places) == _origins(last.places):
            (_, flow, answer), before = held, last.places
        else:
            flow, answer, before = self._resumed(folder, asked, last, tables, places)
        feeds = {
            name: changes(
                tables[name], before.get(name), each.names(), time_column(flow, name), folder / READ
            )
            for name, each in flow.plan.schemas.items()
        }
        for rows in replay(flow, feeds, BATCH_ROWS, is_all=False):
            if is_over():
                raise CancelledError
            answer = answer or Index(Key(tuple(identity(rows))))
            answer = answer.plus(in_order(rows, answer.key))
            if flow.state.nbytes + answer.nbytes > asked.state_mb << 20:
                raise OverBudget(f"its state and answer have passed {asked.state_mb:,} MB")
        assert answer
        self._held = _saved(folder, last, flow, answer, places), flow, answer

    def _resumed(
        self,
        folder: Path,
        asked: Asked,
        last: Checkpoint,
        tables: Mapping[str, Table],
        places: Mapping[str, Place],
    ) -> tuple[Flow, Index | None, dict[str, Place]]:
        """A state that no longer fits, or cannot be read, is made anew from the tables."""
        made = plan(asked.text, {name: each.schema for name, each in tables.items()}, revised=tables)
        if last.made_with == _made_with(made) and _origins(places) == _origins(last.places):
            try:
                state, (_, answer) = restored(last.state, folder / RUNS), restored(last.answer, folder / RUNS)
                return Flow(made, asked.options, self._engine.over, state), answer, last.places
            except (OSError, KeyError, TypeError, pl.exceptions.PolarsError):
                pass
        return Flow(made, asked.options, self._engine.over), None, {}


def _saved(folder: Path, last: Checkpoint, flow: Flow, answer: Index, places: dict[str, Place]) -> Checkpoint:
    saver, shown, now = Saver(folder / RUNS), operators(flow), datetime.now(UTC)
    found = Checkpoint(
        added=last.added,
        changed=now,
        remarks=flow.state.remarks,
        operators=shown,
        rates=_rates(last, shown, max((now - last.changed).total_seconds(), 1e-3)),
        names=flow.plan.names,
        answer_rows=sum(int(each.rows[DIFF].sum()) for each in answer.runs),
        made_with=_made_with(flow.plan),
        places=places,
        state=saver.saved(flow.state),
        answer=saver.saved((Run(flow.no_changes()), answer)),
    )
    files.write(folder / CHECKPOINT, found)
    for file in set((folder / RUNS).iterdir()) - saver.files:
        file.unlink()
    for links in (folder / READ).glob("*"):
        if not any(links.name in each.segments for each in places.values()):
            shutil.rmtree(links)
    return found


def _rates(last: Checkpoint, operators: Sequence[Operator], seconds: float) -> list[float]:
    """A moving mean, since tables grow in turns. The history that the first turn reads has no rate."""
    if len(last.operators) != len(operators):
        return [0.0] * len(operators)
    kept = exp(-seconds / _RATE_SECONDS)
    return [
        kept * rate + (1 - kept) * max(now.given - before.given, 0) / seconds
        for rate, before, now in zip(last.rates, last.operators, operators, strict=True)
    ]


def _origins(places: Mapping[str, Place]) -> dict[str, str]:
    return {name: each.origin for name, each in places.items()}


def _made_with(plan: Plan) -> str:
    return digest((plan.answer, hashing()))
