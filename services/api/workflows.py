"""Workflows, and their runs."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from dashboards.shell.access import ANALYST, VIEWER, concerning, needs, visitor
from services.api.paging import Page, Paged
from services.api.problems import looking_up
from services.api.shapes import Asked, about, blueprint
from vastream.core.workflow import Cause, Values
from vastream.core.workflow import Field as Parameter
from vastream.tasks import runs
from vastream.tasks.runners.runs import RunState, TaskState
from vastream.tasks.workflows import catalog

routes = blueprint("workflows")

LISTED_RUNS = 1_000


class _Told(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Workflow(_Told):
    name: str
    title: str
    about: str
    pipeline: str | None
    every_seconds: int | None = Field(description="How often it runs unasked.")
    parameters: list[Parameter] = Field(validation_alias="fields")


class Workflows(BaseModel):
    items: list[Workflow]


class Task(_Told):
    name: str
    title: str
    state: TaskState
    tries: int
    started: datetime | None
    ended: datetime | None


class Run(_Told):
    id: str = Field(description="WORKFLOW/RUN, which /runs/ takes as it is.")
    workflow: str
    params: Values
    by: str
    cause: Cause
    state: RunState = Field(description="A run that is waiting waits for a decision.")
    created: datetime
    ended: datetime | None


class WholeRun(Run):
    said: str = Field(description="What went wrong, what it asks, what it is doing, or else its last word.")
    question: list[str] = Field(description="What a decision is about, and lines that help to make it.")
    links: dict[str, str] = Field(description="Addresses within the dashboard, by their titles.")
    tasks: list[Task]


class Runs(Page[Run]):
    pass


class WorkflowPath(BaseModel):
    workflow: str = about("The workflow's name.", "events_explain")


class RunPath(WorkflowPath):
    run: str = about("What follows the / in the run's id.")

    def found(self) -> WholeRun:
        with looking_up():
            return WholeRun.model_validate(runs.run(f"{self.workflow}/{self.run}"))


class RunsQuery(Paged):
    workflow: str = about("Only of this workflow.", default="")


class Launch(Asked):
    params: dict[str, bool | int | float | str | list[str] | None] = about(
        "By the keys of the workflow's parameters.", {"stream": "posts"}, default={}
    )


class Decision(Asked):
    approve: StrictBool = about("False rejects it.", True)
    why: str = about("Kept on record with the decision.", default="")


@routes.get("/workflows", responses={200: Workflows})
@needs(VIEWER)
def list_workflows() -> Workflows:
    """List the workflows with their parameters"""
    return Workflows.model_validate({"items": catalog.catalog().workflows})


@routes.post("/workflows/<workflow>/runs", responses={200: WholeRun})
@needs(ANALYST, "launch a workflow")
def launch_run(path: WorkflowPath, body: Launch) -> WholeRun:
    """Launch a run, as an analyst
    It replies at once. If an equal run is under way, that is the reply, and no other starts.
    """
    with looking_up():
        concerning(catalog.workflow(path.workflow).name)
    concerning((run := runs.launch(path.workflow, body.params, visitor().name)).id)
    return WholeRun.model_validate(run)


@routes.get("/runs", responses={200: Runs})
@needs(VIEWER)
def list_runs(query: RunsQuery) -> Runs:
    """List the latest runs, newest first"""
    with looking_up():
        name = catalog.workflow(query.workflow).name if query.workflow else None
    found = runs.runs(name, LISTED_RUNS if query.page else min(query.limit + 1, LISTED_RUNS))
    return Runs.model_validate(query.newest(found, lambda run: (run.created, run.id)))


@routes.get("/runs/<workflow>/<run>", responses={200: WholeRun})
@needs(VIEWER)
def get_run(path: RunPath) -> WholeRun:
    """Get a run with its tasks"""
    return path.found()


@routes.post("/runs/<workflow>/<run>/decision", responses={200: WholeRun})
@needs(ANALYST, "decide a run")
def decide_run(path: RunPath, body: Decision) -> WholeRun:
    """Approve or reject what a waiting run asks, as an analyst"""
    concerning(id := path.found().id)
    runs.decide(id, approve=body.approve, who=visitor().name, why=body.why)
    return path.found()


@routes.post("/runs/<workflow>/<run>/cancel", responses={200: WholeRun})
@needs(ANALYST, "cancel a run")
def cancel_run(path: RunPath) -> WholeRun:
    """Cancel a run, as an analyst"""
    concerning(id := path.found().id)
    runs.cancel(id, visitor().name)
    return path.found()
