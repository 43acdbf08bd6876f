"""A run of a workflow, as either runner tells of it."""

from datetime import datetime
from typing import Literal, Protocol

from pydantic import Field

from vastream.core.errors import InputError
from vastream.core.workflow import Cause, Outcome, Values, Workflow
from vastream.engines.cursor import Document

# A run or task that is `waiting` waits for a person.
RunState = Literal["queued", "running", "waiting", "done", "rejected", "failed", "cancelled"]
TaskState = Literal["pending", "running", "waiting", "done", "skipped", "failed", "cancelled"]
BUSY = ("queued", "running")
OPEN = (*BUSY, "waiting")
UNMAPPED = -1


class TaskRun(Document):
    task: str
    title: str
    # Its place among those of a mapped task.
    index: int = UNMAPPED
    state: TaskState = "pending"
    tries: int = 0
    started: datetime | None = None
    ended: datetime | None = None
    fraction: float = 0
    # Of a failed one, `said` tells why.
    outcome: Outcome = Outcome()

    @property
    def name(self) -> str:
        return self.task if self.index == UNMAPPED else f"{self.task}.{self.index}"


class Run(Document):
    # WORKFLOW/ID
    id: str
    params: Values = Field(default_factory=dict)
    by: str = ""
    cause: Cause = "manual"
    state: RunState = "queued"
    created: datetime
    ended: datetime | None = None
    # In order. A list of runs may leave them out.
    tasks: tuple[TaskRun, ...] = ()

    @property
    def workflow(self) -> str:
        return self.id.partition("/")[0]

    @property
    def ids(self) -> Values:
        return {key: value for each in self.tasks for key, value in each.outcome.ids.items()}

    @property
    def stream(self) -> str:
        return str(self.params.get("stream") or self.ids.get("stream", ""))

    @property
    def links(self) -> dict[str, str]:
        return {title: address for each in self.tasks for title, address in each.outcome.links.items()}

    @property
    def question(self) -> list[str]:
        return next((each.outcome.question for each in self.tasks if each.outcome.question), [])

    @property
    def switching(self) -> bool:
        """Whether it may be moving the live pointer. Killed then, it might be called cancelled wrongly."""
        return "approver" in self.ids or (self.workflow == "rollback" and self.state != "queued")

    @property
    def fraction(self) -> float:
        parts = [each.fraction if each.state == "running" else each.state != "pending" for each in self.tasks]
        return sum(parts) / max(len(parts), 1)

    @property
    def said(self) -> str:
        """What went wrong, what it asks, what it is doing, or else its last word."""
        of = {each.state: each for each in reversed(self.tasks)}
        if self.state == "failed":
            if "failed" not in of:
                return "It was marked as failed."
            return of["failed"].outcome.said or f"The task {of['failed'].name} failed. Its log may tell why."
        if self.state == "waiting":
            return next(iter(self.question), "")
        if self.state in BUSY:
            return of["running"].title if "running" in of else ""
        ended = sorted(
            (each for each in self.tasks if each.outcome.said), key=lambda each: each.state == "done"
        )
        return ended[-1].outcome.said if ended and self.state != "cancelled" else ""

    def task(self, name: str) -> TaskRun:
        if found := next((each for each in self.tasks if each.name == name), None):
            return found
        known = ", ".join(each.name for each in self.tasks)
        raise InputError(f'run {self.id} has no task "{name[:80]}". It has: {known}.')


class Runner(Protocol):
    """Each method checks the run's state itself, since it may change at any time."""

    def launch(self, workflow: Workflow, params: Values, by: str) -> Run:
        """A new run, unless one with the same parameters is `BUSY`."""

    def runs(self, workflow: str | None, limit: int) -> list[Run]:
        """Newest first."""

    def run(self, id: str) -> Run: ...

    def log(self, id: str, task: TaskRun) -> str: ...

    def cancel(self, id: str, by: str) -> None: ...

    def decide(self, id: str, approve: bool, who: str, why: str) -> None: ...


def unknown(id: str) -> InputError:
    return InputError(f'there is no run "{id[:200]}". List the runs with: vastream workflow status')


def require(run: Run, states: tuple[str, ...], doing: str) -> None:
    if run.state not in states:
        raise InputError(f"run {run.id} cannot be {doing}: it is {run.state}.")
