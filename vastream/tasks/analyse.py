"""Runs a pipeline over files, with no store."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice

import polars as pl

from vastream.core.pipeline import Pipeline, S, Tables
from vastream.core.records import Again, Batch
from vastream.core.windows import Window
from vastream.engines.head_start import InOrder, OutOfOrder, Shelf
from vastream.engines.spool import Spool, by_window
from vastream.engines.steps import Engine, open_engine, run_steps


def analyse(
    pipeline: Pipeline[S],
    settings: S,
    batches: Iterable[Batch],
    engine: Engine | None = None,
    tables: Collection[str] = (),
    again: Again | None = None,
) -> Iterator[tuple[Window, Tables]]:
    """The results of each window that has records, oldest first: all tables, or the named ones.

    Every batch is read before the first result, so records may come in any order and none is late.
    In case they turn out of order, they are copied to a temporary folder, unless they can be read `again`.
    """

    def analysed(frames: Iterable[pl.DataFrame]) -> Iterator[tuple[Window, Tables]]:
        windows = by_window(frames, settings.window)
        for window, results, _ in run_steps(pipeline, settings, engine or open_engine(), windows):
            yield window, {name: results[name] for name in tables or results}

    with Spool() as spool, closing(Shelf()) as shelf:
        frames = (batch.records if again else spool.add(batch.records) for batch in batches)
        ordered = InOrder(frames)
        try:
            for window, results in analysed(ordered):
                if ordered.certain:
                    yield from shelf.take()
                    yield window, results
                else:
                    shelf.put(window, results)
        except OutOfOrder:
            if again:
                passed = (batch.records for batch in islice(again(), ordered.seen))
                frames = (spool.add(records) for records in chain(passed, frames))
            deque(frames, maxlen=0)
            yield from analysed(spool.drain())
