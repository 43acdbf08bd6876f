"""Windows through a pipeline: the loop that files, replays and the live worker all share."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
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

    def prepare(window: Window, records: pl.DataFrame) -> object:
        with _blamed(pipeline, window):
            return pipeline.prepare(engine.dataset(_canonical(records, pipeline.key)), settings)

    state = None
    with ThreadPoolExecutor(1, thread_name_prefix="prepare") as thread:
        started = ((window, thread.submit(prepare, window, records)) for window, records in windows)
        following = next(started, None)
        while following:
            (window, prepared), following = following, next(started, None)
            state, records = first_state() if state is None else state, prepared.result()
            with _blamed(pipeline, window):
                results, state = pipeline.step(window, records, state, settings)
            del prepared, records
            stamp = {"window_start": pl.lit(window.start, TIME), "window_end": pl.lit(window.end, TIME)}
            yield window, {name: table.with_columns(**stamp) for name, table in results.items()}, state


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
