"""Rivers: which gauges are faulty or at risk (VAStream paper, section 4.2).

A version may be given `stations` (a station list), `weights` (a trained model) and `first_clusters`.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.pipeline import Demo, Pipeline, Tables
from vastream.core.records import READINGS, STATIONS, Batch
from vastream.core.windows import Window
from vastream.rivers import storms
from vastream.rivers.checks import examine
from vastream.rivers.clusters import cluster, inherited
from vastream.rivers.grid import numbered, remembered
from vastream.rivers.habits import MEMORY, SERIES, renewed
from vastream.rivers.logistic import RULES
from vastream.rivers.network import network_of
from vastream.rivers.news import pooled
from vastream.rivers.partitions import Gather, Survey
from vastream.rivers.results import HISTORIES, RESULTS, latest, merged, report
from vastream.rivers.settings import RiverSettings
from vastream.rivers.stages import judge, tell, track
from vastream.sources.readings.admitting import admit_readings
from vastream.sources.simulator.gauges import START, demo_gauges
from vastream.tasks.rivers.playbook import PLAYBOOK


def step(
    window: Window, readings: Dataset[pl.DataFrame], state: Tables, settings: RiverSettings
) -> tuple[Tables, Tables]:
    network = network_of(state.get("stations", STATIONS.to_frame()), settings.check.radius)
    habits, series = state.get("habits", MEMORY.to_frame()), numbered(state.get("series"))

    # Which readings look wrong by their station's own habits?
    examined = readings.map(partial(examine, habits=habits, settings=settings.check)).cache()
    layout = examined.sketch(Survey()).result()

    # What stands in for them, and how does each station's water compare with its past?
    tracked = examined.map(partial(track, layout=layout, series=series, settings=settings.repair)).cache()

    # What do its neighbours see, and where are the storms?
    news = pooled(tracked.map(tell).sketch(Gather()).result())
    links = network.links(news.stations)
    signs = pl.concat([state.get("signs", storms.SIGNS.to_frame()), news.signs])
    in_storms = partial(
        storms.explained, signs=signs, neighbours=network.neighbours, travel=settings.check.travel
    )

    # Which doubts do they not explain, and what is each station's status?
    weights = state.get("weights", RULES)
    judged = tracked.map(
        partial(judge, news=news, links=links, in_storms=in_storms, weights=weights, settings=settings.check)
    )
    found = merged(judged.sketch(Gather()).result())

    # Which stations are alike?
    before = state.get("clusters", state.get("first_clusters"))
    clusters = cluster(latest(found.statuses), settings.cluster, before, settled="clusters" in state)

    return report(found, clusters), {
        "habits": renewed(habits, found.habits, window.end),
        "series": remembered(found.series, layout.ticks[-1]),
        "signs": storms.latest(signs, window.end - settings.check.travel),
        "clusters": clusters,
    }


def simulated(start: datetime) -> Iterator[Batch]:
    for readings in demo_gauges().batches(start):
        yield from map(Batch, readings.partition_by("time"))


pipeline = Pipeline(
    name="rivers",
    schema=READINGS,
    key=(*SERIES, "time"),
    together="station",
    revisable=True,
    admit=admit_readings,
    settings=RiverSettings(),
    step=step,
    results=RESULTS,
    series=HISTORIES,
    given={"weights": "Retrained model", "stations": "New station list"},
    inherit=inherited,
    demo=Demo(
        simulated,
        START,
        history=timedelta(hours=6),
        speed=60,
        settings={"lateness": "0s"},
        given=lambda: {"stations": demo_gauges().stations()},
        stream="demo-rivers",
    ),
)
playbook = PLAYBOOK
