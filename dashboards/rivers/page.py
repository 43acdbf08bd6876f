"""Which panels each phase has. assets/rivers.css places them."""

from datetime import timedelta

from dash.development.base_component import Component

from dashboards.rivers import correlations, labelling, model, scores
from dashboards.rivers.comparison import comparison
from dashboards.rivers.distributions import distributions
from dashboards.rivers.gauges import gauge_map
from dashboards.rivers.history import history
from dashboards.rivers.ranking import filters, ranking
from dashboards.rivers.station import station
from dashboards.rivers.welcome import routes, welcome
from dashboards.shell.drawer import board, drawer, late_records
from dashboards.shell.evidence import evidence
from dashboards.shell.page import Page
from dashboards.shell.settings_form import settings_form
from dashboards.shell.versions import version_list
from dashboards.shell.widgets import box


def inspect() -> Component:
    return _board("inspect", ranking.card(filters()), gauge_map.card(), station.card(), history.card())


def explain() -> Component:
    return _board(
        "explain",
        ranking.card(filters()),
        scores.station_score.card(),
        scores.dispute.card(),
        history.card(),
        distributions.card(),
        correlations.matrix.card(),
        correlations.scatter.card(),
    )


def refine() -> Component:
    forms = [
        labelling.selection.card(below=labelling.label_form()),
        model.model.card(below=model.retrain_form()),
        model.recluster_form.card(),
        settings_form.card(),
    ]
    views = [
        gauge_map.card(),
        history.card(),
        labelling.label_list.card(),
        version_list.card(),
        evidence.card(),
        comparison.card(),
    ]
    return _board("refine", box(forms, "forms"), box(views, "views"))


def _board(phase: str, *cards: Component) -> Component:
    return board(f"rivers-{phase}", cards, drawer("late", late_records), about="station")


page = Page(
    pipeline="rivers",
    title="Rivers",
    records="readings",
    activity=("summary", "troubles"),
    breadth="stations",
    phases={"inspect": inspect, "explain": explain, "refine": refine},
    welcome=welcome,
    routes=routes,
    cold_start=(
        timedelta(days=1),
        "Under a day of history so far, so floods, blooms and drift may be missed.",
    ),
)
