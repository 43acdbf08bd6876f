"""The phases, and the time bar: live, pause, step and scrub."""

import dash_mantine_components as dmc
import numpy as np
from dash import dcc, html
from dash.development.base_component import Component

from dashboards.shell.page import Page
from dashboards.shell.scene import Position
from dashboards.shell.widgets import box, change, icon, labelled, link, sparkline, text
from dashboards.shell.wording import span, stamp
from vastream.tasks.streams import Status

# About a pixel each. The step buttons reach the windows between.
_STOPS = 500


def timebar(page: Page, phase: str, status: Status, at: Position) -> Component:
    phases = [
        link(name.title(), change(phase=name), "phase chosen" if name == phase else "phase")
        for name in page.phases
    ]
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
    rows = np.unique([at.row, *np.linspace(0, at.windows.height - 1, _STOPS).round().astype(int)])
    stops = [stamp(start) for start in at.windows["start"].gather(rows)]
    current = int(rows.searchsorted(at.row))
    slider = dmc.Slider(
        id={"scrubber": "time"},
        value=current,
        max=max(len(stops) - 1, 1),
        size="xs",
        thumbSize=14,
        thumbLabel="Window",
        label={"function": "stopLabel", "options": {"stops": stops}},
    )
    activity = sparkline(at.windows["activity"].to_list(), f"Activity in {page.records}, window by window")
    return box([activity, slider, dcc.Store({"stops": "time"}, data=[stops, current])], "scrubber")
