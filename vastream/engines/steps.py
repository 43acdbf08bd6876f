"""One window through one pipeline: the step that files, replays and the live worker all share."""

from typing import Protocol

import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.errors import InputError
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


def run_step(
    pipeline: Pipeline[S], settings: S, engine: Engine, window: Window, records: pl.DataFrame, state: Tables
) -> tuple[Tables, Tables]:
    """The window's results and the next state. Neither depends on the records' order, or on repeats."""
    results, state = pipeline.step(window, engine.dataset(_canonical(records, pipeline.key)), state, settings)
    stamp = [pl.lit(window.start, TIME).alias("window_start"), pl.lit(window.end, TIME).alias("window_end")]
    return {name: table.with_columns(stamp) for name, table in results.items()}, state


def _canonical(records: pl.DataFrame, key: tuple[str, ...]) -> pl.DataFrame:
    order = list(dict.fromkeys(["time", *key]))
    if records.select(key).hash_rows().n_unique() == records.height:
        return records.sort(order)
    # Sorting by every column settles which of two differing records with one key is kept.
    rest = [name for name in records.columns if name not in order]
    return records.sort([*order, *rest], nulls_last=True).unique(key, keep="first", maintain_order=True)
