"""The land of the contiguous United States: where it is, where its shores are, and its great rivers."""

import json
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from vastream.sources.simulator.gauges.calendar import Bools, Floats
from vastream.sources.simulator.grammar import MATERIAL, material

AREA = 7.8e6  # km²
_KM_PER_DEGREE = np.array([87.0, 111.0])  # of longitude and latitude, in the middle of the country
_STEP = 2.0  # km between the points that stand for a line
_LAND_SHARE = 0.5  # of the box around the land, at least
_EVEN_STRIDE = np.array([0.7548776662466927, 0.5698402909980532])  # Roberts' R2 sequence


def kilometres(points: Floats) -> Floats:
    """Longitude and latitude on a plane, true enough for finding neighbours."""
    plane: Floats = points * _KM_PER_DEGREE
    return plane


def on_land(points: Floats) -> Bools:
    """
    >>> on_land(np.array([[-98.0, 39.0], [-90.0, 26.0], [-87.0, 43.5]])).tolist()  # Kansas, a gulf, a lake
    [True, False, False]
    """
    inside = _within(points, _outline()["land"])
    for lake in _outline()["lakes"]:
        inside &= ~_within(points, lake)
    return inside


def scatter(count: int, rng: np.random.Generator) -> Floats:
    """Places on land, with fewer clumps than chance would make."""
    low, high = np.min(_outline()["land"], axis=0), np.max(_outline()["land"], axis=0)
    tries = int(count / _LAND_SHARE)
    even = np.arange(tries)[:, None] * _EVEN_STRIDE + rng.normal(0, 0.2 / np.sqrt(tries), (tries, 2))
    points = np.round(low + (even + rng.random(2)) % 1 * (high - low), 4)
    chosen: Floats = points[on_land(points)][:count]
    return chosen


def shores() -> Floats:
    return _along([*_outline()["coasts"], *_outline()["lakes"]])


def great_rivers() -> Floats:
    return _along([course for group in material("us_rivers").values() for course in group.values()])


def great_mouths() -> Floats:
    return np.array([course[-1] for course in material("us_rivers")["to_the_sea"].values()])


def altitude(points: Floats) -> Floats:
    """In metres: the western mountains as one smooth ridge."""
    lon, lat = points.T
    height: Floats = 50 + 1700 * np.exp(-(((lon + 109) / 9) ** 2) - ((lat - 40) / 10) ** 2)
    return height


def runoff(points: Floats) -> Floats:
    """In m³/s from each km²: a wet east and north-west, and dry land between."""
    lon, lat = points.T
    east, north_west = 1 / (1 + np.exp(-(lon + 95) / 2.5)), np.exp(-((lon + 124) ** 2 + (lat - 47) ** 2) / 50)
    flow: Floats = 0.001 + 0.008 * east + 0.015 * north_west
    return flow


def _within(points: Floats, ring: list[list[float]]) -> Bools:
    """A point is inside if a ray from it crosses the ring an odd number of times."""
    x, y = np.ascontiguousarray(points.T)
    inside = np.zeros(len(points), bool)
    for (x1, y1), (x2, y2) in pairwise(ring):
        level = np.flatnonzero((y1 > y) != (y2 > y))
        inside[level] ^= x[level] < x1 + (y[level] - y1) * (x2 - x1) / (y2 - y1)
    return inside


def _along(lines: list[list[list[float]]]) -> Floats:
    segments = [pair for line in lines for pair in pairwise(np.array(line))]
    return np.vstack([np.linspace(a, b, int(np.hypot(*kilometres(b - a)) / _STEP) + 2) for a, b in segments])


@cache
def _outline() -> Any:
    return json.loads((MATERIAL / "us_outline.json").read_text("utf-8"))
