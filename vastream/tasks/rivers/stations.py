"""The stations of one window: where each is, how it stands, and what lies up and down its river."""

import numpy as np
import polars as pl

from vastream.core.arrays import Bools
from vastream.core.records import STATIONS
from vastream.rivers.logistic import RULES
from vastream.rivers.network import network_of
from vastream.rivers.results import latest
from vastream.rivers.statuses import STATUSES
from vastream.tasks.moments import Moment, kept


def station_list(moment: Moment) -> pl.DataFrame:
    return moment.given.get("stations", STATIONS.to_frame())


def weights(moment: Moment) -> pl.DataFrame:
    return moment.given.get("weights", RULES)


@kept
def standings(moment: Moment) -> pl.DataFrame:
    """Each station's last row of `statuses`, with its cluster and its entry in the list, worst first."""
    rows = latest(moment.table("statuses")).drop("window_start", "window_end")
    clusters = moment.table("clusters")["station", "cluster", "closeness"]
    rows = rows.join(clusters, "station", "left").join(station_list(moment), "station", "left")
    # A normal station is the worse for being less surely so.
    sure = pl.when(status="normal").then("probability").otherwise(-pl.col("probability"))
    height = pl.when(status="flood").then(-pl.col("times_base_flow"))
    return rows.sort(pl.col("status").cast(pl.Enum(STATUSES)), height, sure, "station", nulls_last=True)


def matching(stations: pl.DataFrame, words: str) -> pl.DataFrame:
    """Those whose id or name holds every word."""
    text = pl.concat_str("station", "name", separator=" ", ignore_nulls=True).str.to_lowercase()
    return stations.filter(
        True, *(text.str.contains(word, literal=True) for word in words.lower().split()[:10])
    )


def inside(stations: pl.DataFrame, corners: list[tuple[float, float]]) -> pl.DataFrame:
    """Those within a polygon of longitudes and latitudes."""
    x, y = stations["lon"].to_numpy(), stations["lat"].to_numpy()
    within: Bools = np.zeros(len(x), bool)
    for (x1, y1), (x2, y2) in zip(corners, [*corners[1:], *corners[:1]], strict=True):
        if y1 != y2:
            within ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return stations.filter(within)


def along_the_river(moment: Moment, station: str) -> dict[str, list[str]]:
    """The next stations `upstream` and `downstream`."""
    graph = network_of(station_list(moment), moment.settings.check.radius).graph
    sides = {"upstream": graph.pred, "downstream": graph.succ}
    return {side: sorted(others.get(station, ())) for side, others in sides.items()}
