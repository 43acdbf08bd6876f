"""Copies the tasks of workflows' runs. They are few, so any change writes them all again."""

from datetime import datetime
from functools import lru_cache

import polars as pl

from vastream.core.records import TIME
from vastream.tasks import runs
from vastream.tasks.copies.columns import grown, kinds
from vastream.tasks.copies.keeping import Source
from vastream.tasks.runners.queue import KEPT_RUNS

SPANS = pl.Schema(
    {
        **dict.fromkeys(("run", "workflow", "stream", "task", "state"), pl.String()),
        "started": TIME,
        # These two are null while it is under way.
        "ended": TIME,
        "seconds": pl.Float64(),
        "tries": pl.Int64(),
        "title": pl.String(),
    }
)


def spans_source() -> Source:
    rows = [
        (
            *(run.id, run.workflow, run.stream or None, task.name, task.state, task.started, task.ended),
            (task.ended - task.started).total_seconds() if task.ended else None,
            *(task.tries, task.title),
        )
        for run in map(_with_tasks, runs.runs(limit=KEPT_RUNS))
        for task in run.tasks
        if task.started
    ]
    return Source(
        kinds(SPANS),
        ("started",),
        origin=rows,
        extent=None,
        extend=lambda table, _: (grown(table, [pl.DataFrame(rows, SPANS, orient="row")]), None),
    )


def _with_tasks(run: runs.Run) -> runs.Run:
    if run.tasks:
        return run
    return runs.run(run.id) if run.state in runs.OPEN else _ended(run.id, run.ended)


@lru_cache(KEPT_RUNS)
def _ended(id: str, when: datetime | None) -> runs.Run:
    """Airflow has to be asked for each run's tasks."""
    return runs.run(id)
