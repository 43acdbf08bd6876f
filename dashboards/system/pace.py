"""The chosen stream's last hour: its rate, its lag, and where a window's time goes."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl
from dash.development.base_component import Component

from dashboards.shell.charts import (
    BLUE,
    GREEN,
    ORANGE,
    PURPLE,
    TIME_AXIS,
    Trace,
    chart,
    plot,
    titled,
    translucent,
)
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box
from dashboards.system.readable import briefly, chosen
from vastream.core.errors import VastreamError
from vastream.core.wording import figure
from vastream.engines.meter import STAGES
from vastream.tasks.system.figures import figures
from vastream.tasks.system.pace import Pace

_LOOKS = ((PURPLE, "."), (GREEN, "/"), (BLUE, ""), (ORANGE, "\\"))
_LEAST_SPAN, _MINUTE = timedelta(minutes=10), timedelta(minutes=1)


def _pace(scene: Scene) -> Pace:
    if (pace := (flow := chosen(scene)).pace) is None:
        raise VastreamError(flow.error or "the series store does not answer.")
    if pace.backlog.is_empty():
        raise Blank(f"No worker has had anything to do for {flow.name} in the last hour.")
    return pace


@panel("system-rate", "Rate", lambda scene: _pace(scene).rates)
def rate_chart(scene: Scene) -> list[Component]:
    rates = _pace(scene).rates
    line = _line(rates, "rate", [f"{figure(each)} records a second" for each in rates["rate"]])
    return _chart("system-rate", f"What {scene.stream} took in, by minute.", rates, [line], "Records / s")


@panel("system-lag", "Lag", lambda scene: _pace(scene).backlog)
def lag_chart(scene: Scene) -> list[Component]:
    backlog = _pace(scene).backlog
    if (lags := backlog.drop_nulls("lag")).height:
        line = _line(lags, "lag", [f"{briefly(each)} behind" for each in lags["lag"]])
        return _chart("system-lag", "From its newest record to the clock.", lags, [line], "Seconds")
    line = _line(backlog, "waiting", [f"{each or 0:,.0f} waiting" for each in backlog["waiting"]])
    why = "Simulated time has no lag" if chosen(scene).simulated else "No record came"
    return _chart("system-lag", f"{why}: this is what waited in its log.", backlog, [line], "Entries waiting")


@panel("system-stages", "Time a window, by stage", lambda scene: _pace(scene).stages)
def stage_chart(scene: Scene) -> list[Component]:
    if (stages := (pace := _pace(scene)).stages).is_empty():
        raise Blank(f"No window of {scene.stream} has closed in the last hour.")
    means = pace.window_seconds
    bars = [
        {
            "type": "bar",
            "name": stage,
            "x": _times(stages),
            "y": stages[stage].to_list(),
            "width": 0.8 * _MINUTE / timedelta(milliseconds=1),
            "hovertext": [f"{stage}: {briefly(each)}" for each in stages[stage]],
            "marker": {"color": colour, "pattern": {"shape": shape, "size": 5, "fillmode": "overlay"}},
        }
        for stage, (colour, shape) in zip(STAGES, _LOOKS, strict=True)
    ]
    most = max(means, key=means.__getitem__)
    about = f"{briefly(sum(means.values()))} on average, of which {briefly(means[most])} {most}."
    return _chart("system-stages", about, stages, bars, "Seconds")


def _line(rows: pl.DataFrame, column: str, tips: Sequence[str]) -> Trace:
    return {
        "x": _times(rows),
        "y": rows[column].to_list(),
        "hovertext": tips,
        "mode": "lines+markers",
        "line": {"color": BLUE, "width": 2},
        "marker": {"size": 4},
        "fill": "tozeroy",
        "fillcolor": translucent(BLUE, 0.12),
        "cliponaxis": False,
    }


def _times(rows: pl.DataFrame) -> list[str]:
    return rows["time"].dt.to_string("%F %T").to_list()


def _chart(name: str, about: str, rows: pl.DataFrame, traces: list[Trace], unit: str) -> list[Component]:
    end = figures().time.replace(second=0, microsecond=0) + _MINUTE
    shown = [f"{each:%Y-%m-%d %H:%M:%S}" for each in (min(rows["time"][0] - _MINUTE, end - _LEAST_SPAN), end)]
    across = TIME_AXIS | {"range": shown, "tickformat": "%H:%M", "nticks": 6, "ticklabelstandoff": 6}
    up = titled(unit, rangemode="nonnegative", nticks=5, ticklabelstandoff=4)
    return [
        box(about, "about"),
        chart(name, plot(traces, across, up, barmode="stack", showlegend=len(traces) > 1)),
    ]
