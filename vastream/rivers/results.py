"""The tables that the rivers pipeline stores for each window."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from vastream.core.arrays import positions
from vastream.core.pipeline import Tables
from vastream.core.records import TIME
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.checks import FLAGS, settled
from vastream.rivers.clusters import CLUSTERS
from vastream.rivers.grid import reunited
from vastream.rivers.habits import SERIES
from vastream.rivers.repair import FILLS
from vastream.rivers.statuses import FEATURES, STATUSES

TIMELINE = pl.Schema(
    {"station": pl.String(), "time": TIME, "status": pl.String(), "probability": pl.Float32()}
)
RESULTS = {
    # Each station at each tick, with its repaired values. `precipitation` is that of the last 12 hours.
    # `suspect` is the attribute whose sensor is most in doubt.
    "statuses": pl.Schema(
        {
            **TIMELINE,
            "seen": TIME,
            "suspect": pl.String(),
            **dict.fromkeys(["times_base_flow", *ATTRIBUTES, *FEATURES], pl.Float32()),
        }
    ),
    "clusters": CLUSTERS,
    # `stations` counts those that sent a reading. Each status counts the stations that had it at some tick.
    "summary": pl.Schema(
        dict.fromkeys(("readings", "flags", "fills", "stations", *STATUSES, "troubles"), pl.Int64())
    ),
}
HISTORIES = {
    "readings": pl.Schema({**dict.fromkeys(SERIES, pl.String()), "time": TIME, "value": pl.Float64()}),
    "flags": FLAGS,
    "fills": FILLS,
    "timeline": TIMELINE,
}


class Findings(NamedTuple):
    """The rows that some stations add to a window's results, and their state after it."""

    stations: pl.Series
    readings: pl.DataFrame
    flags: pl.DataFrame
    fills: pl.DataFrame
    statuses: pl.DataFrame
    habits: pl.DataFrame
    series: pl.DataFrame


def merged(parts: Sequence[Findings]) -> Findings:
    """Those of all partitions, in an order that does not tell where they were cut."""
    series = reunited(each.series for each in parts)
    stations = series["station"].unique(maintain_order=True)
    statuses = pl.concat(each.statuses for each in parts)
    return Findings(
        stations,
        pl.concat(each.readings for each in parts),
        settled(pl.concat(each.flags for each in parts)),
        pl.concat(each.fills for each in parts).sort("time", *SERIES, maintain_order=True),
        statuses.sort("time", pl.Series(positions(statuses["station"], stations))),
        pl.concat(each.habits for each in parts),
        series,
    )


def latest(statuses: pl.DataFrame) -> pl.DataFrame:
    """Each station's last row."""
    return statuses.filter(pl.col("station").is_last_distinct())


def report(found: Findings, clusters: pl.DataFrame) -> Tables:
    summary = found.statuses.select(
        *(pl.col("station").filter(status=status).n_unique().alias(status) for status in STATUSES),
        troubles=(pl.col("status") != "normal").sum(),
        stations=found.readings["station"].n_unique(),
        readings=found.readings.height,
        flags=found.flags.height,
        fills=found.fills.height,
    )
    tables = {**found._asdict(), "clusters": clusters, "summary": summary, "timeline": found.statuses}
    return {
        name: tables[name].select(schema.names()).cast(schema)
        for name, schema in (RESULTS | HISTORIES).items()
    }
