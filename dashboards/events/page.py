"""Which panels each phase has. assets/events.css places them."""

from dash.development.base_component import Component

from dashboards.events import pairs, scores, words
from dashboards.events.comparison import comparison
from dashboards.events.filters import filters
from dashboards.events.forces import forces
from dashboards.events.marks import mark_list
from dashboards.events.posts import late_posts, posts
from dashboards.events.ranking import ranking
from dashboards.events.sankey import sankey
from dashboards.events.story import story
from dashboards.events.welcome import routes, welcome
from dashboards.events.world import event_map
from dashboards.shell.drawer import board, drawer
from dashboards.shell.evidence import evidence
from dashboards.shell.page import Page
from dashboards.shell.settings_form import settings_form
from dashboards.shell.versions import version_list


def inspect() -> Component:
    return _board("inspect", ranking.card(filters()), event_map.card(), story.card(), sankey.card(), forces())


def explain() -> Component:
    return _board(
        "explain",
        ranking.card(filters()),
        scores.funnel.card(),
        scores.event_checks.card(),
        words.changes.card(),
        scores.why.card(scores.word_box()),
        words.history.card(),
        pairs.distribution.card(),
        pairs.pair_list.card(),
        scores.misses.card(),
    )


def refine() -> Component:
    return _board(
        "refine",
        settings_form.card(),
        evidence.card(),
        mark_list.card(),
        version_list.card(),
        comparison.card(),
    )


def _board(phase: str, *cards: Component) -> Component:
    return board(f"events-{phase}", cards, drawer("posts", posts), drawer("late", late_posts), about="event")


page = Page(
    pipeline="events",
    title="Events",
    records="posts",
    activity=("summary", "posts_in_events"),
    phases={"inspect": inspect, "explain": explain, "refine": refine},
    welcome=welcome,
    routes=routes,
    cold_start=(2, "There is little history yet, so what is ordinary may stand out."),
)
