"""Its layout, and its scene."""

from dash import html
from dash.development.base_component import Component

from dashboards.shell.scene import Overview, Query, Scene
from dashboards.sources.feeds import feed_list, removal
from dashboards.sources.form import feed_form
from vastream.tasks.feeds.listing import standings


def layout() -> Component:
    cards = [feed_list.card(below=removal.slot()), feed_form.card()]
    return html.Div(cards, id="sources-board", className="board", disable_n_clicks=True)


def scene(query: Query) -> Scene:
    signs = [
        (it.subscription.name, it.state, it.next_try, it.progress.but(place={}, silences=()))
        for it in standings()
    ]
    return Scene.of(query, signs)


page = Overview("/sources", layout, scene, list)
