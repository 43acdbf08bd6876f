"""Makes DAGs of workflows: a task for each task, and a trigger form from the fields."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import DAG, Asset, Param, TaskGroup

from vastream.airflow import commands
from vastream.airflow.operators import Approval, WorkflowTask
from vastream.core.workflow import RETRIES, RETRY_SECONDS, Field, Task, Values, Workflow

# Runs that wait for a person count as active.
MAX_ACTIVE_RUNS = 256
# Of each heavy task over all runs, so that the executor keeps room for quick ones.
MAX_HEAVY_AT_ONCE = 2

_SCHEDULES = {3_600: "@hourly", 86_400: "@daily"}
_ANSWER = (
    Field("why", "Why", "Kept on record with the decision."),
    Field("name", "Your name", "If others share this login."),
)
_TYPES = {"text": "string", "time": "string", "duration": "integer", "names": "array", "lines": "array"}


def workflow_dags() -> dict[str, DAG]:
    """Inspect, explain and refine for each pipeline that works, and rollback and maintenance."""
    workflows = _workflows()
    assets = {
        task.starts: _asset(each, task) for each in workflows.values() for task in each.tasks if task.starts
    }
    return {name: _dag(each, assets.get(name)) for name, each in workflows.items()}


def workflow_group(
    name: str, params: Mapping[str, object] | None = None, group_id: str | None = None
) -> TaskGroup:
    """A workflow's tasks inside the DAG that is being defined. The values of `params` may be templates."""
    if name not in (workflows := _workflows()):
        raise ValueError(f'there is no workflow "{name}". The workflows are: {", ".join(workflows)}.')
    with TaskGroup(group_id or name, tooltip=workflows[name].about) as group:
        _add_tasks(workflows[name], dict(params or {}))
    return group


def broken_pipelines() -> list[str]:
    """What is wrong with each pipeline that has no DAGs, with its file and line."""
    return list(commands.catalog()["broken"].values())


def _workflows() -> dict[str, Workflow]:
    return {each["name"]: Workflow.of(each) for each in commands.catalog()["workflows"]}


def _dag(workflow: Workflow, started_by: Asset | None) -> DAG:
    every = workflow.every_seconds
    with DAG(
        workflow.name,
        description=workflow.about,
        doc_md=workflow.about,
        schedule=_SCHEDULES.get(every, timedelta(seconds=every)) if every else started_by and [started_by],
        start_date=datetime(1970, 1, 2, tzinfo=UTC),
        catchup=False,
        is_paused_upon_creation=False,
        max_active_runs=MAX_ACTIVE_RUNS,
        params={each.key: _param(each) for each in workflow.fields},
        tags={"vastream", *filter(None, [workflow.pipeline])},
    ) as dag:
        _add_tasks(workflow, None)
    return dag


def _add_tasks(workflow: Workflow, fixed: Values | None) -> None:
    made: dict[str, Any] = {}
    for task in workflow.tasks:
        options: Values = {"task_id": task.name, "task_display_name": task.title, "doc_md": task.about}
        options |= {"retries": RETRIES, "retry_delay": timedelta(seconds=RETRY_SECONDS)}
        if task.approval:
            made[task.name] = Approval(
                subject="Promote the candidate?",
                params={each.key: _param(each) for each in _ANSWER},
                **options,
            )
        else:
            options |= {
                "workflow": workflow.name,
                "step": task.name,
                "keys": [each.key for each in workflow.fields],
                "earlier": [made[each.name].task_id for each in workflow.before(task.name) if not each.each],
                "every_seconds": workflow.every_seconds,
                "fixed": fixed,
                "outlets": [_asset(workflow, task)] if task.starts else [],
                "weight_rule": "absolute",
                "priority_weight": 1 if task.heavy else 10,
                "max_active_tis_per_dag": MAX_HEAVY_AT_ONCE if task.heavy else None,
            }
            made[task.name] = (
                WorkflowTask.partial(**options).expand(item=made[task.each].output)
                if task.each
                else WorkflowTask(**options)
            )
        made[task.name].set_upstream([made[each] for each in task.after])


def _asset(workflow: Workflow, task: Task) -> Asset:
    return Asset(f"{workflow.name}.{task.name}")


def _param(field: Field) -> Param:
    schema: Values = {"minimum": field.low, "maximum": field.high, "section": field.section or None}
    # A switch cannot be left empty, which for a setting means: as in the live version.
    if field.type == "boolean" and field.section:
        schema["enum"] = [None, True, False]
    return Param(
        False if field.type == "boolean" and not field.section else None,
        type=["null", _TYPES.get(field.type, field.type)],
        title=field.title + " (seconds)" * (field.type == "duration") + " (UTC)" * (field.type == "time"),
        description=field.description
        + " Write it as 2024-03-04 or 2024-03-04 17:30." * (field.type == "time"),
        **{key: value for key, value in schema.items() if value is not None},
    )
