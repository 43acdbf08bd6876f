"""Airflow as a runner. The DAGs are those of `vastream.airflow`, whose tasks leave outcomes as XComs."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from secrets import token_hex
from time import sleep
from typing import Any

from vastream.core.deployment import Airflow
from vastream.core.errors import InputError, VastreamError
from vastream.core.workflow import APPROVE, CAUSES, OUTCOME, REJECT, Outcome, Values, Workflow
from vastream.engines.stream import now
from vastream.tasks.runners.rest import Missing, listed, request
from vastream.tasks.runners.runs import (
    BUSY,
    OPEN,
    UNMAPPED,
    Run,
    RunState,
    TaskRun,
    TaskState,
    require,
    unknown,
)
from vastream.tasks.workflows import catalog

_CANCELLED = "Cancelled"
_SETTLING_SECONDS = 8
_WAITING = ("awaiting_input", "deferred")
_TASK_STATES: dict[str | None, TaskState] = {
    "running": "running",
    **dict.fromkeys(_WAITING, "waiting"),
    "success": "done",
    "skipped": "skipped",
    "removed": "skipped",
    "failed": "failed",
    "upstream_failed": "cancelled",
}


class AirflowRunner:
    def __init__(self, server: Airflow) -> None:
        self._server = server

    def launch(self, workflow: Workflow, params: Values, by: str) -> Run:
        try:
            if request(self._server, "GET", "dags", workflow.name)["is_paused"]:
                raise InputError(
                    f"{workflow.name} is paused, so a run would never start. Switch it on in Airflow."
                )
        except Missing:
            cure = "A new one takes up to a minute to appear. Does it load this workspace's dags folder?"
            raise VastreamError(f"Airflow has no DAG {workflow.name}. {cure}") from None
        busy = self._listed(workflow.name, 1_000, state=BUSY)
        if same := next(
            (each for each in busy if each.state in BUSY and (each.cause, each.params) == ("manual", params)),
            None,
        ):
            return same
        body = {"dag_run_id": token_hex(4), "logical_date": None, "conf": params | {"by": by}}
        return _run(request(self._server, "POST", "dags", workflow.name, "dagRuns", body=body), None)

    def runs(self, workflow: str | None, limit: int) -> list[Run]:
        with suppress(Missing):
            return self._listed(workflow or "~", limit)
        return []

    def run(self, id: str) -> Run:
        try:
            row = request(self._server, "GET", *_path(id))
            tasks = list(listed(self._server, "task_instances", *_path(id), "taskInstances"))
            run = _run(row, next(listed(self._server, "hitl_details", *_path(id), "hitlDetails"), None))
        except Missing:
            raise unknown(id) from None
        titles = {each["task_id"]: each["task_display_name"] for each in sorted(tasks, key=_start)}
        # Airflow gives no order, nor a title for the later ones of a mapped task.
        with suppress(VastreamError):
            titles = (
                (known := {each.name: each.title for each in catalog.workflow(run.workflow).tasks})
                | titles
                | known
            )
        order = {name: at for at, name in enumerate(titles)}
        tasks.sort(key=lambda each: (order[each["task_id"]], each["map_index"]))
        return run.but(tasks=tuple(self._task(run, each, titles[each["task_id"]]) for each in tasks))

    def log(self, id: str, task: TaskRun) -> str:
        lines = []
        for attempt in range(1, task.tries + 1):
            with suppress(Missing):
                path = (*_path(id), "taskInstances", task.task, "logs", attempt)
                entries = request(self._server, "GET", *path, map_index=task.index, full_content=True)[
                    "content"
                ]
                lines += [_line(each) for each in entries if isinstance(each, dict) and each.get("timestamp")]
        return "\n".join(lines[-2_000:])

    def cancel(self, id: str, by: str) -> None:
        require(run := self.run(id), OPEN, "cancelled")
        if run.switching:
            raise InputError(f"run {id} is changing the live version. Let it end, and then undo that.")
        request(
            self._server,
            "PATCH",
            *_path(id),
            body={"state": "failed", "note": f"{_CANCELLED} by {by or 'someone'}"},
        )

    def decide(self, id: str, approve: bool, who: str, why: str) -> None:
        require(run := self.run(id), ("waiting",), "approved" if approve else "rejected")
        asking = next(each for each in run.tasks if each.state == "waiting")
        # An answer that comes before the scheduler has seen the task pause makes it fail the task.
        asked = request(self._server, "GET", *_path(id), "hitlDetails")["hitl_details"]
        age = (now() - max(datetime.fromisoformat(each["created_at"]) for each in asked)).total_seconds()
        sleep(min(max(_SETTLING_SECONDS - age, 0), _SETTLING_SECONDS))
        body = {"chosen_options": [APPROVE if approve else REJECT], "params_input": {"name": who, "why": why}}
        request(
            self._server,
            "PATCH",
            *_path(id),
            "taskInstances",
            asking.task,
            UNMAPPED,
            "hitlDetails",
            body=body,
        )

    def _listed(self, dag: str, limit: int, **query: Any) -> list[Run]:
        rows = list(
            listed(self._server, "dag_runs", "dags", dag, "dagRuns", most=limit, order_by="-id", **query)
        )
        if not rows:
            return []
        since = min(each["run_after"] for each in rows)
        asked = listed(
            self._server, "hitl_details", "dags", dag, "dagRuns", "~", "hitlDetails", created_at_gte=since
        )
        by_run = {
            (each["task_instance"]["dag_id"], each["task_instance"]["dag_run_id"]): each for each in asked
        }
        return [_run(each, by_run.get((each["dag_id"], each["dag_run_id"]))) for each in rows]

    def _task(self, run: Run, row: Any, title: str) -> TaskRun:
        state = _TASK_STATES.get(row["state"], "pending")
        has_spoken = row["end_date"] and row["try_number"] and state not in ("running", "waiting")
        return TaskRun(
            task=row["task_id"],
            title=title,
            index=row["map_index"],
            state="cancelled" if run.state == "cancelled" and state != "done" else state,
            tries=row["try_number"],
            started=row["start_date"],
            ended=row["end_date"],
            outcome=_outcome(self._server, run.id, row["task_id"], row["map_index"], row["end_date"])
            if has_spoken
            else Outcome(),
        )


def _start(task: Any) -> str:
    return str(task["start_date"] or "~")


def _path(id: str) -> tuple[str, ...]:
    dag, _, run = id.partition("/")
    if {dag, run} & {"", ".", "..", "~"}:
        raise unknown(id)
    return "dags", dag, "dagRuns", run


@lru_cache(maxsize=4_096)
def _outcome(server: Airflow, id: str, task: str, index: int, ended: str) -> Outcome:
    with suppress(Missing):
        path = (*_path(id), "taskInstances", task, "xcomEntries", OUTCOME)
        return Outcome(**request(server, "GET", *path, map_index=index)["value"])
    return Outcome()


def _run(row: Any, asked: Any) -> Run:
    params = {key: value for key, value in (row["conf"] or {}).items() if value is not None}
    return Run(
        id=f"{row['dag_id']}/{row['dag_run_id']}",
        by=str(params.pop("by", "") or row["triggering_user_name"] or ""),
        params=params,
        cause=CAUSES.get(row["run_type"], "manual"),
        state=_state(row, asked),
        created=row["queued_at"] or row["run_after"],
        ended=row["end_date"],
    )


def _state(row: Any, asked: Any) -> RunState:
    match row["state"]:
        case "failed":
            return "cancelled" if (row["note"] or "").startswith(_CANCELLED) else "failed"
        case "success":
            return "rejected" if asked and asked["chosen_options"] == [REJECT] else "done"
        case "running" if (
            asked and not asked["response_received"] and asked["task_instance"]["state"] in _WAITING
        ):
            return "waiting"
    return "running" if row["state"] == "running" else "queued"


def _line(entry: Any) -> str:
    return f"{datetime.fromisoformat(entry['timestamp']):%Y-%m-%d %H:%M:%S} {entry.get('event', '')}"
