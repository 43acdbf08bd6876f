"""What the address says on the Rivers page."""

import math
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from dashboards.shell.panels import Blank
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import change, link
from vastream.core.windows import format_duration
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.statuses import STATUSES
from vastream.tasks.rivers.stations import inside, matching, standings

Station = dict[str, Any]

PERIODS = {format_duration(each): each for each in (timedelta(days) for days in (1, 3, 7, 30, 366))}
NO_FILTERS = change(q="", only="", lasso="", within="")
_MAX_CORNERS = 200


def grouping(scene: Scene) -> str:
    """The column that colours the stations."""
    return "cluster" if scene.text("by") == "cluster" else "status"


def groups(rows: pl.DataFrame, by: str) -> list[Any]:
    return list(STATUSES) if by == "status" else rows[by].drop_nulls().unique().sort().to_list()


def period(scene: Scene) -> timedelta:
    """By default, long enough for two dozen windows."""
    enough = (each for each in PERIODS.values() if each >= 24 * scene.moment.settings.window)
    return PERIODS.get(scene.text("period")) or next(enough, max(PERIODS.values()))


def lasso(scene: Scene) -> list[tuple[float, float]]:
    numbers = _numbers(scene.text("lasso"))[: 2 * _MAX_CORNERS]
    return list(zip(numbers[::2], numbers[1::2], strict=False)) if len(numbers) >= 6 else []


def within(scene: Scene) -> tuple[str, float, float] | None:
    """An attribute, and the range of it that was clicked."""
    name, _, ends = scene.text("within").partition(",")
    numbers = _numbers(ends)
    return (name, numbers[0], numbers[1]) if name in ATTRIBUTES and len(numbers) == 2 else None


def only(scene: Scene, rows: pl.DataFrame) -> pl.DataFrame:
    """Those of the chosen status or cluster."""
    wanted = scene.text("only")
    return (
        rows.filter(pl.col("status" if wanted in STATUSES else "cluster").cast(pl.String) == wanted)
        if wanted
        else rows
    )


def narrowed(scene: Scene) -> pl.DataFrame:
    """The stations that pass every filter but `only`, worst first."""
    rows = matching(standings(scene.moment), scene.text("q"))
    if ends := within(scene):
        rows = rows.filter(pl.col(ends[0]).is_between(*ends[1:]))
    return inside(rows, corners) if (corners := lasso(scene)) else rows


def listed(scene: Scene) -> pl.DataFrame:
    return only(scene, narrowed(scene))


def chosen(scene: Scene) -> pl.DataFrame:
    """The row of the address's station, else of the worst that is listed. It may have none."""
    wanted = scene.text("station")
    return standings(scene.moment).filter(station=wanted) if wanted else listed(scene).head(1)


def in_focus(scene: Scene) -> Station:
    if (row := chosen(scene)).is_empty():
        raise (
            Blank("That station has not reported lately. Choose another, or another time.")
            if scene.text("station")
            else no_match()
        )
    return row.row(0, named=True)


def no_match() -> Blank:
    return Blank(["No station matches the filters.", link("Clear them", NO_FILTERS)])


def brushed(scene: Scene) -> tuple[datetime, datetime]:
    """The range to label: as given, else the window."""
    return scene.time("from") or scene.moment.window.start, scene.time("to") or scene.moment.window.end


def choose(station: str) -> str:
    return change(station=station, series="")


def called(station: Station) -> str:
    return str(station["name"] or station["station"])


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(each) for each in text.split(",")]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []
