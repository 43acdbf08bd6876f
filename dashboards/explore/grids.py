"""Rows counted on a grid: a heat map, one for each value of a third column, or a map."""

from math import log10

import numpy as np
from dash.development.base_component import Component

from dashboards.explore.amounts import rough, scaled
from dashboards.explore.scales import all_steps, choices, graph, labels, scale
from dashboards.shell.charts import Figure, plot, tip, world
from dashboards.shell.panels import Blank
from dashboards.shell.widgets import box
from vastream.sketches.bins import Ranges
from vastream.tables.encoding import Array
from vastream.tasks.explore.axes import Axis
from vastream.tasks.explore.charts import Picture
from vastream.tasks.explore.sampling import Sampling

# It grows lighter all the way, and neither end is the colour of either theme's page.
_SHADES = [[0, "#5149b0"], [0.4, "#21918c"], [0.7, "#6ccd5a"], [1, "#f5d327"]]
# Plotly offers a brush only where there is something to select.
_BRUSHABLE = {"x": [0], "y": [0], "mode": "markers", "opacity": 0, "hoverinfo": "skip"}


def heat_map(name: str, picture: Picture) -> Component:
    (across, up, *third), counts = picture.axes, picture.value.counts[1:-1, 1:-1]
    meta = {"x": choices(across), "y": choices(up)}
    if not third:
        return graph(name, _heat(across, up, counts, counts, picture.sampling, has_key=True), **meta)
    also = [each.model_dump(exclude_none=True) for each in all_steps(third[0])]
    filled, titles, multiples = np.flatnonzero(counts.any(axis=(0, 1))).tolist(), labels(third[0], 40), []
    for at in filled:
        figure = _heat(across, up, counts[..., at], counts, picture.sampling, has_key=at == filled[-1])
        multiples.append(
            box([box(titles[at], "heading"), graph(f"{name}-{at}", figure, **meta, also=also[at])], "")
        )
    return box(multiples, "multiples")


def _heat(
    across: Axis, up: Axis, counts: Array, among: Array, sampling: Sampling | None, *, has_key: bool
) -> Figure:
    rows, (xs, ys) = counts.T.tolist(), (labels(each)[1:-1] for each in (across, up))
    cells = {
        "type": "heatmap",
        "x": list(range(len(xs) + 1)),
        "y": list(range(len(ys) + 1)),
        "z": [
            [round(log10(each), 2) if each else None for each in row]
            for row in scaled(counts, sampling).T.tolist()
        ],
        "hovertext": [
            [
                tip(rough(count, sampling, "row"), x, y) if count else ""
                for count, x in zip(row, xs, strict=True)
            ]
            for row, y in zip(rows, ys, strict=True)
        ],
        "hoverongaps": False,
        **_shading(scaled(among, sampling), "z", has_key),
    }
    return plot(
        [cells, _BRUSHABLE], scale(across, 6, 12), scale(up, 7, 16), showlegend=False, selectdirection="d"
    )


def places(name: str, picture: Picture) -> Component:
    (east, north), counts = picture.axes, picture.value.counts[1:-1, 1:-1]
    assert isinstance(east.bins, Ranges)
    assert isinstance(north.bins, Ranges)
    lons, lats = np.array(east.bins.edges, float), np.array(north.bins.edges, float)
    if max(-lons[1], lons[-2] - 180) > 180 or max(-lats[1], lats[-2]) > 90:
        raise Blank("Some of these are not degrees. Keep longitudes within ±180 and latitudes within ±90.")
    # The fullest are drawn last, on top.
    x, y = np.unravel_index(
        np.argsort(counts, axis=None)[counts.size - np.count_nonzero(counts) :], counts.shape
    )
    rows, (xs, ys) = counts[x, y], (labels(each)[1:-1] for each in picture.axes)
    sizes, whole = 5 + 9 * np.sqrt(rows / rows.max()), scaled(rows, picture.sampling)
    dots = {
        "type": "scattergeo",
        "lon": ((lons[x] + lons[x + 1]) / 2).tolist(),
        "lat": ((lats[y] + lats[y + 1]) / 2).tolist(),
        "marker": {
            "size": sizes.round(1).tolist(),
            "color": np.log10(whole).round(2).tolist(),
            "line": {"width": 0},
        }
        | _shading(whole, "c", has_key=True),
        "hovertext": [
            tip(rough(count, picture.sampling, "row"), f"{east.column}: {xs[i]}", f"{north.column}: {ys[j]}")
            for count, i, j in zip(rows.tolist(), x, y, strict=True)
        ],
    }
    figure = world([dots])
    figure["layout"] |= {"showlegend": False, "uirevision": f"{lons[[0, -1]]}{lats[[0, -1]]}"}
    figure["layout"]["geo"] |= _framing(lons, lats)
    across, up = ({"origin": edges[0], "width": edges[1] - edges[0]} for edges in (lons, lats))
    return graph(name, figure, x=choices(east, **across), y=choices(north, **up))


def _framing(lons: Array, lats: Array) -> dict[str, object]:
    """With a margin, and twice as wide as high."""
    height = 0.55 * max(lats[-1] - lats[0], (lons[-1] - lons[0]) / 2)
    east, north, width = lons[[0, -1]].mean(), lats[[0, -1]].mean(), min(2 * height, 180)
    up = [max(north - height, -90), min(north + height, 90)]
    return {"lonaxis": {"range": [east - width, east + width]}, "lataxis": {"range": up}}


def _shading(counts: Array, prefix: str, has_key: bool) -> dict[str, object]:
    """By the logarithm, so that a single row shows beside a million."""
    least = log10(counts[counts > 0].min())
    most = max(log10(counts.max()), least + 0.5)
    ticks = [each * 10**power for power in range(12) for each in ((1,) if most - least > 2 else (1, 2, 5))]
    key = {"tickvals": [log10(it) for it in ticks], "ticktext": [f"{it:,}" for it in ticks], "thickness": 8}
    return {
        "colorscale": _SHADES,
        "showscale": has_key,
        "colorbar": {"outlinewidth": 0, "title": {"text": "Rows"}, **key},
        f"{prefix}min": least,
        f"{prefix}max": most,
    }
