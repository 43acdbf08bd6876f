"""Histograms with their cumulative line, and the commonest values. Either may be stacked by a colour.

An estimate has error bars on the totals, and is pale where it has none.
"""

from typing import Any

import numpy as np
from dash.development.base_component import Component

from dashboards.explore.amounts import SURE, amount, has_interval, scaled
from dashboards.explore.scales import choices, colours, graph, labels, scale, thinned
from dashboards.shell.charts import BLUE, GREY, ORANGE, Trace, plain, plot, tip, titled
from dashboards.shell.words import percent
from vastream.core.wording import counted
from vastream.tables.encoding import Array
from vastream.tasks.explore.axes import Axis
from vastream.tasks.explore.charts import Picture, points_per_bar
from vastream.tasks.explore.sampling import Sampling

# Plotly would leave room below zero for the error bars' marks.
_ROWS = titled("Rows", rangemode="nonnegative")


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
        f"{_share(each / rising[-1], picture)} are here or below"
        for each in rising[finer - 1 :: finer].tolist()
    ]
    shares: dict[str, Any] = {
        "overlaying": "y",
        "side": "right",
        "range": [0, 1.02],
        "ticktext": ["0", "50%", "100%"],
        "tickvals": [0, 0.5, 1],
    }
    shares |= {"showgrid": False, "zeroline": False, "fixedrange": True, "automargin": True}
    traces = [*_bars(axis, colour, counts, notes, picture.sampling, "x", "y"), line]
    figure = plot(traces, scale(axis), _ROWS, yaxis2=titled("Cumulative", **shares), **_style(colour, "h"))
    return graph(name, figure, x=choices(axis))


def commonest(name: str, picture: Picture) -> Component:
    counts, (axis, *colour) = picture.value.counts, picture.axes
    counts = counts.reshape(len(counts), -1)
    notes = [
        f"{_share(each / counts.sum(), picture)} of the rows" for each in counts[1:-1].sum(axis=1).tolist()
    ]
    names = scale(axis, letters=30) | {"range": [max(len(notes), 4), 0], "title": None}
    figure = plot(
        _bars(axis, colour, counts[1:-1], notes, picture.sampling, "y", "x"),
        _ROWS,
        names,
        **_style(colour, "v"),
    )
    return graph(name, figure, y=choices(axis))


def _bars(
    axis: Axis,
    colour: list[Axis],
    counts: Array,
    notes: list[str],
    sampling: Sampling | None,
    along: str,
    up: str,
) -> list[Trace]:
    names, shades = (labels(colour[0], 24), colours(colour[0])) if colour else ([""], [BLUE])
    titles, totals = labels(axis)[1:-1], counts.sum(axis=1)
    opacity = {"opacity": [1 if has_interval(it, sampling) else 0.45 for it in totals]} if sampling else {}
    wholes = [
        [f"in all, {amount(it, sampling, 'row')}"] if sampling and colour else [] for it in totals.tolist()
    ]
    bars: list[Trace] = [
        {
            "type": "bar",
            "name": plain(name),
            "orientation": "v" if along == "x" else "h",
            along: [at + 0.5 for at in range(len(rows))],
            up: scaled(np.array(rows), sampling).tolist(),
            "width": 0.92 if along == "x" else 0.75,
            "marker": {"color": shade, **opacity},
            "hovertext": [
                tip(title, name, *_said(count, sampling), *whole, note)
                for title, count, whole, note in zip(titles, rows, wholes, notes, strict=True)
            ],
        }
        for name, shade, rows in zip(names, shades, counts.T.tolist(), strict=True)
        if any(rows)
    ]
    return [*bars, _errors(totals, sampling, along, up)] if sampling else bars


def _errors(totals: Array, sampling: Sampling, along: str, up: str) -> Trace:
    low, high = sampling.interval(totals)
    at = np.flatnonzero(~np.isnan(low))
    middle = sampling.scaled(totals[at])
    return {
        "mode": "markers",
        along: (at + 0.5).tolist(),
        up: middle.tolist(),
        f"error_{up}": {
            "array": (high[at] - middle).round().tolist(),
            "arrayminus": (middle - low[at]).round().tolist(),
            "thickness": 1.2,
            "width": 2.5 if along == "x" else 4,
        },
        "marker": {"opacity": 0},
        "hoverinfo": "skip",
    }


def _said(count: int, sampling: Sampling | None) -> list[str]:
    if sampling is None:
        return [counted(count, "row")]
    if has_interval(count, sampling):
        return [f"{amount(count, sampling, 'row')} ({SURE} interval)"]
    if not count:
        return ["none in the sample, so no interval"]
    return [amount(count, sampling, "row"), f"only {count} in the sample: too few for an interval"]


def _share(share: float, picture: Picture) -> str:
    return f"about {percent(share)}" if picture.sampling and share >= 0.001 else percent(share)


def _style(colour: list[Axis], brush: str) -> dict[str, Any]:
    """Without colours the whole height answers, so that a bar too low to see can be clicked."""
    hover = "closest" if colour else "x" if brush == "h" else "y"
    return {"barmode": "stack", "showlegend": False, "selectdirection": brush, "hovermode": hover}
