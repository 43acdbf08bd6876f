"""Runs a pipeline over files, with no store."""

from collections.abc import Iterable, Iterator

from vastream.core.pipeline import Pipeline, S, Tables
from vastream.core.records import Batch
from vastream.core.windows import Window
from vastream.engines.spool import Spool, by_window
from vastream.engines.steps import Engine, open_engine, run_steps


def analyse(
    pipeline: Pipeline[S], settings: S, batches: Iterable[Batch], engine: Engine | None = None
) -> Iterator[tuple[Window, Tables]]:
    """The results of each window that has records, oldest first.

    Every batch is read before the first result, so records may come in any order and none is late.
    """
    with Spool() as spool:
        for batch in batches:
            spool.add(batch.records)
        windows = by_window(spool.drain(), settings.window)
        for window, results, _ in run_steps(pipeline, settings, engine or open_engine(), windows):
            yield window, results
