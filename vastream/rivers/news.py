"""What stations tell their neighbours, which is all that passes from one partition to another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.core.arrays import Floats, positions
from vastream.rivers.arrays import highest, median, picked
from vastream.rivers.network import Links


@dataclass(frozen=True)
class News:
    """Arrays are by tick and each of `stations`."""

    stations: pl.Series
    # Of `storms.SIGNS`.
    signs: pl.DataFrame
    # For each forecast, and also by attribute.
    misses: list[Floats]
    flow: Floats
    rain: Floats
    nutrients: Floats


@dataclass(frozen=True)
class Heard:
    """By tick and station: the median misses of its peers, and the most that other neighbours tell."""

    misses: list[Floats]
    upstream_flow: Floats
    downstream_flow: Floats
    nearby_rain: Floats
    upstream_nutrients: Floats


def pooled(parts: Sequence[News]) -> News:
    """The news of all partitions."""
    return News(
        pl.concat(each.stations for each in parts),
        pl.concat(each.signs for each in parts),
        [np.hstack(forecast) for forecast in zip(*(each.misses for each in parts), strict=True)],
        np.hstack([each.flow for each in parts]),
        np.hstack([each.rain for each in parts]),
        np.hstack([each.nutrients for each in parts]),
    )


def heard_by(stations: pl.Series, news: News, links: Links) -> Heard:
    """`links` are those among the stations of the news."""
    own = positions(stations, news.stations)
    return Heard(
        [median(np.moveaxis(picked(each, links.peers[own]), 2, -1)) for each in news.misses],
        highest(picked(news.flow, links.upstream[own])),
        highest(picked(news.flow, links.downstream[own])),
        highest(picked(news.rain, links.nearby[own])),
        highest(picked(news.nutrients, links.upstream[own])),
    )
