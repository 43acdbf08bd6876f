"""The work behind `vastream workflow`."""

from collections.abc import Mapping

import polars as pl
import typer

from vastream.cli.auditing import changed
from vastream.cli.options import Format
from vastream.cli.output import write, write_frame
from vastream.cli.terminal import progress, show, tell
from vastream.core.config import login
from vastream.core.errors import VastreamError
from vastream.core.harmless import plain
from vastream.core.records import TIME
from vastream.tasks import runs
from vastream.tasks.workflows.catalog import catalog, workflow
from vastream.tasks.workflows.reporting import REPORT

_TEXT = pl.String()
_WORKFLOWS = pl.Schema(dict.fromkeys(("workflow", "about"), _TEXT))
_FIELDS = pl.Schema(dict.fromkeys(("key", "type", "description"), _TEXT))
_RUNS = pl.Schema(
    {**dict.fromkeys(("run", "state", "stream", "by", "cause"), _TEXT), "created": TIME, "ended": TIME}
)
_TASKS = pl.Schema(
    {"task": _TEXT, "state": _TEXT, "tries": pl.Int64(), "started": TIME, "ended": TIME, "said": _TEXT}
)


def write_workflows(format: Format) -> None:
    found = catalog()
    rows = [(each.name, each.about) for each in found.workflows]
    write_frame(pl.DataFrame(rows, _WORKFLOWS, orient="row"), format, clip=True)
    for name, problem in found.broken.items():
        tell(f"The {name} pipeline is broken, and has no workflows: {problem}")


def write_fields(name: str, format: Format) -> None:
    write_frame(
        pl.DataFrame([vars(each) for each in workflow(name).fields], _FIELDS),
        format,
        f"{name} has no parameters.",
    )


def write_runs(limit: int, format: Format) -> None:
    rows = [dict(each) | {"run": each.id, "stream": each.stream} for each in runs.runs(limit=limit)]
    write_frame(
        pl.DataFrame([{key: each[key] for key in _RUNS} for each in rows], _RUNS),
        format,
        "Nothing has been run yet. See what can be with: vastream workflow list",
    )


def write_tasks(id: str, format: Format) -> None:
    run = runs.run(id)
    rows = [
        (each.name, each.state, each.tries, each.started, each.ended, each.outcome.said) for each in run.tasks
    ]
    write(
        [pl.DataFrame(rows, _TASKS, orient="row")],
        _TASKS,
        format,
        table=("task", "state", "tries", "said"),
        clip=True,
    )
    _sum_up(run)


def write_log(id: str, task: str | None) -> None:
    for name in [task] if task else [each.name for each in runs.run(id).tasks if each.tries]:
        show(plain(f"== {name}\n" * (not task) + runs.log(id, name).rstrip()) + "\n")


def write_report(id: str) -> None:
    show(runs.report(id))


def launch(name: str, given: Mapping[str, str], wait: bool) -> None:
    changed(id := runs.launch(name, given).id)
    show(f"{id}\n")
    if wait:
        _follow(id)


def decide(id: str, approve: bool, author: str | None, why: str, wait: bool) -> None:
    before = runs.run(id)
    runs.decide(id, approve=approve, who=author or login(), why=why)
    changed(id, "approve" if approve else "reject")
    if wait:
        _follow(id, {each.name for each in before.tasks if each.ended})


def cancel(id: str) -> None:
    runs.cancel(id)
    _sum_up(runs.follow(id))


def _follow(id: str, told: set[str] | None = None) -> None:
    told = told or set()

    def report(run: runs.Run) -> None:
        for each in run.tasks:
            if each.state in ("done", "skipped") and each.outcome.said and each.name not in told:
                told.add(each.name)
                tell(f"{each.title}: {each.outcome.said}")
        progress(f"{run.fraction:.0%} {run.said or run.state}")

    try:
        run = runs.follow(id, report)
    except KeyboardInterrupt:
        tell(f"The run goes on. To stop it: vastream workflow cancel {id}")
        raise
    if run.state == "failed":
        raise VastreamError(run.said)
    _sum_up(run)
    if run.state == "cancelled":
        raise typer.Exit(1)


def _sum_up(run: runs.Run) -> None:
    if run.state == "waiting":
        tell(
            "\n".join(
                [
                    "",
                    *run.question,
                    f'Decide with: vastream workflow approve {run.id} --why "..." (or reject)',
                ]
            )
        )
    else:
        tell(f"The run {'has ' * (run.state == 'failed') or 'is '}{run.state}.")
    if REPORT in run.links:
        tell(f"Its report: vastream workflow report {run.id} > report.html")
