"""Windows through a pipeline: the loop that files, replays and the live worker all share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol

import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.errors import InputError, VastreamError
from vastream.core.pipeline import Pipeline, S, Tables
from vastream.core.records import RECEIVED, TIME
from vastream.core.windows import Window
from vastream.engines.local import LocalEngine


class Engine(Protocol):
    def dataset(self, frame: pl.DataFrame, together: str | None = None) -> Dataset[pl.DataFrame]:
        """Cut a frame into partitions, keeping its order, and never within a run of a sorted column."""


def open_engine(name: str = "local", partitions: int | None = None) -> Engine:
    if name != "local":
        raise InputError(f'this version of vastream has no "{name}" engine. Use --engine local.')
    return LocalEngine(partitions)


def run_steps(
    pipeline: Pipeline[S],
    settings: S,
    engine: Engine,
    windows: Iterable[tuple[Window, pl.DataFrame]],
    first_state: Callable[[], Tables] = dict,
    given: Tables | None = None,
) -> Iterator[tuple[Window, Tables, Tables]]:
    """Each window with its results and the state after it. Neither depends on records' order or repeats."""
    state: Tables = {}

    def prepare(window: Window, records: pl.DataFrame) -> object:
        with _blamed(pipeline, window):
            order = (
                [pipeline.together, *pipeline.key, "time"] if pipeline.together else ["time", *pipeline.key]
            )
            records = once_each(records, pipeline.key).sort(list(dict.fromkeys(order)))
            return pipeline.prepare(engine.dataset(records, pipeline.together), settings)

    def step(window: Window, prepared: Future[object]) -> tuple[Window, Tables, Tables]:
        nonlocal state
        records = prepared.result()
        with _blamed(pipeline, window):
            results, state = pipeline.step(window, records, {**state, **(given or {})}, settings)
        stamp = {"window_start": pl.lit(window.start, TIME), "window_end": pl.lit(window.end, TIME)}
        return window, {name: table.with_columns(**stamp) for name, table in results.items()}, state

    # Reading, preparing and stepping overlap, each on its own window.
    with ThreadPoolExecutor(1, "prepare") as preparing, ThreadPoolExecutor(1, "step") as stepping:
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
def _blamed(pipeline: Pipeline[S], window: Window) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        where = f"the {pipeline.name} pipeline failed on the window at {window.start.isoformat()}"
        raise VastreamError(f"{where}: {type(error).__name__}: {error}") from error


def once_each(records: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """One record for each key: the last received where that is stamped, else the earliest."""
    if records.select(key).hash_rows().n_unique() == records.height:
        return records
    # Sorting by every column settles which of two differing records is kept, whatever their order.
    order = list(dict.fromkeys([*({RECEIVED} & set(records.columns)), "time", *key, *records.columns]))
    records = records.sort(order, descending=[name == RECEIVED for name in order], nulls_last=True)
    return records.unique(key, keep="first", maintain_order=True)
