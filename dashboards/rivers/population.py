"""The rows that distributions and correlations are drawn from: all stations now, or one over its period."""

import polars as pl
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link
from vastream.core.wording import counted, length
from vastream.tasks.rivers.history import rows_of
from vastream.tasks.rivers.stations import standings

# Fewer stations make no distribution.
_MANY = 30


def over_time(scene: Scene) -> bool:
    return (scene.text("over") or ("time" if standings(scene.moment).height < _MANY else "")) == "time"


def population(scene: Scene) -> pl.DataFrame:
    if not over_time(scene):
        return standings(scene.moment)
    station, period = view.in_focus(scene)["station"], view.period(scene)
    statuses, clusters = (rows_of(scene.moment, table, station, period) for table in ("statuses", "clusters"))
    return statuses.join(clusters["window_start", "cluster"], "window_start", "left", maintain_order="left")


def about(scene: Scene, what: str) -> Component:
    if over_time(scene):
        said = f"{view.in_focus(scene)['station']} over the last {length(view.period(scene))}"
        other = link("Show all stations now", change(over="stations"))
    else:
        said = f"{counted(population(scene).height, 'station')} now"
        other = link("Show the selected station over time", change(over="time"))
    return box([f"{what} {said}. ", other], "about")
