"""Its layout, and its scene."""

from dash.development.base_component import Component

from dashboards.shell.access import ADMIN, may
from dashboards.shell.paths import TEAM
from dashboards.shell.scene import Overview, Query, Scene
from dashboards.shell.widgets import grid
from dashboards.team import account, people
from dashboards.team.signing_in import routes
from vastream.tasks.team import audit
from vastream.tasks.team.users import USERS


def layout() -> Component:
    admin = [people.user_list.card(below=people.user_form()), people.trail.card()] if may(ADMIN) else []
    return grid("team-board", [*account.cards(), *admin])


def scene(query: Query) -> Scene:
    return Scene.of(query, (USERS.changes(), audit.news()))


page = Overview(TEAM, layout, scene, list, routes)
