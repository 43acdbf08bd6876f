"""What Airflow calls, from a Python that need not be this one. Each prints one line of JSON."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import typer

import vastream
from vastream.cli.terminal import tell
from vastream.core.config import built_in_workspace, dashboard_url, workspace
from vastream.core.errors import VastreamError
from vastream.core.workflow import TRY_AGAIN, Call, Outcome
from vastream.tasks.workflows.catalog import PASSING, catalog, give_way, perform, workflow
from vastream.tasks.workspace import pipeline_files


def describe() -> None:
    """The catalog, and the times of the files that it was made from."""
    with _answering() as answer:
        found, roots = catalog(), (Path(vastream.__file__).parent, workspace() / "pipelines")
        loaded = (
            Path(file) for each in list(sys.modules.values()) if (file := getattr(each, "__file__", None))
        )
        files = [each for each in loaded if any(map(each.is_relative_to, roots))]
        files += [*pipeline_files().values(), workspace() / "pipelines", built_in_workspace() / "pipelines"]
        answer(
            found.data() | {"files": {str(each): each.exists() and each.stat().st_mtime_ns for each in files}}
        )


def perform_task() -> None:
    """Reads a call, and answers with its outcome, whose links are whole addresses too."""
    call, told = Call(**json.load(sys.stdin)), 0

    def progress(fraction: float) -> None:
        nonlocal told
        if int(fraction * 10) > told:
            told = int(fraction * 10)
            tell(f"{fraction:.0%} done")

    with _answering() as answer:
        try:
            if workflow(call.workflow).task(call.task).heavy:
                give_way()
            answer({"outcome": asdict(perform(call, progress)), "dashboard": dashboard_url()})
        except VastreamError as error:
            answer({"outcome": asdict(Outcome(str(error)))})
            raise typer.Exit(TRY_AGAIN if isinstance(error, PASSING) else 1) from None


@contextmanager
def _answering() -> Iterator[Callable[[object], None]]:
    """Whatever a pipeline prints meanwhile goes to standard error."""
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as out:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        yield lambda value: print(json.dumps(value), file=out)
