"""Its layout, and its scene."""

from dash import html
from dash.development.base_component import Component

from dashboards.shell.access import ADMIN, may
from dashboards.shell.frame import TEAM
from dashboards.shell.scene import Overview, Query, Scene
from dashboards.team import account, people
from dashboards.team.signing_in import routes
from vastream.tasks.team import audit
from vastream.tasks.team.users import USERS


def layout() -> Component:
    admin = [people.user_list.card(below=people.user_form()), people.trail.card()] if may(ADMIN) else []
    return html.Div([*account.cards(), *admin], id="team-board", className="board", disable_n_clicks=True)


def scene(query: Query) -> Scene:
    return Scene.of(query, (USERS.changes(), audit.news()))


page = Overview(TEAM, layout, scene, list, routes)
