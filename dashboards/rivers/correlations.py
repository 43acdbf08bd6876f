"""The correlation matrix of the attributes, and the scatter plot of any of its cells (T4)."""

import polars as pl
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.rivers.looks import look, number
from dashboards.rivers.population import about, over_time, population
from dashboards.shell.charts import (
    BLUE,
    ORANGE,
    RED,
    Figure,
    Trace,
    chart,
    plot,
    tip,
    titled,
    translucent,
)
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, choice, table
from vastream.core.wording import stamp, when
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.titles import summed, title
from vastream.tasks.rivers.reasons import correlations, measured, on_scale

_POINTS_A_GROUP = 400


def _pairs(scene: Scene) -> pl.DataFrame:
    rows = population(scene)
    found = correlations(rows, measured(rows, list(ATTRIBUTES)))
    if found["rho"].null_count() == found.height:
        raise Blank("A correlation needs two attributes that vary. There are not two here.")
    return found


def _pair(scene: Scene) -> tuple[str, str, float | None]:
    """That of the address, else the strongest."""
    pairs = _pairs(scene).sort(pl.col("rho").abs(), descending=True, nulls_last=True, maintain_order=True)
    wanted = pairs.filter(pl.concat_str("x", "y", separator=",") == scene.text("pair"))
    x, y, rho = pl.concat([wanted, pairs])["x", "y", "rho"].row(0)
    return x, y, rho


@panel("correlations", "Correlations", _pairs)
def matrix(scene: Scene) -> list[Component]:
    pairs, chosen = _pairs(scene), _pair(scene)[:2]
    cells = {(x, y): rho for x, y, rho in pairs["x", "y", "rho"].rows()}
    across, down = (pairs[side].unique(maintain_order=True).to_list() for side in "xy")
    rows = [
        [title(y), *(_cell(x, y, cells[x, y], (x, y) == chosen) if (x, y) in cells else "" for x in across)]
        for y in down
    ]
    head = ["", *(box(title(x), "upright") for x in across)]
    return [about(scene, "Spearman's rank correlation for"), table(head, rows)]


def _cell(x: str, y: str, rho: float | None, chosen: bool) -> Component:
    shade = {"background": translucent(BLUE if (rho or 0) > 0 else RED, round(abs(rho or 0) * 0.6, 2))}
    label = "–" if rho is None else f"{round(rho, 2) + 0:.2f}".replace("-", "−")
    return choice(
        label,
        change(pair=f"{x},{y}"),
        "cell",
        chosen,
        style=shade,
        title=f"{title(x)} and {title(y)}",
    )


def _points(scene: Scene) -> pl.DataFrame:
    x, y, _ = _pair(scene)
    return population(scene).select("station", "time", view.grouping(scene), x, y).drop_nulls()


@panel("scatter", "Scatter plot", _points)
def scatter(scene: Scene) -> list[Component]:
    (x, y, rho), rows = _pair(scene), _points(scene)
    figure = scatter_figure(rows, view.chosen(scene), x, y, view.grouping(scene), over_time=over_time(scene))
    sampled = f" Up to {_POINTS_A_GROUP} of each group are drawn." * (rows.height > _POINTS_A_GROUP)
    strength = "unknown" if rho is None else f"{rho:.2f}"
    said = f"Rank correlation {strength}. Click the matrix for another pair.{sampled}"
    return [box(said, "about"), chart("scatter", figure)]


def scatter_figure(
    rows: pl.DataFrame, station: pl.DataFrame, x: str, y: str, by: str, *, over_time: bool
) -> Figure:
    traces: list[Trace] = []
    for group in reversed(view.groups(rows, by)):
        some, found = rows.filter(pl.col(by) == group).sort("station", "time"), look(group)
        points = some.gather_every(some.height // _POINTS_A_GROUP + 1).to_dicts()
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": found.title,
                "x": [float(f"{each[x]:.5g}") for each in points],
                "y": [float(f"{each[y]:.5g}") for each in points],
                "marker": {"color": found.colour, "symbol": found.symbol, "size": 5, "opacity": 0.7},
                "hovertext": [
                    tip(each["station"], f"{when(each['time'])} UTC: {number(each[x])}, {number(each[y])}")
                    for each in points
                ],
                "customdata": [
                    change(at=stamp(each["time"])) if over_time else view.choose(each["station"])
                    for each in points
                ],
            }
        )
    ring = {"symbol": "circle-open", "size": 16, "color": ORANGE, "line": {"width": 3}}
    traces.append(
        {
            "type": "scatter",
            "mode": "markers",
            "name": "Selected",
            "x": station[x].to_list(),
            "y": station[y].to_list(),
            "marker": ring,
            "hoverinfo": "skip",
        }
    )
    across, up = (
        titled(summed(name), **({"type": "log", "dtick": 1} if on_scale(name, rows[name])[1] else {}))
        for name in (x, y)
    )
    return plot(traces, across, up)
