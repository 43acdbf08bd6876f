"""The phases, and the time bar: live, pause, step and scrub."""

from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from dashboards.shell.page import Page
from dashboards.shell.scene import Position
from dashboards.shell.widgets import box, change, icon, labelled, link, sparkline, tabs, text
from vastream.core.wording import span, stamp
from vastream.tasks.status import Status

# About a pixel each. The step buttons reach the windows between.
_STOPS = 500


def timebar(page: Page, phase: str, status: Status, at: Position) -> Component:
    phases = tabs("phase", {each: each.title() for each in page.phases}, phase)
    window = html.Time(span(at.scene.moment.window), dateTime=at.scene.start, id="window")
    steps = [_step(at, -1, "chevron-left", "Previous window"), _step(at, 1, "chevron-right", "Next window")]
    return box(
        [
            html.Nav(phases, className="phases", **labelled("Phase")),
            box([steps[0], _play(status, at), steps[1], window], "transport"),
            _scrubber(page, at),
        ],
        "timebar",
    )


def _step(at: Position, by: int, picture: str, label: str) -> Component:
    row = min(max(at.row + by, 0), at.windows.height - 1)
    to = change(at=stamp(at.windows["start"][row]))
    return link(icon(picture), to, "button", disabled=row == at.row, title=label, **labelled(label))


def _play(status: Status, at: Position) -> Component:
    if at.scene.time("at"):
        label = "Go live" if status.arriving else "Latest"
        return link([icon("player-play"), label], change(at=""), "button play")
    if not status.arriving:
        return link("At rest", "", "button play", disabled=True, title="No records are arriving")
    pause = change(at=stamp(at.scene.moment.window.start))
    return link([text("", "dot"), "Live", icon("player-pause")], pause, "button play", **labelled("Pause"))


def _scrubber(page: Page, at: Position) -> Component:
    """assets/scrubber.js works it."""
    count = at.windows.height
    rows = np.unique(np.linspace(0, count - 1, _STOPS).round().astype(int))
    wiring: dict[str, Any] = {
        "data-stops": " ".join(map(stamp, at.windows["start"].gather(rows))),
        "aria-label": "Time",
        "aria-valuemin": 1,
        "aria-valuemax": count,
        "aria-valuenow": at.row + 1,
        "aria-valuetext": span(at.scene.moment.window),
    }
    return html.Div(
        sparkline(at.windows["activity"].to_list(), f"Activity in {page.records}, window by window"),
        className="scrubber",
        role="slider",
        tabIndex=0,
        style={"--at": (at.row + 0.5) / count},
        disable_n_clicks=True,
        **wiring,
    )
