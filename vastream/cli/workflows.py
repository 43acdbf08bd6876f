"""`vastream workflow ...`: inspect, explain and refine as runs, on Airflow or in the embedded queue."""

from typing import Annotated

import typer

from vastream.cli.auditing import audited
from vastream.cli.options import AuthorOption, Format, FormatOption, WhyOption, changes, group, stream_option

app = group(
    "Launch and follow the inspect, explain and refine workflows.", "vastream workflow run events_inspect"
)


def _whole_id(text: str | None) -> str | None:
    if not text:
        return text
    from vastream.tasks.runs import whole_id

    return whole_id(text)


RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="An id from: vastream workflow status", callback=_whole_id)
]
Wait = Annotated[bool, typer.Option(help="Follow the run until it ends or needs approval.")]


@app.command("list", epilog="Example: vastream workflow list events_refine")
def list_workflows(
    name: Annotated[str | None, typer.Argument(metavar="[WORKFLOW]", help="Default: list them all.")] = None,
    format: FormatOption = Format.table,
) -> None:
    """List the workflows, or the parameters of one."""
    from vastream.cli.work import workflows

    workflows.write_fields(name, format) if name else workflows.write_workflows(format)


@app.command(
    epilog="Example: vastream workflow run events_refine --stream posts --sweep event.min_posts=5,10,20"
)
@audited("launch a workflow")
def run(
    name: Annotated[str, typer.Argument(metavar="WORKFLOW", help="A name from: vastream workflow list")],
    stream: Annotated[str | None, stream_option("Default: the most recently active.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A parameter or a setting. May be repeated."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE,VALUE", help="Values to try for a setting. May be repeated."),
    ] = None,
    wait: Wait = True,
) -> None:
    """Launch a workflow, and print the run's id."""
    from vastream.cli.work import workflows

    workflows.launch(
        name, changes(assignments, stream=stream, sweep="\n".join(sweep) if sweep else None), wait
    )


@app.command(epilog="Example: vastream workflow status --format jsonl")
def status(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Default: list the runs.", callback=_whole_id)
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000, help="How many runs to list.")] = 30,
    format: FormatOption = Format.table,
) -> None:
    """List the latest runs, or the tasks of one."""
    from vastream.cli.work import workflows

    workflows.write_tasks(run, format) if run else workflows.write_runs(limit, format)


@app.command(epilog='Example: vastream workflow approve events_refine/1f2e3d4c --why "Less spam"')
@audited("decide a run")
def approve(run: RunArgument, why: WhyOption = "", author: AuthorOption = None, wait: Wait = True) -> None:
    """Let a run that waits make its candidate live."""
    from vastream.cli.work import workflows

    workflows.decide(run, True, author, why, wait)


@app.command(epilog="Example: vastream workflow reject events_refine/1f2e3d4c")
@audited("decide a run")
def reject(run: RunArgument, why: WhyOption = "", author: AuthorOption = None) -> None:
    """End a run that waits, and keep the live version."""
    from vastream.cli.work import workflows

    workflows.decide(run, False, author, why, True)


@app.command(epilog="Example: vastream workflow cancel events_refine/1f2e3d4c")
@audited("cancel a run", "run")
def cancel(run: RunArgument) -> None:
    """Stop a run."""
    from vastream.cli.work import workflows

    workflows.cancel(run)


@app.command(epilog="Example: vastream workflow log events_refine/1f2e3d4c replay.0")
def log(
    run: RunArgument,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="Default: all.")] = None,
) -> None:
    """Print the log of a run's task, or of all."""
    from vastream.cli.work import workflows

    workflows.write_log(run, task)


@app.command(epilog="Example: vastream workflow report events_inspect/1f2e3d4c > report.html")
def report(run: RunArgument) -> None:
    """Print a run's report, as one HTML file with its charts."""
    from vastream.cli.work import workflows

    workflows.write_report(run)


@app.command(hidden=True)
def describe() -> None:
    """For Airflow's DAG processor."""
    from vastream.cli.work import performing

    performing.describe()


@app.command(hidden=True)
def task() -> None:
    """For Airflow's operators."""
    from vastream.cli.work import performing

    performing.perform_task()


@app.command(hidden=True)
def crew(token: str, heavy: bool = False) -> None:
    """For the embedded queue."""
    from vastream.tasks.runners.crew import work
    from vastream.tasks.runners.hiring import Member

    work(Member(token, heavy))
