"""Coasts and borders as plain longitudes and latitudes, from the outlines that the Events map uses."""

import json
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from vastream.core.config import built_in_workspace

_FILE = built_in_workspace() / "dashboards" / "assets" / "outlines" / "world_110m.json"


@lru_cache(maxsize=16)
def outline(
    layer: str, west: float, south: float, east: float, north: float
) -> dict[str, list[float | None]]:
    """`x` and `y` of the rings of `countries` or `subunits` that reach into a box, with gaps between."""
    points: list[list[float | None]] = []
    for ring in _rings(layer):
        (left, bottom), (right, top) = ring.min(0), ring.max(0)
        if left < east and right > west and bottom < north and top > south:
            points += [*ring.round(2).tolist(), [None, None]]
    return {"x": [x for x, _ in points], "y": [y for _, y in points]}


@cache
def _rings(layer: str) -> list[NDArray[np.float64]]:
    """TopoJSON keeps each border once, as steps on a grid. A negative number runs along one backwards."""
    world = json.loads(_FILE.read_text(encoding="utf-8"))
    scale, shift = world["transform"]["scale"], world["transform"]["translate"]
    arcs = [np.cumsum(steps, 0) * scale + shift for steps in world["arcs"]]
    shapes = world["objects"][layer]["geometries"]
    polygons = [
        each
        for shape in shapes
        for each in ([shape["arcs"]] if shape["type"] == "Polygon" else shape["arcs"])
    ]
    rings = [
        np.vstack([arcs[at] if at >= 0 else arcs[~at][::-1] for at in polygon[0]])
        for polygon in polygons
        if polygon
    ]
    # A ring that crosses the date line would be drawn across the whole map.
    return [np.column_stack([np.unwrap(ring[:, 0], period=360), ring[:, 1]]) for ring in rings]
