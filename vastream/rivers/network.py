"""The river network, and which stations can vouch for each other."""

import networkx as nx
import numpy as np
import polars as pl
from scipy.spatial import KDTree

_EARTH_KM = 6_371
_NEAREST = 8
_REACHES_UPSTREAM = 2


def river_graph(stations: pl.DataFrame) -> "nx.DiGraph[str]":
    """An edge from each station to the next one downstream."""
    graph = nx.DiGraph(stations.select("station", "downstream").drop_nulls().rows())
    graph.add_nodes_from(stations["station"])
    return graph


def neighbours(stations: pl.DataFrame, radius_km: float) -> pl.DataFrame:
    """Each `station` with each `neighbour`: those a little way upstream, and the nearest within a radius."""
    upstream = nx.all_pairs_shortest_path_length(river_graph(stations).reverse(), _REACHES_UPSTREAM)
    pairs = [(station, other) for station, others in upstream for other in others]
    along = pl.DataFrame(pairs, {"station": pl.String, "neighbour": pl.String}, orient="row")
    found = pl.concat([along, _nearby(stations.drop_nulls(["lat", "lon"]), radius_km)])
    return found.filter(pl.col("station") != pl.col("neighbour")).unique()


def _nearby(placed: pl.DataFrame, radius_km: float) -> pl.DataFrame:
    lat, lon = (np.radians(placed[name].to_numpy()) for name in ("lat", "lon"))
    points = _EARTH_KM * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    distances, found = KDTree(points).query(points, _NEAREST + 1, distance_upper_bound=radius_km)
    rows, ranks = np.nonzero(np.isfinite(distances))
    ids = placed["station"]
    return pl.DataFrame({"station": ids.gather(rows), "neighbour": ids.gather(found[rows, ranks])})
