"""Weigh an event's coordinates against the names in its text, and say where it is."""

from typing import NamedTuple

import numpy as np
import polars as pl

from vastream.core.arrays import Floats
from vastream.core.globe import EARTH_KM, to_degrees, to_points
from vastream.events.places.clues import USAGES
from vastream.events.places.gazetteer import Gazetteer, load_gazetteer
from vastream.events.places.names import NEAR_KM, Named, best_named

PLACES = pl.Schema(
    {
        "event": pl.Int64(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "place": pl.String(),
        "place_confidence": pl.Float64(),
    }
)

_LEAST_GEOTAGS = 2.5
_MENTIONS_PER_GEOTAG = 4
_MOST_SEEDS = 64  # cells tried as the centre of a cluster
_NAMING_KM = 300  # a position farther than this from any town is named by its coordinates


class Cluster(NamedTuple):
    centre: Floats
    geotags: float
    confidence: float


def locate(clues: pl.DataFrame) -> pl.DataFrame:
    """From `event`, `clue` and `weight` to one row for each event that can be placed, sorted.

    >>> clues = pl.DataFrame({"event": [1, 2], "clue": ["located:calgary", "posts"], "weight": [9.0, 9.0]})
    >>> locate(clues).select("event", "lat", "lon", "place").rows()
    [(1, 51.05, -114.09, 'Calgary, Canada')]
    """
    if clues.is_empty():
        return PLACES.to_frame()
    gazetteer = load_gazetteer()
    table = _parse(clues)
    event, weight, usage, lat, lon = (table[c].to_numpy() for c in ("event", "weight", "usage", "lat", "lon"))
    is_posts, is_cell = (table["kind"] == "posts").to_numpy(), np.isfinite(lat + lon)
    name = np.where(usage >= 0, gazetteer.look_up(table["subject"]), -1)

    rows = []
    events, firsts = np.unique(event, return_index=True)
    for id_, own in zip(events, np.split(np.arange(len(event)), firsts[1:]), strict=False):
        cells, mentions = own[is_cell[own]], own[name[own] >= 0]
        named = cluster = None
        if len(mentions):
            is_new = np.diff(name[mentions], prepend=-1) != 0
            uses = np.zeros((is_new.sum(), len(USAGES)))
            np.add.at(uses, (is_new.cumsum() - 1, usage[mentions]), weight[mentions])
            named = best_named(gazetteer, name[mentions][is_new], uses, weight[own] @ is_posts[own])
        if len(cells):
            cluster = _densest(to_points(lat[cells], lon[cells]), weight[cells])
        if verdict := _decide(gazetteer, named, cluster):
            rows.append((int(id_), *verdict))
    return pl.DataFrame(rows, schema=PLACES, orient="row")


def _parse(clues: pl.DataFrame) -> pl.DataFrame:
    """Clues taken apart, in an order that does not depend on how they came."""
    parts = pl.col("clue").str.splitn(":", 2).struct
    kind, degrees = pl.col("kind"), pl.col("subject").str.splitn(",", 2).struct
    return (
        clues.lazy()
        .filter(pl.col("weight").is_finite(), pl.col("weight") > 0)
        .select("event", "weight", kind=parts[0].fill_null(""), subject=parts[1].fill_null("-"))
        .with_columns(
            usage=kind.replace_strict(USAGES, range(len(USAGES)), default=-1),
            lat=pl.when(kind == "cell").then(degrees[0].cast(pl.Float64, strict=False)),
            lon=degrees[1].cast(pl.Float64, strict=False),
        )
        .sort("event", "subject", "kind", "weight")
        .collect(engine="in-memory")
    )


def _densest(points: Floats, weights: Floats) -> Cluster | None:
    """The cluster that holds most of the geotags, if there is one."""
    # Seeds are drawn evenly by weight, so a cluster with most of the weight cannot be missed.
    seeds = np.unique(np.searchsorted(weights.cumsum(), np.linspace(0, weights.sum(), _MOST_SEEDS)[:-1]))
    close = points[seeds] @ points.T >= np.cos(NEAR_KM / EARTH_KM)
    members = weights * close[(close @ weights).argmax()]
    geotags, share = members.sum(), members.sum() / weights.sum()
    if geotags < _LEAST_GEOTAGS or share <= 0.5:
        return None
    centre = members @ points
    return Cluster(centre / np.linalg.norm(centre), geotags, share * geotags / (geotags + 1))


def _decide(
    gazetteer: Gazetteer, named: Named | None, cluster: Cluster | None
) -> tuple[float, float, str, float] | None:
    if cluster is None:
        return None if named is None else _at_place(gazetteer, named)
    if named is None:
        return _at_point(gazetteer, cluster.centre, cluster.confidence)
    reach_km = NEAR_KM + 2 * float(gazetteer.radius_km[named.place])
    if gazetteer.points[named.place] @ cluster.centre >= np.cos(reach_km / EARTH_KM):
        return _at_point(gazetteer, cluster.centre, 1 - (1 - cluster.confidence) * (1 - named.confidence))
    for_geotags = cluster.geotags / (cluster.geotags + named.mentions / _MENTIONS_PER_GEOTAG)
    if for_geotags > 0.5:
        return _at_point(gazetteer, cluster.centre, cluster.confidence * for_geotags)
    return _at_place(gazetteer, named._replace(confidence=named.confidence * (1 - for_geotags)))


def _at_place(gazetteer: Gazetteer, named: Named) -> tuple[float, float, str, float]:
    place = named.place
    return gazetteer.lat[place], gazetteer.lon[place], gazetteer.title(place), round(named.confidence, 3)


def _at_point(gazetteer: Gazetteer, point: Floats, confidence: float) -> tuple[float, float, str, float]:
    lat, lon = to_degrees(point)
    closeness = gazetteer.sizeable_points @ point
    around = np.flatnonzero(closeness >= np.cos(_NAMING_KM / EARTH_KM))
    title = f"{abs(lat):.1f}°{'NS'[lat < 0]}, {abs(lon):.1f}°{'EW'[lon < 0]}"
    if len(around):
        # Distance counts from a town's edge, so that a city is not named after one of its districts.
        towns = gazetteer.sizeable[around]
        km = EARTH_KM * np.arccos(closeness[around].clip(max=1)) - gazetteer.radius_km[towns]
        title = gazetteer.title(towns[km.argmin()])
    return round(lat, 3), round(lon, 3), title, round(confidence, 3)
