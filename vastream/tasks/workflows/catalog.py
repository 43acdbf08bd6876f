"""The workflows that there are, and the one way in which a task of any of them is run."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import psutil

from vastream.core.errors import InputError, Unreachable, VastreamError
from vastream.core.workflow import Call, Outcome, Values, Workflow
from vastream.engines.versions import OnProgress
from vastream.stores.protocols import Busy
from vastream.tasks.history import require_records
from vastream.tasks.streams import open_stream
from vastream.tasks.workflows.explaining import explain_workflow
from vastream.tasks.workflows.forms import checked
from vastream.tasks.workflows.inspecting import inspect_workflow
from vastream.tasks.workflows.playbook import Context, Playbook
from vastream.tasks.workflows.refining import refine_workflow, require_a_change
from vastream.tasks.workflows.upkeep import MAINTENANCE, ROLLBACK
from vastream.tasks.workspace import load_pipeline, pipeline_files, pipeline_module

# The failures that another try may mend.
PASSING = Unreachable, Busy
# A heavy task gets about a tenth of a core that another process wants too.
NICENESS = 10

_OF_A_PIPELINE = {"inspect": inspect_workflow, "explain": explain_workflow, "refine": refine_workflow}
_OF_ALL = {each.name: each for each in (ROLLBACK, MAINTENANCE)}


@dataclass(frozen=True)
class Catalog:
    workflows: list[Workflow]
    # What is wrong with each pipeline that has no workflows, with its file and line.
    broken: dict[str, str]

    def data(self) -> Values:
        return {"workflows": [each.data() for each in self.workflows], "broken": self.broken}


def catalog() -> Catalog:
    found, broken = [], {}
    for name in sorted(pipeline_files()):
        try:
            found += [workflow(f"{name}_{kind}") for kind in _OF_A_PIPELINE]
        except VastreamError as error:
            broken[name] = str(error)
    return Catalog([*found, *_OF_ALL.values()], broken)


def workflow(name: str) -> Workflow:
    if name in _OF_ALL:
        return _OF_ALL[name]
    pipeline, _, kind = name.rpartition("_")
    if kind not in _OF_A_PIPELINE or pipeline not in pipeline_files():
        known = [
            *(f"{each}_{kind}" for each in sorted(pipeline_files()) for kind in _OF_A_PIPELINE),
            *_OF_ALL,
        ]
        raise InputError(f'there is no workflow "{name[:80]}". The workflows are: {", ".join(known)}.')
    found = _OF_A_PIPELINE[kind](load_pipeline(pipeline), playbook(pipeline))
    for what, names in (
        ("parameter", [each.key for each in found.fields]),
        ("task", [each.name for each in found.tasks]),
    ):
        if twice := [each for each, count in Counter(names).items() if count > 1]:
            problem = f'{name} has a {what} "{twice[0]}" already. Give yours another name.'
            raise InputError(problem, file=str(pipeline_files()[pipeline]))
    return found


def playbook(pipeline: str) -> Playbook:
    found = getattr(pipeline_module(pipeline), "playbook", None)
    return found if isinstance(found, Playbook) else Playbook()


def parameters(found: Workflow, given: Mapping[str, object]) -> Values:
    """Checked, and as JSON values."""
    return checked(found, given, load_pipeline(found.pipeline).settings if found.pipeline else None)


def refuse_early(found: Workflow, params: Values) -> None:
    """What a run's first task would refuse, where one look at its stream can tell."""
    if "stream" in params:
        stream, times = open_stream(params["stream"], found.pipeline), with_times(found, params)
        if found.pipeline and found.name.endswith("_refine"):
            require_a_change(found, playbook(found.pipeline), stream, params)
            require_records(stream, times.get("start"), times.get("end"))


def give_way() -> None:
    """Let the live stream and quick requests go before this process. Linux weighs each thread apart."""
    for id in [0, *(each.id for each in psutil.Process().threads() if psutil.LINUX)]:
        with suppress(OSError, AttributeError):
            os.setpriority(os.PRIO_PROCESS, id, NICENESS)


def with_times(found: Workflow, params: Values) -> Values:
    times = {each.key for each in found.fields if each.type == "time"}
    return {key: datetime.fromisoformat(value) if key in times else value for key, value in params.items()}


def perform(call: Call, progress: OnProgress = lambda _: None) -> Outcome:
    """Run one task. It may be run again with the same call, at any time, and does no harm."""
    found = workflow(call.workflow)
    if (work := next((each.work for each in found.tasks if each.name == call.task), None)) is None:
        raise InputError(f'{found.name} has no task "{call.task}" to run.')
    return work(Context(found, call, with_times(found, parameters(found, call.params)), progress))
