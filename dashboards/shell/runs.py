"""The parts that show a run on any page: its state, its links, and the form that decides it."""

from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component
from flask import Blueprint, Response

from dashboards.shell.access import ANALYST, VIEWER, needs
from dashboards.shell.actions import NAME, author, name_field, pressed, reporting, signature
from dashboards.shell.paths import WORKFLOWS
from dashboards.shell.widgets import KEPT, badge, box, labelled, way
from vastream.core.errors import VastreamError
from vastream.tasks import runs
from vastream.tasks.reports import report
from vastream.tasks.runs import Run
from vastream.tasks.streams import open_stream
from vastream.tasks.workflows.reporting import REPORT

routes = Blueprint("reports", __name__)


@routes.get("/reports/<stream>/<key>.html")
@needs(VIEWER)
def _report(stream: str, key: str) -> Response:
    try:
        return Response(report(open_stream(stream), key), mimetype="text/html")
    except VastreamError as error:
        return Response(str(error), 404, mimetype="text/plain")


def run_badge(state: str) -> Component:
    return badge("needs approval" if state == "waiting" else state)


def workflows_page(label: str, kind: str = "button", **query: str) -> Component:
    return way(label, f"{WORKFLOWS}?{urlencode(query)}", kind)


def report_link(run: Run) -> list[Component]:
    return [way("Report", run.links[REPORT], target="_blank")] if REPORT in run.links else []


def progress_bar(fraction: float, label: str) -> Component:
    bar: Component = dmc.Progress(value=max(fraction * 100, 2), animated=True, flex=1, **labelled(label))
    return bar


def cancel_button(run: Run, place: str) -> Component:
    return html.Button("Cancel", id={"cancel-run": run.id, "place": place}, className="button")


def question(run: Run) -> list[Component]:
    """The evidence, and while the run waits, the form."""
    asked, *grounds = run.question
    lines = [box(each, "ground") for each in grounds]
    if run.state != "waiting":
        return lines
    buttons = [
        html.Button(verb, id={"decide": run.id, "approve": verb == "Approve"}, className=kind)
        for verb, kind in (("Approve", "button primary"), ("Reject", "button"))
    ]
    why = dmc.TextInput(
        id={"reason": run.id},
        label="Why",
        placeholder="Kept on record",
        **KEPT,
    )
    return [html.H3(asked), *lines, box([name_field("decision"), why, *buttons], "decision")]


@callback(
    Input({"decide": ALL, "approve": ALL}, "n_clicks"),
    State({"author": "decision"}, "value", allow_optional=True),
    State({"reason": ALL}, "value"),
    prevent_initial_call=True,
)
@needs(ANALYST, "decide on a run")
def _decide(_: list[int], name: str | None, reasons: list[str | None]) -> None:
    button = pressed()
    with reporting():
        runs.decide(button["decide"], approve=button["approve"], who=signature(name), why=reasons[0] or "")


@callback(Input({"cancel-run": ALL, "place": ALL}, "n_clicks"), NAME, prevent_initial_call=True)
@needs(ANALYST, "cancel a run")
def _cancel(_: list[int], name: str | None) -> None:
    button = pressed()
    with reporting():
        runs.cancel(button["cancel-run"], author(name))
