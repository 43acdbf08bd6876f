"""Which panels each phase has, and the way to the first results."""

from functools import partial

from dash import ALL, Input, callback, html
from dash.development.base_component import Component

from dashboards.plain import tables
from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import NAME, author, pressed, reporting, toast
from dashboards.shell.drawer import board, drawer, late_records
from dashboards.shell.evidence import evidence
from dashboards.shell.page import Page
from dashboards.shell.runs import workflows_page
from dashboards.shell.settings_form import settings_form
from dashboards.shell.versions import version_list
from dashboards.shell.widgets import box
from vastream.tasks import runs
from vastream.tasks.workspace import load_pipeline


def plain_page(pipeline: str) -> Page:
    return Page(
        pipeline=pipeline,
        title=pipeline.replace("_", " ").capitalize(),
        records="records",
        activity=None,
        phases={
            "inspect": lambda: _board("inspect", tables.trend.card(), tables.rows.card()),
            "explain": lambda: _board("explain", tables.records.card(), tables.in_force.card()),
            "refine": lambda: _board(
                "refine", settings_form.card(), evidence.card(), version_list.card(), tables.comparison.card()
            ),
        },
        welcome=partial(_welcome, pipeline),
    )


def _board(phase: str, *cards: Component) -> Component:
    return board(f"plain-{phase}", cards, drawer("late", late_records))


def _welcome(name: str) -> Component:
    pipeline, ways = load_pipeline(name), [workflows_page("See its workflows", workflow=f"{name}_inspect")]
    how = f"It has no source. Make a stream with: vastream streams create NAME --pipeline {name}"
    if pipeline.source:
        how = "Its inspect workflow takes in what its source has, each hour or when you ask."
        ways.insert(0, html.Button("Take it in now", id={"inspect": name}, className="button primary"))
    if pipeline.demo:
        ways.append(html.Button("Start the demo stream", id={"demo": name}, className="button"))
    return box([html.H1(f"Data for {name}"), html.P(how, className="dim"), box(ways, "actions")], "welcome")


@callback(Input({"inspect": ALL}, "n_clicks"), NAME, prevent_initial_call=True)
@needs(ANALYST, "launch a workflow")
def _inspect(_: list[int], name: str | None) -> None:
    button = pressed()
    with reporting():
        runs.launch(f"{button['inspect']}_inspect", {}, author(name))
        toast("It has started. Results appear here, and the Workflows page follows the run.")
