"""The latest runs, and one of them task by task, with its logs."""

from datetime import datetime
from typing import Any

import polars as pl
from dash import html
from dash.development.base_component import Component

from dashboards.shell import following
from dashboards.shell.panels import Blank, panel
from dashboards.shell.runs import cancel_button, progress_bar, question, report_link, run_badge
from dashboards.shell.scene import Query, Scene
from dashboards.shell.widgets import Tag, box, change, choice, link, table, text, way
from vastream.core.wording import when
from vastream.tasks import runs
from vastream.tasks.runs import BUSY, OPEN, Run, TaskRun
from vastream.tasks.workflows.reporting import DASHBOARD

_CAUSES = {"scheduled": "on schedule", "backfill": "backfill", "asset": "by another run"}
_LOG_CHARACTERS = 20_000


def in_view(query: Query) -> Run | None:
    """That of the address, else the newest."""
    if query.get("run"):
        return following.whole(query["run"])
    return next(map(following.filled, following.recent()), None)


def _rows(scene: Scene) -> pl.DataFrame:
    return pl.DataFrame(
        [
            each.model_dump(exclude={"params", "tasks"}) | {"stream": each.stream}
            for each in following.recent()
        ]
    )


@panel("runs", "Runs", _rows)
def run_list(scene: Scene) -> list[Component]:
    if not (found := following.recent()):
        raise Blank("Nothing has been run yet. Launch a workflow, and follow it here.")
    return [_entry(each, each.id == (scene.text("run") or found[0].id)) for each in found]


@panel("run", "Selected run")
def run_details(scene: Scene) -> list[Component]:
    if (run := in_view(scene.query)) is None:
        raise Blank("A run's tasks, logs and report appear here.")
    ways = [way("Open the result", run.links[DASHBOARD])] if DASHBOARD in run.links else []
    ways += report_link(run) + [cancel_button(run, "details")] * (run.state in OPEN)
    given = "; ".join(f"{key} = {_spelled(value)}" for key, value in run.params.items())
    rows = [_task(run, each) for each in run.tasks]
    asks = run.state == "waiting" and run.question
    return [
        box([text([html.B(run.id), " ", run_badge(run.state)], "said"), box(ways, "actions")], "run-head"),
        box([f"Started {when(run.created)} UTC, {_origin(run)}. ", given[:500]], "about"),
        box(question(run) if asks else run.said * (run.state == "failed"), "asking" if asks else "failed"),
        table(["Task", "State", "Took", "Outcome"], rows, numbers=[2]),
        *_log(scene, run),
    ]


def _entry(run: Run, chosen: bool) -> Component:
    parts = [
        text(run.workflow, "name"),
        text(run_badge(run.state), "size"),
        text(", ".join(filter(None, (run.stream, _origin(run)))), "dim place"),
        text(when(run.created.replace(second=0)), "dim size"),
    ]
    return choice(parts, change(run=run.id, task=""), "entry", chosen)


def _origin(run: Run) -> str:
    return _CAUSES.get(run.cause) or f"by {run.by or 'hand'}"


def _spelled(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _task(run: Run, task: TaskRun) -> list[Any]:
    title = task.title + f" ({task.index + 1})" * (
        task.index > 0 or f"{task.task}.1" in [each.name for each in run.tasks]
    )
    said: Any = task.outcome.said
    if task.state == "running" and run.state in BUSY:
        said = progress_bar(task.fraction, title)
    return [
        link(title, change(run=run.id, task=task.name), title="Show its log") if task.tries else title,
        text([run_badge(task.state), f" try {task.tries}" * (task.tries > 1)], "together"),
        _took(task.started, task.ended),
        said,
    ]


def _took(started: datetime | None, ended: datetime | None) -> str:
    seconds = (ended - started).total_seconds() if started and ended else -1
    return "" if seconds < 0 else f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def _log(scene: Scene, run: Run) -> list[Component]:
    """Of the task in the address, else of one that failed."""
    tasks = [each for each in run.tasks if each.name == scene.text("task")] or [
        each for each in run.tasks if each.state == "failed"
    ]
    if not tasks:
        return [box("Click a task for its log.", "about note")]
    said = runs.log(run.id, tasks[0].name)[-_LOG_CHARACTERS:] or "It has written nothing yet."
    return [box(f"Log: {tasks[0].title}", "heading"), Tag("Pre", said, className="raw log")]
