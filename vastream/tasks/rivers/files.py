"""Checks and classifies a set of gauge readings without keeping them."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from vastream.core.pipeline import Tables
from vastream.core.records import TIME, Batch
from vastream.engines.spool import Spool, by_window
from vastream.engines.steps import Engine, open_engine, run_steps
from vastream.rivers.checks import FLAGS, settled
from vastream.rivers.clusters import check_k, cluster
from vastream.rivers.habits import SERIES
from vastream.rivers.network import given_stations
from vastream.rivers.results import RESULTS, latest
from vastream.rivers.settings import RiverSettings
from vastream.tasks.rivers.extent import Extent
from vastream.tasks.workspace import load_pipeline

CLASSIFIED = pl.Schema(
    {"station": pl.String(), "time": TIME, "status": pl.String(), "probability": pl.Float64()}
)


def check_readings(
    readings: Iterable[Batch],
    stations: pl.DataFrame | None = None,
    changes: Mapping[str, object] | None = None,
    engine: Engine | None = None,
) -> pl.DataFrame:
    """A row of `FLAGS` for each reading that fails a check, in time order. Readings may come in any order."""
    found = (
        tables["flags"].select(FLAGS.names()) for tables in _analysed(readings, stations, changes, engine)
    )
    return settled(pl.concat([FLAGS.to_frame(), *found]))


def classify_readings(
    readings: Iterable[Batch],
    stations: pl.DataFrame | None = None,
    changes: Mapping[str, object] | None = None,
    engine: Engine | None = None,
    model: str = "logistic",
) -> pl.DataFrame:
    """A row of `CLASSIFIED` for each station at its last reading. The model is `logistic` or `kmeans`."""
    statuses = (tables["statuses"] for tables in _analysed(readings, stations, changes, engine))
    return classified(statuses, load_pipeline("rivers").settings, changes or {}, model)


def classified(
    statuses: Iterable[pl.DataFrame], settings: RiverSettings, changes: Mapping[str, object], model: str
) -> pl.DataFrame:
    """`CLASSIFIED` from `statuses` in time order."""
    last = RESULTS["statuses"].to_frame()
    for each in statuses:
        last = latest(pl.concat([last, each.filter(pl.col("seen") >= pl.col("time")).select(last.columns)]))
    last = last.sort("station")
    if model == "kmeans" and last.height:
        grouping = settings.changed(changes).cluster
        if "cluster.k" in changes:
            check_k(grouping.k, last.height)
        found = cluster(last, grouping)
        last = last.with_columns(
            status="cluster " + found["cluster"].cast(pl.String), probability=found["closeness"]
        )
    return last.select(
        "station", time="seen", status="status", probability=pl.col("probability").cast(pl.Float64).round(3)
    )


def _analysed(
    readings: Iterable[Batch],
    stations: pl.DataFrame | None,
    changes: Mapping[str, object] | None,
    engine: Engine | None,
) -> Iterator[Tables]:
    """Statuses and flags do not depend on the window, so the fastest that fits in memory is taken."""
    pipeline = load_pipeline("rivers")
    pipeline.settings.changed(changes or {})
    with Spool() as spool:
        if extent := Extent.of(spool.add(each.records.select(*SERIES, "time", "value")) for each in readings):
            settings = pipeline.settings.changed({"window": extent.longest_window, **(changes or {})})
            windows = by_window(spool.drain(), settings.window)
            for _, tables, _ in run_steps(
                pipeline, settings, engine or open_engine(), windows, given=given_stations(stations)
            ):
                yield tables
