"""A workflow as plain data, which Airflow and the embedded queue both run (VAStream paper, section 3).

Airflow's own Python imports this, so it needs the standard library alone.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

Values = dict[str, Any]
# How a run came about. An `asset` run was started by a task of another workflow.
Cause = Literal["manual", "scheduled", "backfill", "asset"]

# By Airflow's words for them. Any other is manual.
CAUSES: dict[str, Cause] = {"scheduled": "scheduled", "backfill": "backfill", "asset_triggered": "asset"}

RETRIES, RETRY_SECONDS = 2, 10
# The key of the XCom in which a task leaves its outcome.
OUTCOME = "outcome"
# A command that runs one task ends with this when trying again may help.
TRY_AGAIN = 75
APPROVE, REJECT = "Approve", "Reject"


@dataclass(frozen=True)
class Field:
    """One parameter of a workflow. Left empty, it has no value."""

    key: str
    title: str
    description: str
    # `names` and `lines` are lists of text. A `duration` and its bounds are whole seconds.
    type: Literal["text", "integer", "number", "boolean", "time", "duration", "names", "lines"] = "text"
    low: float | None = None
    high: float | None = None
    section: str = ""


@dataclass(frozen=True)
class Outcome:
    """What a task hands on: words and ids, never data."""

    said: str = ""
    # The tasks after it get these.
    ids: Values = field(default_factory=dict)
    # A task that is mapped over this one runs once for each.
    items: list[Any] = field(default_factory=list)
    # There is nothing to do, for it and for the tasks after it.
    skipped: bool = False
    # The parameters of the run that it starts.
    start: Values | None = None
    # Addresses within the dashboard, by their titles.
    links: dict[str, str] = field(default_factory=dict)
    # For the approval after it: a question, and lines that help to answer.
    question: list[str] = field(default_factory=list)


def answer(approved: bool, who: str, why: str) -> Outcome:
    """The outcome of an approval."""
    said = f"{'Approved' if approved else 'Rejected'} by {who}" + (f": {why}" if why else ".")
    return Outcome(said, {"approver": who, "reason": why})


@dataclass(frozen=True)
class Call:
    """All that one task of one run is told."""

    workflow: str
    task: str
    run: str
    by: str = ""
    cause: Cause = "manual"
    params: Values = field(default_factory=dict)
    ids: Values = field(default_factory=dict)
    item: Any = None


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    about: str
    after: tuple[str, ...] = ()
    # The earlier task over whose `items` it is mapped.
    each: str | None = None
    # It waits for a person, and hands on `approver` and `reason`.
    approval: bool = False
    # It gives way to the live stream and to quick requests.
    heavy: bool = False
    # The workflow that it may start.
    starts: str | None = None
    work: Callable[[Any], Outcome] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Workflow:
    name: str
    title: str
    about: str
    fields: tuple[Field, ...]
    # Each comes after those that it waits for.
    tasks: tuple[Task, ...]
    pipeline: str | None = None
    every_seconds: int | None = None

    def task(self, name: str) -> Task:
        return next(each for each in self.tasks if each.name == name)

    def before(self, name: str) -> list[Task]:
        """The tasks that one waits for, directly or not, in order."""
        wanted = {name}
        for task in reversed(self.tasks):
            wanted |= set(task.after) if task.name in wanted else set()
        return [each for each in self.tasks if each.name in wanted - {name}]

    def data(self) -> Values:
        """As JSON values, without the code."""
        return asdict(replace(self, tasks=tuple(replace(each, work=None) for each in self.tasks)))

    @classmethod
    def of(cls, data: Values) -> Self:
        fields = tuple(Field(**each) for each in data["fields"])
        tasks = tuple(Task(**each | {"after": tuple(each["after"])}) for each in data["tasks"])
        values: Values = data | {"fields": fields, "tasks": tasks}
        return cls(**values)
