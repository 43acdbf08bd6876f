"""Its layout, and its scene."""

from dash import html
from dash.development.base_component import Component

from dashboards.alerts.cameras import camera_form, camera_list
from dashboards.alerts.channels import channel_form, channel_list
from dashboards.alerts.episodes import episode_list
from dashboards.alerts.form import rule_form
from dashboards.alerts.links import PATH
from dashboards.alerts.pictures import routes
from dashboards.alerts.rules import rule_list
from dashboards.shell.scene import Overview, Query, Scene
from dashboards.shell.widgets import box
from vastream.tasks.alerts import episodes
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.alerts.frames import SHOTS
from vastream.tasks.alerts.outbox import OUTBOXES
from vastream.tasks.alerts.rule import RULES
from vastream.tasks.alerts.running import TROUBLES
from vastream.tasks.cameras import CAMERAS
from vastream.tasks.feeds.listing import FEEDS


def layout() -> Component:
    forms = [rule_form.card(), channel_list.card(below=channel_form()), camera_list.card(below=camera_form())]
    columns = [box([episode_list.card(), rule_list.card()], "column"), box(forms, "column")]
    return html.Div(columns, id="alerts-board", className="board", disable_n_clicks=True)


def scene(query: Query) -> Scene:
    changes = [each.changes() for each in (RULES, TROUBLES, CHANNELS, OUTBOXES, CAMERAS, SHOTS, FEEDS)]
    return Scene.of(query, (episodes.news(), changes, [each.is_muted for each in RULES.all()]))


page = Overview(PATH, layout, scene, list, routes)
