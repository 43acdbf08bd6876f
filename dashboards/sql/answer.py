"""The beat that shows a screen's run: quick while it works, and at rest after."""

from collections.abc import Callable, Sequence
from typing import Any

from dash import ALL, Input, Output, State, callback, no_update
from dash.development.base_component import Component

from dashboards.shell.access import VIEWER, needs
from dashboards.shell.charts import Figure, plot
from dashboards.shell.panels import guarded, news
from dashboards.shell.scene import Query
from dashboards.shell.widgets import box, download_button, tabs
from dashboards.shell.words import percent
from dashboards.sql.convergence import convergence
from dashboards.sql.estimates import estimates
from dashboards.sql.marks import measures
from dashboards.sql.results import results
from dashboards.sql.status import fault, status
from dashboards.sql.words import written
from vastream.tasks.sql.jobs import BUSY, Job, job_of

# In milliseconds.
BUSY_BEAT, IDLE_BEAT = 150, 5_000
CHARTS = ("estimates", "convergence")
NO_FIGURE = plot([], {"visible": False}, {"visible": False})
_MAX_MEASURES = 12


@callback(
    Output({"answer": ALL}, "children"),
    Output({"figure": ALL}, "figure"),
    Output("sql-state", "data"),
    Output("sql-drawn", "data"),
    Output("sql-beat", "interval"),
    Input("address", "data"),
    Input("sql-beat", "n_intervals"),
    Input("sql-started", "data"),
    Input("sql-screen", "data"),
    State({"answer": ALL}, "id"),
    State("sql-drawn", "data"),
    running=[(Output("sql-beat", "disabled"), True, False)],
)
@needs(VIEWER)
def _beat(address: Any, _: int, __: Any, screen: str, spots: list[dict[str, str]], drawn: Any) -> Any:
    if not (screen and address):
        return no_update
    job = job_of(screen)
    parts = shown(job, address["query"], screen) if job else {"state": {"state": "none"}}
    wanted = {each["answer"]: "" for each in spots} | {f"{it}-figure": NO_FIGURE for it in CHARTS}
    changed, digests = news(wanted | parts, drawn)
    return (
        [changed[each["answer"]] for each in spots],
        [changed[f"{each}-figure"] for each in CHARTS],
        changed["state"],
        digests,
        BUSY_BEAT if parts["state"]["state"] in BUSY else IDLE_BEAT,
    )


def shown(job: Job, query: Query, screen: str) -> dict[str, Any]:
    # In this order, so that a job that has ended is shown with its last step.
    state, steps = job.state, job.steps
    parts: dict[str, Any] = {
        "status": status(job, state, steps, is_edited=query.get("q", "").strip() != job.text.strip()),
        "state": {"state": state},
    }
    if state == "failed":
        return parts | {"state": {"state": state, "text": job.text, "at": fault(job.text, str(job.problem))}}
    if not steps:
        return parts | {"rows": box(_awaited(state, job.copied), "blank")}
    parts["csv"] = download_button(f"/sql/csv/{screen}")
    parts["rows"] = guarded(lambda: results(steps[-1], query.get("row", "")))
    # An answer that was exact at once has no course to show, and only groups make a chart of it.
    names, was_estimated = measures(steps[-1]), not steps[0].is_exact
    if was_estimated:
        parts |= _charted("convergence", lambda: (convergence(steps, job.error), ""))
    if names and (was_estimated or steps[-1].rows.height > 1):
        chosen = query["plot"] if query.get("plot") in names else names[0]
        parts |= _charted("estimates", lambda: estimates(steps, chosen)) | {
            "measures": _choice(names, chosen)
        }
    return parts


def _awaited(state: str, copied: float | None) -> str:
    if state not in BUSY:
        return "It ended before there was an answer."
    return f"Copying rows from the archive: {percent(copied)}" if copied else "Waiting for the first answer…"


def _charted(name: str, draw: Callable[[], tuple[Figure, str]]) -> dict[str, Any]:
    """A figure with its remark, or why there is none."""
    drawn = guarded(draw)
    if isinstance(drawn, Component):
        return {name: drawn}
    return {f"{name}-figure": drawn[0], name: box(drawn[1], "foot")}


def _choice(names: Sequence[str], chosen: str) -> Component | str:
    choices = tabs("plot", {each: written(each, 24) for each in names[:_MAX_MEASURES]}, chosen)
    return box(choices, "phases") if len(names) > 1 else ""
