"""A stream's versions with their differences, and who made which live, when, why and on what evidence."""

from typing import Any

from dash import ALL, Input, callback, html
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import NAME, launch, pressed, reporting
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.versions import changes, numbered
from dashboards.shell.widgets import box, table, text, way
from vastream.core.wording import when
from vastream.tasks import refine
from vastream.tasks.reports import report_address
from vastream.tasks.streams import Stream, open_stream
from vastream.tasks.workflows.evidence import decision_table, grounds

_SHOWN = 30
_VERBS = {"promotion": "Promoted", "rollback": "Rolled back to", "import": "Imported as"}


def _stream(scene: Scene) -> Stream:
    if not scene.stream:
        raise Blank("There is no stream yet. Add data on the Events or Rivers page.")
    return open_stream(scene.stream)


@panel("decisions", "Versions and decisions", lambda scene: decision_table(_stream(scene)))
def history(scene: Scene) -> list[Component]:
    stream = _stream(scene)
    versions = [
        [numbered(each), [box(line, "line") for line in changes(scene, each)]]
        for each in refine.versions(stream)[: -_SHOWN - 1 : -1]
    ]
    decided = [
        _decision(stream, each) for each, _ in zip(refine.decisions(stream), range(_SHOWN), strict=False)
    ]
    back = refine.previous(stream)
    undo = (
        [
            html.Button(
                f"Roll back to {back}",
                id={"roll-back": stream.name, "version": stream.live()},
                className="button",
            )
        ]
        if back
        else []
    )
    record = (
        table(["When (UTC)", "Decision", "Why, and the evidence"], decided)
        if decided
        else box("The first version is still live.", "blank")
    )
    return [
        box([text(f"Of the stream {stream.name}. Choose another at the top.", "dim"), *undo], "run-head"),
        box([table(["Version", "Differs from its parent"], versions), record], "sides"),
    ]


def _decision(stream: Stream, decision: refine.Decision) -> list[Any]:
    report = [way("Report", report_address(stream, decision.report), "link", target="_blank")] * bool(
        decision.report
    )
    return [
        text(when(decision.when.replace(second=0)), "together"),
        [
            f"{_VERBS[decision.kind]} version {decision.version}",
            box(f"by {decision.who or 'someone'}", "dim"),
        ],
        [
            box(decision.why or "No reason was given.", "line"),
            box([" ".join(grounds(decision)), " ", *report], "dim"),
        ],
    ]


@callback(Input({"roll-back": ALL, "version": ALL}, "n_clicks"), NAME, prevent_initial_call=True)
@needs(ANALYST, "roll back")
def _roll_back(_: list[int], name: str | None) -> None:
    button = pressed()
    with reporting():
        launch("rollback", {"stream": button["roll-back"], "version": button["version"]}, name)
