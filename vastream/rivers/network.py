"""The river network, and which stations can vouch for each other."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import polars as pl
from scipy.spatial import KDTree

from vastream.core.arrays import Ints, positions
from vastream.core.globe import EARTH_KM, to_points
from vastream.core.pipeline import Tables

_NEAREST, _TRIBUTARIES = 8, 4
_REACHES_UPSTREAM = 2
# Air and water warm alike, and fronts pass, over a far wider area than one storm wets.
_PEERS, _PEER_RADII = 5, 2.5


@dataclass(frozen=True)
class Links:
    """For each of some stations, the positions of others among them, padded with -1."""

    upstream: Ints
    downstream: Ints
    nearby: Ints
    # Those whose readings help to forecast its own.
    peers: Ints


class Network:
    def __init__(self, stations: pl.DataFrame, radius_km: float) -> None:
        self.graph = river_graph(stations)
        self._ids = pl.Series("station", list(self.graph), pl.String)
        position = {station: row for row, station in enumerate(self.graph)}
        placed = self._ids.to_frame().join(stations, "station", "left", maintain_order="left")
        upstream, downstream = (
            _padded([[position[each] for each in sorted(others[station])] for station in self.graph], width)
            for others, width in ((self.graph.pred, _TRIBUTARIES), (self.graph.succ, 1))
        )
        peers = _nearest(placed, _PEERS, radius_km * _PEER_RADII)
        lonely = (peers < 0).all(1)
        peers[lonely] = np.hstack([downstream, upstream])[lonely]
        self._links = Links(upstream, downstream, _nearest(placed, _NEAREST, radius_km), peers)
        # Each `station` with each `neighbour`: those a little way upstream, and the nearest in the radius.
        self.neighbours = self._neighbours()

    def links(self, stations: pl.Series) -> Links:
        listed = positions(stations, self._ids)
        among = np.full(len(self._ids) + 1, -1)
        among[listed] = np.arange(len(stations))
        among[-1] = -1
        every = (np.vstack([each, np.full(each.shape[1], -1)]) for each in vars(self._links).values())
        return Links(*(among[each[listed]] for each in every))

    def _neighbours(self) -> pl.DataFrame:
        upstream = nx.all_pairs_shortest_path_length(self.graph.reverse(copy=False), _REACHES_UPSTREAM)
        pairs = [(station, other) for station, others in upstream for other in others if other != station]
        along = pl.DataFrame(pairs, {"station": pl.String, "neighbour": pl.String}, orient="row")
        rows, ranks = np.nonzero(self._links.nearby >= 0)
        near = {
            "station": self._ids.gather(rows),
            "neighbour": self._ids.gather(self._links.nearby[rows, ranks]),
        }
        return pl.concat([along, pl.DataFrame(near)]).unique()


_last: dict[tuple[int, float], Network] = {}


def network_of(stations: pl.DataFrame, radius_km: float) -> Network:
    """The last few are kept, since every window asks again."""
    key = hash(stations.hash_rows().to_numpy().tobytes()), radius_km
    if (found := _last.get(key)) is None:
        if len(_last) > 3:
            _last.clear()
        found = _last[key] = Network(stations, radius_km)
    return found


def river_graph(stations: pl.DataFrame) -> "nx.DiGraph[str]":
    """An edge from each station to the next one downstream."""
    graph = nx.DiGraph()
    graph.add_nodes_from(stations["station"].sort())
    graph.add_edges_from(
        stations.filter(pl.col("station") != pl.col("downstream"))["station", "downstream"].rows()
    )
    return graph


def _padded(rows: list[list[int]], width: int) -> Ints:
    return np.array([(row + [-1] * width)[:width] for row in rows], np.int64).reshape(-1, width)


def _nearest(stations: pl.DataFrame, count: int, radius_km: float) -> Ints:
    points = EARTH_KM * to_points(stations["lat"].to_numpy(), stations["lon"].to_numpy())
    placed = np.flatnonzero(~np.isnan(points[:, 0]))
    _, found = KDTree(points[placed]).query(points[placed], count + 1, distance_upper_bound=radius_km)
    found = np.append(placed, -1)[found]
    # A station is not always its own nearest: two may share a position.
    others = np.argsort(found == placed[:, None], axis=1, kind="stable")[:, :count]
    nearest = np.full((stations.height, count), -1)
    nearest[placed] = np.take_along_axis(found, others, 1)
    return nearest


def given_stations(stations: pl.DataFrame | None) -> Tables:
    """A station list, if there is one, as the tables to give a version."""
    return {} if stations is None else {"stations": stations}
