"""The parts of the app that never change: the header, and the places that the pulse fills."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, may, visitor
from dashboards.shell.charts import FONT
from dashboards.shell.page import Page
from dashboards.shell.paths import TEAM, TITLES
from dashboards.shell.together import share_drawer
from dashboards.shell.widgets import SELECT, Tag, box, change, control, icon, labelled, link, text, way

PULSE_MILLISECONDS = 1_000

_THEME = {
    "fontFamily": FONT,
    "defaultRadius": "md",
    "primaryShade": 8,
    "respectReducedMotion": True,
    "components": {"Notification": {"defaultProps": {"closeButtonProps": labelled("Close the message")}}},
}


def index(template: str) -> str:
    named = template.replace("<html>", '<html lang="en">')
    return named.replace("{%favicon%}", '<link rel="icon" href="/assets/icons/logo.svg">')


def layout() -> Component:
    stores = [dcc.Store(id=name) for name in ("address", "change", "scene", "shown", "drawn")]
    stores.append(dcc.Store(id="name", storage_type="local"))
    offline = box("The server does not answer. This is the last that it sent.", "notice failed offline")
    places = [html.Div(id=each, disable_n_clicks=True) for each in ("timebar", "notices", "body")]
    main = Tag("Main", [offline, *places], id="content", tabIndex=-1)
    parts = [_header(), main, share_drawer(), *stores, dcc.Interval(id="pulse", interval=PULSE_MILLISECONDS)]
    toasts = dmc.NotificationContainer(id="toasts", position="bottom-right", autoClose=10_000)
    provider: Component = dmc.MantineProvider([*parts, toasts], theme=_THEME, defaultColorScheme="auto")
    return provider


def navigation(pages: Sequence[Page], shown: str) -> list[Component]:
    """With the page's heading, for those who listen to it."""
    titles = {f"/{each.pipeline}": each.title for each in pages} | TITLES
    here: dict[str, Any] = {"aria-current": "page"}
    # The way to the team is among the tools.
    ways = [
        way(title, path, "", **(here if path == shown else {}))
        for path, title in titles.items()
        if path != TEAM
    ]
    heading = Tag("H1", titles.get(shown, "vastream"), className="unseen")
    return [heading, Tag("Nav", ways, **labelled("Pages"))]


def _header() -> Component:
    name = html.A([html.Img(src="/assets/icons/logo.svg", alt=""), "vastream"], href="/", className="brand")
    streams = dmc.Select(id=control("stream"), placeholder="Choose a stream", **SELECT, **labelled("Stream"))
    add = link(
        [icon("plus"), text("Add data", "wide")], change(phase="add"), "button adding", **labelled("Add data")
    )
    theme = dmc.ColorSchemeToggle(
        lightIcon=icon("sun"), darkIcon=icon("moon"), variant="default", size=36, **labelled("Light or dark")
    )
    share = html.Button(
        [icon("share"), text("Share", "wide")], id="open-share", className="button", **labelled("Share")
    )
    who = visitor().name if visitor().signed_in else "Team"
    team = html.A(
        [icon("user"), text(who, "wide")], href=TEAM, className="button", **labelled(f"{who}: account")
    )
    tools = [streams, *[add] * may(ANALYST), share, team, theme]
    skip = way(["Skip to the page", text("] and [ go from card to card", "dim")], "#content", "skip")
    return html.Header([skip, name, html.Div(id="pages"), box(tools, "tools")], className="top")
