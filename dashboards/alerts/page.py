"""Its layout, and its scene."""

from dash.development.base_component import Component

from dashboards.alerts.cameras import camera_form, camera_list
from dashboards.alerts.channels import channel_form, channel_list
from dashboards.alerts.episodes import episode_list
from dashboards.alerts.form import rule_form
from dashboards.alerts.pictures import routes
from dashboards.alerts.rules import rule_list
from dashboards.shell.paths import ALERTS
from dashboards.shell.scene import Overview, Query, Scene
from dashboards.shell.widgets import box, grid
from vastream.tasks.alerts import episodes
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.alerts.frames import SHOTS
from vastream.tasks.alerts.outbox import OUTBOXES
from vastream.tasks.alerts.rule import RULES
from vastream.tasks.alerts.running import TROUBLES
from vastream.tasks.cameras import CAMERAS
from vastream.tasks.feeds.listing import FEEDS


def layout() -> Component:
    setup = [rule_list.card(), channel_list.card(below=channel_form()), camera_list.card(below=camera_form())]
    columns = [episode_list.card(), box(setup, "column"), rule_form.card()]
    return grid("alerts-board", columns)


def scene(query: Query) -> Scene:
    changes = [each.changes() for each in (RULES, TROUBLES, CHANNELS, OUTBOXES, CAMERAS, SHOTS, FEEDS)]
    return Scene.of(query, (episodes.news(), changes, [each.is_muted for each in RULES.all()]))


page = Overview(ALERTS, layout, scene, list, routes)
