"""The parts of the app that never change: the header, and the places that the pulse fills."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, may, visitor
from dashboards.shell.charts import FONT
from dashboards.shell.page import Page
from dashboards.shell.runs import PATH
from dashboards.shell.together import share_drawer
from dashboards.shell.widgets import box, change, control, icon, labelled, link, text

EXPLORE, SQL, TEAM = "/explore", "/sql", "/team"
PULSE_MILLISECONDS = 1_000
# A select that cannot be emptied.
SELECT = {"allowDeselect": False, "checkIconPosition": "right", "rightSectionWidth": 26}

_THEME = {"fontFamily": FONT, "defaultRadius": "md", "primaryShade": 8}


def index(template: str) -> str:
    named = template.replace("<html>", '<html lang="en">')
    return named.replace("{%favicon%}", '<link rel="icon" href="/assets/icons/logo.svg">')


def layout() -> Component:
    stores = [dcc.Store(id=name) for name in ("address", "change", "scene", "shown", "drawn")]
    stores.append(dcc.Store(id="name", storage_type="local"))
    offline = box("The server does not answer. This is the last that it sent.", "notice failed offline")
    main = html.Main([offline, html.Div(id="timebar"), html.Div(id="notices"), html.Div(id="body")])
    parts = [_header(), main, share_drawer(), *stores, dcc.Interval(id="pulse", interval=PULSE_MILLISECONDS)]
    toasts = dmc.NotificationContainer(id="toasts", position="bottom-right", autoClose=10_000)
    provider: Component = dmc.MantineProvider([*parts, toasts], theme=_THEME, defaultColorScheme="auto")
    return provider


def navigation(pages: Sequence[Page], shown: str) -> list[Component]:
    current: dict[str, Any] = {"aria-current": "page"}
    titles = {f"/{each.pipeline}": each.title for each in pages}
    titles |= {EXPLORE: "Explore", SQL: "SQL", PATH: "Workflows"}
    titles |= {"/alerts": "Alerts", "/sources": "Sources", "/system": "System"}
    return [html.A(title, href=path, **(current if path == shown else {})) for path, title in titles.items()]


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
    return html.Header([name, html.Nav(id="pages"), box(tools, "tools")], className="top")
