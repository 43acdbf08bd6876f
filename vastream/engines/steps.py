"""Windows through a pipeline: the loop that files, replays and the live worker all share."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Protocol

import polars as pl

from vastream.core.config import deployment
from vastream.core.dataset import Dataset
from vastream.core.errors import InputError, VastreamError, needing_extra
from vastream.core.pipeline import Pipeline, S, Tables
from vastream.core.records import TIME
from vastream.core.windows import Window
from vastream.engines.intake import Intake
from vastream.engines.local import LocalEngine
from vastream.engines.meter import Meter
from vastream.engines.order import Order
from vastream.engines.stream import Stream

# A window's records: a frame in any order, or a dataset that is in the pipeline's `Order` already.
Records = pl.DataFrame | Dataset[pl.DataFrame]


class Engine(Protocol):
    def dataset(self, frame: pl.DataFrame, together: str | None = None) -> Dataset[pl.DataFrame]:
        """Cut a frame into partitions, keeping its order, and never within a run of a sorted column."""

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


def run_steps(
    pipeline: Pipeline[S],
    settings: S,
    engine: Engine,
    windows: Iterable[tuple[Window, Records]],
    first_state: Callable[[], Tables] = dict,
    given: Tables | None = None,
) -> Iterator[tuple[Window, Tables, Tables]]:
    """Each window with its results and the state after it. Neither depends on records' order or repeats."""
    state: Tables = {}

    def prepare(window: Window, records: Records) -> object:
        with _blamed(pipeline, window):
            if isinstance(records, pl.DataFrame):
                records = Order.of(pipeline).applied(records)
                records = engine.dataset(records, pipeline.together)
            return pipeline.prepare(records, settings)

    def step(window: Window, prepared: Future[object]) -> tuple[Window, Tables, Tables]:
        nonlocal state
        records = prepared.result()
        with _blamed(pipeline, window):
            results, state = pipeline.step(window, records, {**state, **(given or {})}, settings)
        stamp = {"window_start": pl.lit(window.start, TIME), "window_end": pl.lit(window.end, TIME)}
        return window, {name: table.with_columns(**stamp) for name, table in results.items()}, state

    # Reading, preparing and stepping overlap, each on its own window.
    with _thread("prepare") as preparing, _thread("step") as stepping:
        earlier = None
        for window, records in windows:
            if earlier is None:
                state = first_state()
            latest = stepping.submit(step, window, preparing.submit(prepare, window, records))
            del records
            if earlier:
                yield earlier.result()
            earlier = latest
        if earlier:
            yield earlier.result()


@contextmanager
def _thread(name: str) -> Iterator[ThreadPoolExecutor]:
    """Not waited for: an abandoned run may be collected on a thread that its own step waits for."""
    thread = ThreadPoolExecutor(1, name)
    try:
        yield thread
    finally:
        thread.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _blamed(pipeline: Pipeline[S], window: Window) -> Iterator[None]:
    try:
        yield
    except VastreamError:
        raise
    except Exception as error:
        where = f"the {pipeline.name} pipeline failed on the window at {window.start.isoformat()}"
        raise VastreamError(f"{where}: {type(error).__name__}: {error}") from error
