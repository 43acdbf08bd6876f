"""Why a station has its status, and how its attributes stand among the others'."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.core.arrays import Floats
from vastream.rivers.clusters import SKEWED
from vastream.rivers.logistic import BIAS, chances, inputs
from vastream.rivers.statuses import STATUSES

_BINS = 30


@dataclass(frozen=True)
class Score:
    chances: dict[str, float]
    # The status that is set against normal: the station's own, or else the likeliest other one.
    status: str
    # Each `feature` with its `value`, its `weight`, and their product `adds`. These sum to the log odds.
    parts: pl.DataFrame


def score(station: pl.DataFrame, weights: pl.DataFrame) -> Score:
    found = dict(zip(STATUSES, chances(station, weights)[0].tolist(), strict=True))
    status = max((each for each in STATUSES if each != "normal"), key=found.__getitem__)
    parts = weights.select("feature", value=inputs(station, weights)[0], weight=status)
    parts = parts.with_columns(adds=pl.col("value") * pl.col("weight"))
    return Score(found, status, parts.sort("adds", descending=True, maintain_order=True))


def chief_reasons(stations: pl.DataFrame, weights: pl.DataFrame) -> pl.Series:
    """For each station, the feature that adds most to its status. Null if none adds."""
    columns = stations["status"].cast(pl.Enum(STATUSES)).to_physical().to_numpy()
    features = weights.filter(pl.col("feature") != BIAS)
    adds = inputs(stations, features) * features.select(STATUSES).to_numpy().T[columns]
    return features["feature"].gather(adds.argmax(1)).set(pl.Series(adds.max(1) <= 0), None)


def measured(rows: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """Those of some columns that have a value."""
    return [name for name in names if rows[name].null_count() < rows.height]


def on_scale(name: str, values: pl.Series) -> tuple[Floats, bool]:
    """The values, or their decimal logarithms if they span orders of magnitude, and which it is."""
    found = values.cast(pl.Float64).to_numpy()
    known = found[~np.isnan(found)]
    logged = (
        name in SKEWED
        and len(known) > 0
        and bool(np.median(known) > 0 and known.max() > 20 * np.median(known))
    )
    return (np.log10(np.maximum(found, known[known > 0].min())) if logged else found), logged


def distribution(rows: pl.DataFrame, name: str, by: str) -> tuple[pl.DataFrame, bool]:
    """The `count` of each `group` in bins from `low` to `high`, and whether the bins are equal in ratio."""
    rows = rows.drop_nulls([name, by])
    values, logged = on_scale(name, rows[name])
    edges = np.histogram_bin_edges(values, _BINS)
    bins = np.clip(np.digitize(values, edges) - 1, 0, _BINS - 1)
    counts = (
        pl.DataFrame({"group": rows[by], "bin": bins})
        .group_by("group", "bin")
        .len("count")
        .sort("group", "bin")
    )
    edges = 10**edges if logged else edges
    return counts.select(
        "group", low=edges[counts["bin"]], high=edges[counts["bin"] + 1], count="count"
    ), logged


def correlations(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Spearman's `rho` for each `x` and `y`, over the rows that have both. Null where one never varies."""
    pairs = [(x, y) for at, x in enumerate(names) for y in names[:at]]
    ranks = rows.select(pl.col(names).rank())
    # Ranking once, not for each pair, differs only where rows lack a value.
    found = ranks.select(pl.corr(x, y).alias(f"{x} {y}") for x, y in pairs).row(0) if pairs else ()
    table = pl.DataFrame(
        [(*pair, rho) for pair, rho in zip(pairs, found, strict=True)],
        {"y": str, "x": str, "rho": float},
        orient="row",
    )
    return table.with_columns(pl.col("rho").fill_nan(None))


def setting_apart(rows: pl.DataFrame, apart: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    """Each `feature`'s mean `among` some rows and over the `others`, and the `gap` in standard deviations."""
    values = rows.select(pl.col(names).cast(pl.Float64))
    among, others, spread = (
        pl.Series(each.row(0), dtype=pl.Float64)
        for each in (values.filter(apart).mean(), values.filter(~apart).mean(), values.std())
    )
    found = pl.DataFrame(
        {"feature": list(names), "among": among, "others": others, "gap": (among - others) / spread}
    )
    return found.filter(pl.col("gap").is_finite()).sort(
        pl.col("gap").abs(), descending=True, maintain_order=True
    )
