"""Rivers: which gauges are faulty or at risk (VAStream paper, section 4.2).

A version may be given `stations` (a station list), `weights` (a trained model) and `first_clusters`.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, partial

import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.pipeline import Demo, Pipeline, Tables
from vastream.core.records import READINGS, STATIONS, Batch
from vastream.core.windows import Window
from vastream.rivers import storms
from vastream.rivers.checks import FLAGS, Examine, unexplained
from vastream.rivers.clusters import cluster, inherited
from vastream.rivers.features import describe
from vastream.rivers.forecast import depart, drifted
from vastream.rivers.grid import Grid
from vastream.rivers.habits import MEMORY, SERIES, renewed
from vastream.rivers.logistic import RULES, classify
from vastream.rivers.network import network_of
from vastream.rivers.past import recall_past
from vastream.rivers.repair import mended_spikes, repair
from vastream.rivers.results import HISTORIES, RESULTS, latest, report
from vastream.rivers.settings import RiverSettings
from vastream.sources.readings.admitting import admit_readings
from vastream.sources.simulator.gauges import START, GaugeSimulator


def step(
    window: Window, readings: Dataset[pl.DataFrame], state: Tables, settings: RiverSettings
) -> tuple[Tables, Tables]:
    network = network_of(state.get("stations", STATIONS.to_frame()), settings.check.radius)
    habits = state.get("habits", MEMORY.to_frame())

    # Which readings look wrong by their station's own habits?
    examined = readings.sketch(Examine(habits, settings.check)).result()

    # What stands in for them, and how far is each sensor from its forecasts?
    grid = Grid(examined.readings, state.get("series"))
    links = network.links(grid.stations)
    repaired = repair(grid, settings.repair)
    past = recall_past(grid, repaired)
    departures = depart(grid, repaired, past, links)

    # Which doubts does no storm explain?
    signs = pl.concat([state.get("signs", storms.SIGNS.to_frame()), examined.signs])
    doubts = pl.concat([examined.flags.select(FLAGS.names()), drifted(grid, departures, settings.check)])
    in_storms = partial(
        storms.explained, signs=signs, neighbours=network.neighbours, travel=settings.check.travel
    )
    flags = unexplained(doubts, in_storms)

    # What is each station's status, and which stations are alike?
    features = describe(grid, repaired, past, departures, flags, links, settings.check, in_storms)
    statuses = classify(features, state.get("weights", RULES))
    before = state.get("clusters", state.get("first_clusters"))
    clusters = cluster(latest(statuses), settings.cluster, before, settled="clusters" in state)

    fills = pl.concat([repaired.fills, mended_spikes(examined.flags)])
    return report(examined.readings, flags, fills, statuses, clusters), {
        "habits": renewed(habits, examined.habits, window.end),
        "series": grid.after(),
        "signs": storms.latest(signs, window.end - settings.check.travel),
        "clusters": clusters,
    }


@cache
def simulator() -> GaugeSimulator:
    return GaugeSimulator()


def simulated(start: datetime) -> Iterator[Batch]:
    for readings in simulator().batches(start):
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
        given=lambda: {"stations": simulator().stations()},
        stream="demo-rivers",
    ),
)
