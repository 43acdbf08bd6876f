"""Windows through a pipeline: the loop that files, replays and the live worker all share."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol

import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.errors import InputError, VastreamError
from vastream.core.pipeline import Pipeline, S, Tables
from vastream.core.records import TIME
from vastream.core.windows import Window
from vastream.engines.local import LocalEngine


class Engine(Protocol):
    def dataset(self, frame: pl.DataFrame) -> Dataset[pl.DataFrame]:
        """Cut a frame into partitions, keeping its order."""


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
) -> Iterator[tuple[Window, Tables, Tables]]:
    """Each window with its results and the state after it. Neither depends on records' order or repeats."""
    state: Tables = {}

    def prepare(window: Window, records: pl.DataFrame) -> object:
        with _blamed(pipeline, window):
            return pipeline.prepare(engine.dataset(_canonical(records, pipeline.key)), settings)

    def step(window: Window, prepared: Future[object]) -> tuple[Window, Tables, Tables]:
        nonlocal state
        records = prepared.result()
        with _blamed(pipeline, window):
            results, state = pipeline.step(window, records, state, settings)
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


def _canonical(records: pl.DataFrame, key: tuple[str, ...]) -> pl.DataFrame:
    order = list(dict.fromkeys(["time", *key]))
    if records.select(key).hash_rows().n_unique() == records.height:
        return records.sort(order)
    # Sorting by every column settles which of two differing records with one key is kept.
    rest = [name for name in records.columns if name not in order]
    return records.sort([*order, *rest], nulls_last=True).unique(key, keep="first", maintain_order=True)
