"""How a run of the embedded queue moves on. Its rules are Airflow's usual ones."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Self

from vastream.core.workflow import RETRIES, RETRY_SECONDS, Call, Outcome, Task, Workflow
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.tasks.runners.runs import OPEN, UNMAPPED, Run, RunState, TaskRun, TaskState


class Course(Document):
    """A run with its workflow as it was at the launch, so that nothing here needs a pipeline's code."""

    run: Run
    workflow: Workflow
    # The crew member that has each running task, by the task's name.
    held: dict[str, str]
    cancelling: bool = False

    @classmethod
    def begin(cls, run: Run, workflow: Workflow) -> Self:
        tasks = tuple(TaskRun(task=each.name, title=each.title) for each in workflow.tasks)
        return cls(
            run=run.but(tasks=tasks), workflow=Workflow.of(replace(workflow, fields=()).data()), held={}
        )

    def ready(self, heavy: bool) -> list[TaskRun]:
        """With those that will be once their pause before another try is over."""
        return [
            each
            for each in self.run.tasks
            if each.state == "pending"
            and (task := self.workflow.task(each.task)).heavy == heavy
            and self._before(task) <= {"done"}
        ]

    def call(self, each: TaskRun) -> Call:
        run, task = self.run, self.workflow.task(each.task)
        earlier = [self._of(before.name)[0] for before in self.workflow.before(task.name) if not before.each]
        ids = {key: value for before in earlier for key, value in before.outcome.ids.items()}
        item = self._of(task.each)[0].outcome.items[each.index] if task.each else None
        return Call(run.workflow, task.name, run.id, run.by, run.cause, run.params, ids, item)

    def taken(self, each: TaskRun, member: str) -> Self:
        begun = each.but(state="running", tries=each.tries + 1, started=now(), ended=None, outcome=Outcome())
        return self.but(held=self.held | {each.name: member}).with_task(begun)

    def ended(self, name: str, state: TaskState, outcome: Outcome) -> Self:
        held = {key: member for key, member in self.held.items() if key != name}
        return self.but(held=held).with_task(
            self.run.task(name).but(state=state, outcome=outcome, ended=now(), fraction=0)
        )

    def stumbled(self, name: str, why: str) -> Self:
        """It failed in a way that another try may mend."""
        return self.ended(name, "pending" if self.run.task(name).tries <= RETRIES else "failed", Outcome(why))

    def with_task(self, changed: TaskRun) -> Self:
        return self._with(
            [changed if each.name == changed.name else each for each in self.run.tasks]
        ).settled()

    def settled(self) -> Self:
        course = self
        for task in self.workflow.tasks:
            course = course._with(
                [
                    new
                    for each in course.run.tasks
                    for new in (course._moved(task, each) if each.task == task.name else [each])
                ]
            )
        state = course._state()
        ended = None if state in OPEN else course.run.ended or now()
        return course.but(run=course.run.but(state=state, ended=ended))

    def _moved(self, task: Task, each: TaskRun) -> list[TaskRun]:
        before = self._before(task)
        if each.state in ("pending", "waiting") and self.cancelling:
            return [each.but(state="cancelled")]
        if each.state != "pending":
            return [each]
        if before & {"failed", "cancelled", "skipped"}:
            return [each.but(state="cancelled" if before & {"failed", "cancelled"} else "skipped")]
        if before <= {"done"} and task.approval:
            return [
                each.but(state="waiting", started=now()) if self.run.question else each.but(state="skipped")
            ]
        if before <= {"done"} and task.each and each.index == UNMAPPED:
            items = self._of(task.each)[0].outcome.items
            return [each.but(index=at) for at in range(len(items))] or [each.but(state="skipped")]
        return [each]

    def _state(self) -> RunState:
        states = {each.state for each in self.run.tasks}
        if "running" in states or self.ready(heavy=True) or self.ready(heavy=False):
            return "running" if any(each.tries for each in self.run.tasks) else "queued"
        for state in ("waiting", "failed", "cancelled"):
            if state in states:
                return state
        refused = any(each.state == "skipped" and "approver" in each.outcome.ids for each in self.run.tasks)
        return "rejected" if refused else "done"

    def _of(self, task: str) -> list[TaskRun]:
        return [each for each in self.run.tasks if each.task == task]

    def _before(self, task: Task) -> set[TaskState]:
        return {each.state for each in self.run.tasks if each.task in task.after}

    def _with(self, tasks: list[TaskRun]) -> Self:
        return self.but(run=self.run.but(tasks=tuple(tasks)))


def due(each: TaskRun) -> datetime:
    """When a task that is ready may be taken."""
    return each.ended + timedelta(seconds=RETRY_SECONDS * (each.tries - 1)) if each.ended else now()
