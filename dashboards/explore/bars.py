"""Histograms with their cumulative line, and the commonest values. Either may be stacked by a colour."""

from typing import Any

import numpy as np
from dash.development.base_component import Component

from dashboards.explore.scales import choices, colours, graph, labels, scale, thinned
from dashboards.explore.words import percent
from dashboards.shell.charts import BLUE, GREY, ORANGE, Trace, plain, plot, tip, titled
from vastream.core.wording import counted
from vastream.tables.encoding import Array
from vastream.tasks.explore.axes import Axis
from vastream.tasks.explore.charts import Picture, points_per_bar


def histogram(name: str, picture: Picture) -> Component:
    fine, (axis, *colour) = picture.value.counts[1:-1], picture.axes
    finer = points_per_bar(axis.type)
    axis, rising = thinned(axis, finer), fine.reshape(len(fine), -1).sum(axis=1).cumsum()
    counts = fine.reshape(len(fine) // finer, finer, -1).sum(axis=1)
    line = {
        "x": (np.arange(len(rising) + 1) / finer).tolist(),
        "y": np.r_[0, rising / rising[-1]].round(4).tolist(),
        "yaxis": "y2",
        "mode": "lines",
        "line": {"color": GREY if colour else ORANGE, "width": 2},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    notes = [
        f"{percent(each / rising[-1])} are here or below" for each in rising[finer - 1 :: finer].tolist()
    ]
    shares: dict[str, Any] = {
        "overlaying": "y",
        "side": "right",
        "range": [0, 1.02],
        "ticktext": ["0", "50%", "100%"],
        "tickvals": [0, 0.5, 1],
    }
    shares |= {"showgrid": False, "zeroline": False, "fixedrange": True, "automargin": True}
    traces = [*_bars(axis, colour, counts, notes, "x", "y"), line]
    figure = plot(
        traces, scale(axis), titled("Rows"), yaxis2=titled("Cumulative", **shares), **_style(colour, "h")
    )
    return graph(name, figure, x=choices(axis))


def commonest(name: str, picture: Picture) -> Component:
    counts, (axis, *colour) = picture.value.counts, picture.axes
    counts = counts.reshape(len(counts), -1)
    notes = [f"{percent(each / counts.sum())} of the rows" for each in counts[1:-1].sum(axis=1).tolist()]
    names = scale(axis, letters=30) | {"range": [max(len(notes), 4), 0], "title": None}
    figure = plot(
        _bars(axis, colour, counts[1:-1], notes, "y", "x"), titled("Rows"), names, **_style(colour, "v")
    )
    return graph(name, figure, y=choices(axis))


def _bars(
    axis: Axis, colour: list[Axis], counts: Array, notes: list[str], along: str, up: str
) -> list[Trace]:
    names, shades = (labels(colour[0], 24), colours(colour[0])) if colour else ([""], [BLUE])
    titles = labels(axis)[1:-1]
    return [
        {
            "type": "bar",
            "name": plain(name),
            "orientation": "v" if along == "x" else "h",
            along: [at + 0.5 for at in range(len(rows))],
            up: rows,
            "width": 0.92 if along == "x" else 0.75,
            "marker": {"color": shade},
            "hovertext": [
                tip(title, name, counted(count, "row"), note)
                for title, count, note in zip(titles, rows, notes, strict=True)
            ],
        }
        for name, shade, rows in zip(names, shades, counts.T.tolist(), strict=True)
        if any(rows)
    ]


def _style(colour: list[Axis], brush: str) -> dict[str, Any]:
    """Without colours the whole height answers, so that a bar too low to see can be clicked."""
    hover = "closest" if colour else "x" if brush == "h" else "y"
    return {"barmode": "stack", "showlegend": False, "selectdirection": brush, "hovermode": hover}
