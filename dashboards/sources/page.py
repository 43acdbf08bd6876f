"""Its layout, and its scene."""

from dash.development.base_component import Component

from dashboards.shell.paths import SOURCES
from dashboards.shell.scene import Overview, Query, Scene
from dashboards.shell.widgets import grid
from dashboards.sources.feeds import feed_list
from dashboards.sources.form import feed_form
from vastream.tasks.feeds.listing import standings


def layout() -> Component:
    return grid("sources-board", [feed_list.card(), feed_form.card()])


def scene(query: Query) -> Scene:
    signs = [
        (it.subscription.name, it.state, it.next_try, it.progress.but(place={}, silences=()))
        for it in standings()
    ]
    return Scene.of(query, signs)


page = Overview(SOURCES, layout, scene, list)
