"""A river network: stations scattered over the land, each draining by the cheapest way to a shore."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import Delaunay, KDTree

from vastream.sources.simulator.gauges import land
from vastream.sources.simulator.gauges.calendar import Floats, Ints
from vastream.sources.simulator.stories import generator

SEA = -1  # what lies downstream of a river's last station
PAPER_STATIONS = 10_615
NATIONWIDE = 1_000  # fewer stations than this make one river, as densely gauged as the paper's network
LONGEST_LAG = 12  # ticks from a station to the next

_WAVE_SPEED = 3.3  # km a tick
_GREAT_RIVER_COST = 0.01  # of crossing open land
_SMALL_MOUTH_COST = 60.0  # km of open land; keeps the great rivers from leaking into the sea early
_MOUTH_SHARE = 0.3  # of the stations on a shore
_CARVINGS = 3  # rounds in which much-used ways get cheaper, so that streams join rather than run abreast


@dataclass(frozen=True)
class Network:
    """One entry for each station in every array."""

    points: Floats  # longitude and latitude
    downstream: Ints
    lag: Ints  # ticks that a wave takes to the next station
    inflow: Floats  # m³/s that join between the stations above and this one
    flow: Floats  # m³/s in dry weather
    spacing: float  # km between neighbours, about

    def __len__(self) -> int:
        return len(self.points)

    def descend(self, sources: Ints, hops: int) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Follows water down. Each hop gives which sources' water is still flowing, where, and how late."""
        which, here, lag = np.arange(len(sources)), sources, np.zeros(len(sources), np.int64)
        for _ in range(hops + 1):
            yield which, here, lag
            flowing = self.downstream[here] != SEA
            which, lag, here = which[flowing], (lag + self.lag[here])[flowing], self.downstream[here][flowing]


def river_network(stations: int, seed: int) -> Network:
    rng = generator(seed, "network")
    points = land.scatter(stations if stations >= NATIONWIDE else PAPER_STATIONS, rng)
    catchment = land.AREA / len(points)
    downstream = _drain(points, rng)
    if stations < NATIONWIDE:
        points, downstream = _one_river(points, downstream, stations)
    reach = np.hypot(*land.kilometres(points - points[downstream]).T)
    lag = np.clip(np.round(reach / _WAVE_SPEED), 1, LONGEST_LAG).astype(np.int64)
    inflow = catchment * land.runoff(points) * rng.lognormal(0, 0.3, stations)
    return Network(points, downstream, lag, inflow, _accumulated(inflow, downstream), catchment**0.5)


def _drain(points: Floats, rng: np.random.Generator) -> Ints:
    """Each station's next one: the tree of cheapest ways from the sea, which is one more node."""
    sea, plane = len(points), land.kilometres(points)
    nearest = KDTree(plane)
    a, b = _neighbours(points)
    great = np.zeros(sea, bool)
    great[nearest.query(land.kilometres(land.great_rivers()))[1]] = True
    roughness = np.where(great[a] & great[b], _GREAT_RIVER_COST, rng.lognormal(0, 0.5, len(a)))
    cost = np.hypot(*(plane[a] - plane[b]).T) * roughness

    distance, shore = nearest.query(land.kilometres(land.shores()))
    shore = np.unique(shore[distance < (land.AREA / sea) ** 0.5])  # not across a lake from Canada
    toll = np.zeros(sea)
    toll[shore[rng.random(len(shore)) < _MOUTH_SHARE]] = _SMALL_MOUTH_COST
    toll[nearest.query(land.kilometres(land.great_mouths()))[1]] = _GREAT_RIVER_COST
    mouths = np.flatnonzero(toll)
    ends = (np.append(a, mouths), np.append(b, np.full(len(mouths), sea)))

    size = np.ones(sea)
    for _ in range(_CARVINGS + 1):
        carved = cost / np.minimum(size[a], size[b]) ** 0.3
        graph = coo_array((np.append(carved, toll[mouths]), ends), shape=(sea + 1, sea + 1))
        before = dijkstra(graph.tocsr(), directed=False, indices=sea, return_predecessors=True)[1][:sea]
        downstream = np.where((before == sea) | (before < 0), SEA, before).astype(np.int64)
        size = _accumulated(np.ones(sea), downstream)
    return downstream


def _neighbours(points: Floats) -> tuple[Ints, Ints]:
    """Pairs of stations that a river could join without crossing another, or open water."""
    starts, b = Delaunay(land.kilometres(points)).vertex_neighbor_vertices
    a = np.repeat(np.arange(len(points)), np.diff(starts))
    a, b = a[a < b], b[a < b]
    dry = np.all([land.on_land(points[a] + (points[b] - points[a]) * part) for part in (0.25, 0.5, 0.75)], 0)
    return a[dry], b[dry]


def _accumulated(own: Floats, downstream: Ints) -> Floats:
    """Each station's own amount plus all upstream. Every round doubles the hops that are covered."""
    total, ahead = own.copy(), downstream
    while (flowing := ahead != SEA).any():
        total += np.bincount(ahead[flowing], total[flowing], len(own))
        ahead = np.where(flowing, ahead[ahead], SEA)
    return total


def _one_river(points: Floats, downstream: Ints, stations: int) -> tuple[Floats, Ints]:
    """The smallest basin that has enough stations, without its least branches."""
    size = _accumulated(np.ones(len(points)), downstream)
    outlet = np.argmin(np.where(size >= stations, size, np.inf))
    basin = np.arange(len(points)) == outlet
    while basin.sum() < size[outlet]:
        basin |= (downstream != SEA) & basin[downstream]
    # A station is larger than any above it, so the largest ones are connected.
    kept = np.argsort(-size * basin, kind="stable")[:stations]
    renumbered = np.full(len(points) + 1, SEA)
    renumbered[kept] = np.arange(stations)
    return points[kept], renumbered[downstream[kept]]
