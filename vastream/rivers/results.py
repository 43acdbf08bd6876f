"""The tables that the rivers pipeline stores for each window."""

import polars as pl

from vastream.core.pipeline import Tables
from vastream.core.records import TIME
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.checks import FLAGS, settled
from vastream.rivers.clusters import CLUSTERS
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


def latest(statuses: pl.DataFrame) -> pl.DataFrame:
    """Each station's last row."""
    return statuses.filter(pl.col("station").is_last_distinct())


def report(
    readings: pl.DataFrame,
    flags: pl.DataFrame,
    fills: pl.DataFrame,
    statuses: pl.DataFrame,
    clusters: pl.DataFrame,
) -> Tables:
    flags = settled(flags)
    summary = statuses.select(
        *(pl.col("station").filter(status=status).n_unique().alias(status) for status in STATUSES),
        troubles=(pl.col("status") != "normal").sum(),
        stations=readings["station"].n_unique(),
        readings=readings.height,
        flags=flags.height,
        fills=fills.height,
    )
    tables = {
        "statuses": statuses,
        "clusters": clusters,
        "summary": summary,
        "readings": readings.sort(*SERIES, "time") if readings["failed"].any() else readings,
        "flags": flags,
        "fills": fills.sort("time", *SERIES),
        "timeline": statuses,
    }
    return {
        name: tables[name].select(schema.names()).cast(schema)
        for name, schema in (RESULTS | HISTORIES).items()
    }
