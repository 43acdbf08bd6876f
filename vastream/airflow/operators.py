"""The operators: any vastream command, one task of a workflow, and a workflow's approval."""

import json
import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import BaseOperator, BaseOperatorLink
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

from vastream.airflow import commands
from vastream.core.workflow import APPROVE, CAUSES, OUTCOME, TRY_AGAIN, Call, Outcome, Values, answer

# Tasks pass ids, not data.
MAX_OUTPUT_CHARACTERS = 100_000


class _Command(BaseOperator):  # type: ignore[misc]
    _process: subprocess.Popen[str] | None = None

    def _run(self, words: Sequence[str], given: str = "") -> tuple[int, str]:
        """Its exit code and output. What it tells goes into the task's log as it comes."""
        with commands.start(*words) as process, ThreadPoolExecutor(1) as beside:
            assert process.stdin and process.stdout and process.stderr  # noqa: PT018
            self._process, output = process, beside.submit(process.stdout.read)
            try:
                process.stdin.write(given)
                process.stdin.close()
                for line in process.stderr:
                    self.log.info("%s", line.rstrip())
                return process.wait(), output.result()
            finally:
                process.terminate()

    def on_kill(self) -> None:
        if self._process:
            self._process.terminate()


class VastreamOperator(_Command):
    """Runs one command, such as `["streams", "replay", "posts", "--set", "window=5m"]`.

    Its words may be templates. It returns what the command prints, as rows under `--format jsonl`.
    """

    template_fields = ("command",)

    def __init__(self, *, command: Sequence[object], **options: Any) -> None:
        super().__init__(**options)
        self.command = command

    def execute(self, context: Any) -> Any:
        code, output = self._run(words := [str(each) for each in self.command])
        if code:
            raise (AirflowFailException if code == 2 else AirflowException)(f"vastream ended with {code}.")
        if len(output) > MAX_OUTPUT_CHARACTERS:
            self.log.warning("Its %d characters of output are too many to hand on.", len(output))
            return None
        return (
            [json.loads(each) for each in output.split("\n") if each] if "jsonl" in words else output.strip()
        )


class _Link(BaseOperatorLink):  # type: ignore[misc]
    name = ""

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return str(operator.links.get(self.name, ""))


class DashboardLink(_Link):
    name = "Dashboard"


class ReportLink(_Link):
    name = "Report"


class WorkflowTask(_Command):
    """One task of a workflow. It returns the items for the tasks that are mapped over it."""

    template_fields = ("fixed",)
    operator_extra_links = (DashboardLink(), ReportLink())

    def __init__(
        self,
        *,
        workflow: str,
        step: str,
        keys: list[str],
        earlier: list[str],
        every_seconds: int | None,
        fixed: Values | None = None,
        item: Any = None,
        **options: Any,
    ) -> None:
        """It takes the parameters with these `keys`, and the ids that the `earlier` tasks hand on.

        They are the run's own, unless they are `fixed`.
        """
        super().__init__(**options)
        self.workflow, self.step, self.keys, self.earlier = workflow, step, keys, earlier
        self.every_seconds, self.fixed, self.item = every_seconds, fixed, item
        self.links: dict[str, str] = {}

    def execute(self, context: Any) -> list[Any]:
        code, output = self._run(["workflow", "task"], json.dumps(asdict(self._call(context))))
        told = json.loads(output) if output.endswith("\n") else {}
        unsaid = (
            "Its process was killed." if code < 0 else f"Its process ended with {code}. Its log tells why."
        )
        outcome = Outcome(**told["outcome"]) if told else Outcome(unsaid)
        context["ti"].xcom_push(OUTCOME, asdict(outcome))
        self.log.info("%s", outcome.said)
        if code:
            raise (AirflowFailException if 0 < code < TRY_AGAIN else AirflowException)(outcome.said)
        if outcome.skipped:
            raise AirflowSkipException(outcome.said)
        self.links = {
            title: told["dashboard"].rstrip("/") + address for title, address in outcome.links.items()
        }
        for title, address in self.links.items():
            self.log.info("%s: %s", title, address)
        for asset in self.outlets:
            context["outlet_events"][asset].extra = outcome.start or {}
        return outcome.items

    def _call(self, context: Any) -> Call:
        run, params = context["dag_run"], dict(context["params"]) if self.fixed is None else self.fixed
        cause = (
            CAUSES.get(getattr(run.run_type, "value", run.run_type), "manual")
            if self.fixed is None
            else "manual"
        )
        if cause == "asset":
            events = [each for some in context["triggering_asset_events"].values() for each in some]
            params = max(events, key=lambda each: each.timestamp).extra
        if cause == "backfill" and self.every_seconds and not (params.get("start") or params.get("end")):
            since = run.logical_date - timedelta(seconds=self.every_seconds)
            params |= {"start": since.isoformat(), "end": run.logical_date.isoformat()}
        group = self.task_id.rpartition(".")[0]
        return Call(
            self.workflow,
            self.step,
            "/".join(filter(None, (run.dag_id, run.run_id, group))),
            str((run.conf or {}).get("by") or run.triggering_user_name or ""),
            cause,
            # A key that is fixed by mistake is refused by its name.
            {key: value for key, value in params.items() if key in self.keys or self.fixed},
            {key: value for each in _outcomes(context, self.earlier) for key, value in each.ids.items()},
            self.item,
        )


class Approval(ApprovalOperator):  # type: ignore[misc]
    """Puts the question of the task before it to a person. Without a question it is skipped."""

    def execute(self, context: Any) -> Any:
        [before] = _outcomes(context, list(self.upstream_task_ids))
        if not before.question:
            raise AirflowSkipException(before.said)
        self.subject = before.question[0]
        lines = [_as_text(each) for each in before.question[1:]]
        for link in WorkflowTask.operator_extra_links:
            if address := context["ti"].xcom_pull(*self.upstream_task_ids, key=link.xcom_key):
                lines.append(f"[{link.name}]({address})")
        self.body = "\n\n".join(lines)
        return super().execute(context)

    def execute_complete(self, context: Any, event: dict[str, Any]) -> Any:
        if "error" not in event:
            typed, user = event["params_input"] or {}, (event["responded_by_user"] or {}).get("name", "")
            name = str(typed.get("name") or "").strip()
            who = f"{name} (signed in as {user})" if name and name != user else user
            outcome = answer(event["chosen_options"] == [APPROVE], who, str(typed.get("why") or "").strip())
            context["ti"].xcom_push(OUTCOME, asdict(outcome))
        return super().execute_complete(context, event)


def _outcomes(context: Any, tasks: list[str]) -> list[Outcome]:
    return [Outcome(**context["ti"].xcom_pull(each, key=OUTCOME, map_indexes=-1)) for each in tasks]


def _as_text(line: str) -> str:
    """So that Markdown shows it as it is."""
    return re.sub(r"[\\`*_{}\[\]<>()#+!|~&:]", r"\\\g<0>", " ".join(line.split()))
