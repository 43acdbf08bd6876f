"""The way from another page to a new rule."""

from urllib.parse import urlencode

from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, may
from dashboards.shell.paths import ALERTS
from dashboards.shell.widgets import way


def alert_me(
    kind: str, label: str = "Alert me", look: str = "link alert-me", **fields: str
) -> list[Component]:
    """To the form, filled with these fields. Nothing for those who cannot add a rule."""
    filled = urlencode({"kind": kind} | {name: each for name, each in fields.items() if each}, safe=",")
    return [way(label, f"{ALERTS}?{filled}", look, title="Make a rule of this")] if may(ANALYST) else []
