"""Simulated posts by the people who live along the simulated rivers. Some tell of a flood at their door."""

from collections.abc import Iterator
from datetime import datetime
from itertools import count

import numpy as np
import polars as pl

from vastream.core.records import POSTS
from vastream.sources.simulator import voices
from vastream.sources.simulator.gauges import START, TICK, GaugeSimulator
from vastream.sources.simulator.posts import interleaved, stamped
from vastream.sources.simulator.stories import City, Story, Strand, generator

# The share of gauges with a town, and a town's posts in a tick: everyday ones, and of a flood.
_TOWNS, _CHATTER, _ALARM = 0.25, 0.2, 0.8
_DEGREES_AROUND = 0.03
_FLOOD = Story("flood", (Strand("flood", City("town", 0, 0, "", "en", frozenset()), 1),), 0, 1, 1)


def riverside_posts(gauges: GaugeSimulator, start: datetime = START) -> Iterator[pl.DataFrame]:
    """For each tick from the one that holds `start`, for ever. All have coordinates."""
    stations = gauges.stations()
    towns = stations.filter(generator(1, "towns").random(len(stations)) < _TOWNS)
    for tick in count((start - START) // TICK):
        since, rng = START + tick * TICK, generator(1, "riverside", tick)
        flooding = gauges.statuses(since, since + TICK).filter(status="flood")["station"]
        flooded = towns.filter(pl.col("station").is_in(flooding.implode()))
        alarmed, chatting = _authors(flooded, _ALARM, rng), _authors(towns, _CHATTER, rng)
        groups = [
            voices.story_posts(_FLOOD, len(alarmed), rng).with_columns(alarmed),
            voices.chatter_posts(since.hour, len(chatting), rng).with_columns(chatting),
        ]
        yield stamped(interleaved(groups, rng), since, since + TICK, rng).select(POSTS.names())


def _authors(towns: pl.DataFrame, rate: float, rng: np.random.Generator) -> pl.DataFrame:
    """Where each of a tick's posts is written."""
    places = towns.select("lat", "lon").to_numpy().repeat(rng.poisson(rate, len(towns)), 0)
    places = rng.permutation(places) + rng.normal(0, _DEGREES_AROUND, places.shape)
    return pl.DataFrame(places.round(4), ["lat", "lon"], orient="row")
