"""Windows through a pipeline: the loop that files, replays and the live worker all share."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import polars as pl

from vastream.core.config import deployment
from vastream.core.dataset import Dataset, T
from vastream.core.errors import InputError, VastreamError
from vastream.core.extras import needing_extra
from vastream.core.pipeline import Pipeline, S, Tables
from vastream.core.records import TIME
from vastream.core.windows import Window
from vastream.engines.intake import Intake
from vastream.engines.local import CORES, LocalEngine
from vastream.engines.meter import Meter
from vastream.engines.order import Order
from vastream.engines.stream import Stream

# A window's records: a frame in any order, or a dataset that is in the pipeline's `Order` already.
Records = pl.DataFrame | Dataset[pl.DataFrame]


class Engine(Protocol):
    def dataset(self, frame: pl.DataFrame, together: str | None = None) -> Dataset[pl.DataFrame]:
        """Cut a frame into partitions, keeping its order, and never within a run of a sorted column."""

    def over(self, parts: Sequence[T]) -> Dataset[T]:
        """A partition for each of these, which must be small and able to be pickled."""

    def archived(
        self, stream: Stream, start: datetime, end: datetime, length: timedelta
    ) -> Iterator[tuple[Window, Records]]:
        """Each window of a range that has records in the archive."""

    def intake(self, stream: Stream, meter: Meter) -> Intake: ...


def open_engine(name: str | None = None, partitions: int | None = None) -> Engine:
    """By default, the configured one."""
    name = name or deployment().engine_name()
    if name == "local":
        return LocalEngine(partitions)
    if name != "spark":
        raise InputError(f'there is no "{name}" engine. Use local or spark.')
    with needing_extra("lab"):
        from vastream.engines.spark.engine import SparkEngine
    return SparkEngine(partitions)


@dataclass(frozen=True)
class Variant:
    """One of several ways to analyse the same windows."""

    settings: Any
    first_state: Callable[[], Tables] = dict
    given: Tables | None = None


class Stepped(NamedTuple):
    results: Tables
    state: Tables


def run_steps(
    pipeline: Pipeline[S],
    settings: S,
    engine: Engine,
    windows: Iterable[tuple[Window, Records]],
    first_state: Callable[[], Tables] = dict,
    given: Tables | None = None,
) -> Iterator[tuple[Window, Tables, Tables]]:
    """Each window with its results and the state after it. Neither depends on records' order or repeats."""
    for window, [stepped] in run_variants(pipeline, [Variant(settings, first_state, given)], engine, windows):
        yield window, *stepped


def run_variants(
    pipeline: Pipeline[S],
    variants: Sequence[Variant],
    engine: Engine,
    windows: Iterable[tuple[Window, Records]],
) -> Iterator[tuple[Window, list[Stepped]]]:
    """As `run_steps` for each of some variants with one `Pipeline.preparation`, which is done once."""
    states: list[Tables] = []

    def prepare(window: Window, records: Records) -> object:
        with blamed(pipeline, f"on the window at {window.start.isoformat()}"):
            if isinstance(records, pl.DataFrame):
                records = Order.of(pipeline).applied(records)
                records = engine.dataset(records, pipeline.together)
            return pipeline.prepare(records, variants[0].settings)

    def step(window: Window, prepared: Future[object]) -> tuple[Window, list[Stepped]]:
        records = prepared.result()
        stamp = {"window_start": pl.lit(window.start, TIME), "window_end": pl.lit(window.end, TIME)}

        def one(variant: Variant, state: Tables) -> Stepped:
            with blamed(pipeline, f"on the window at {window.start.isoformat()}"):
                returned = pipeline.step(
                    window, records, {**state, **(variant.given or {})}, variant.settings
                )
            results, state = _checked(pipeline, returned)
            return Stepped({name: table.with_columns(**stamp) for name, table in results.items()}, state)

        stepped = list((beside.map if variants[1:] else map)(one, variants, states))
        states[:] = [each.state for each in stepped]
        return window, stepped

    # Reading, preparing and stepping overlap, each on its own window.
    with (
        _threads("prepare") as preparing,
        _threads("step") as stepping,
        _threads("variant", CORES) as beside,
    ):
        earlier = None
        for window, records in windows:
            if earlier is None:
                states[:] = [each.first_state() for each in variants]
            latest = stepping.submit(step, window, preparing.submit(prepare, window, records))
            del records
            if earlier:
                yield earlier.result()
            earlier = latest
        if earlier:
            yield earlier.result()


def _checked(pipeline: Pipeline[S], returned: Any) -> Stepped:
    """Before a window counts as analysed, with results that no reader would find."""
    declared = {**pipeline.results, **pipeline.series}
    if not (isinstance(returned, tuple) and [isinstance(each, Mapping) for each in returned] == [True] * 2):
        problem = "must return two dicts of tables: the results, and the state"
    elif set(results := returned[0]) != set(declared):
        problem = f"must return the tables {', '.join(declared)}, but gave: {', '.join(results) or 'none'}"
    elif not all(isinstance(each, pl.DataFrame) for tables in returned for each in tables.values()):
        problem = "must return each table as a Polars DataFrame"
    elif lacking := [
        (name, each) for name in declared for each in declared[name] if each not in results[name]
    ]:
        problem = "gave the table {} without its column {}".format(*lacking[0])
    else:
        return Stepped(*returned)
    code = getattr(pipeline.step, "__code__", None)
    where = f"{code.co_filename}, line {code.co_firstlineno}: " if code else ""
    raise VastreamError(f"{where}the step of the {pipeline.name} pipeline {problem}.")


@contextmanager
def _threads(name: str, count: int = 1) -> Iterator[ThreadPoolExecutor]:
    """Not waited for: an abandoned run may be collected on a thread that its own step waits for."""
    thread = ThreadPoolExecutor(count, name)
    try:
        yield thread
    finally:
        thread.shutdown(wait=False, cancel_futures=True)


@contextmanager
def blamed(pipeline: Pipeline[S], doing: str) -> Iterator[None]:
    """Tells a failure in one line, with its place in the pipeline's file."""
    try:
        yield
    except VastreamError:
        raise
    except Exception as error:
        where = f"the {pipeline.name} pipeline failed {doing}"
        own = [
            at for at in traceback.extract_tb(error.__traceback__) if Path(at.filename).stem == pipeline.name
        ]
        line = f", in {own[-1].filename}, line {own[-1].lineno}" if own else ""
        raise VastreamError(f"{where}{line}: {type(error).__name__}: {error}") from error
