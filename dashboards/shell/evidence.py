"""The refine run in hand: how its candidate does against the live version, and the decision on it."""

from typing import Any

from dash import ALL, Input, callback, html
from dash.development.base_component import Component

from dashboards.shell import following
from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import NAME, launch, pressed, reporting
from dashboards.shell.panels import Blank, panel
from dashboards.shell.runs import question, report_link, run_badge, workflows_page
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link, text
from vastream.tasks import runs
from vastream.tasks.runs import BUSY, Run

_OTHERS = 5


def run_in_hand(scene: Scene) -> Run | None:
    """That of the address, else the stream's newest."""
    found = following.of_stream(scene.moment.stream)
    run = next((each for each in found if each.id == scene.text("run")), next(iter(found), None))
    return run and following.filled(run)


@panel("evidence", "Evidence and approval")
def evidence(scene: Scene) -> list[Component]:
    if (run := run_in_hand(scene)) is None:
        # For the reason, if Airflow does not answer.
        following.recent("rollback")
        raise Blank(
            "Replay with other settings. The result is scored here, and goes live only if you approve."
        )
    said = "" if run.state == "waiting" else run.said
    ways = [*report_link(run), workflows_page("Tasks and logs", stream=scene.stream, run=run.id)]
    if run.state == "done" and "candidate" in run.ids and not run.question:
        ways.append(html.Button("Ask anyway", id={"ask-anyway": run.id}, className="button"))
    head = box([text([run_badge(run.state), " ", said], "said"), box(ways, "actions")], "run-head")
    return [head, *(question(run) if run.question and run.state not in BUSY else []), *_others(scene, run)]


def _others(scene: Scene, run: Run) -> list[Component]:
    waiting = [
        each
        for each in following.of_stream(scene.moment.stream)
        if each.state == "waiting" and each.id != run.id
    ]
    links = [
        link(f"version {following.filled(each).ids.get('candidate')}", change(run=each.id, compare=""))
        for each in waiting[:_OTHERS]
    ]
    return [box(["Also waiting:", *links], "about others")] if links else []


@callback(Input({"ask-anyway": ALL}, "n_clicks"), NAME, prevent_initial_call=True)
@needs(ANALYST, "ask for approval")
def _ask_anyway(_: list[int], name: str | None) -> None:
    button: dict[str, Any] = pressed()
    with reporting():
        run = runs.run(button["ask-anyway"])
        same = {key: value for key, value in run.params.items() if key in ("start", "end", "why")}
        given = {"stream": run.stream, "version": run.ids["candidate"], "test_from": run.ids["test_from"]}
        launch(run.workflow, same | given | {"even_if_worse": True}, name)
