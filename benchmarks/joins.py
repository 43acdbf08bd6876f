"""Continuous SQL: how evenly joins are shared, and a batch's cost beside DuckDB's. See docs/figures.md."""

import argparse
import json
from collections.abc import Callable, Iterator
from statistics import mean, median
from time import perf_counter
from typing import Any

import duckdb
import numpy as np
import polars as pl

from benchmarks import joins_data
from benchmarks.joins_data import Workload
from benchmarks.measuring import Figures, apart, peak_gib, shown
from vastream.engines.local import LocalEngine
from vastream.sql.continuous.changes import DIFF, added, netted
from vastream.sql.continuous.flow import Flow, Options
from vastream.sql.continuous.planning import plan
from vastream.sql.continuous.report import operators

BATCH_ROWS = 10_000


def started(work: Workload, *, as_views: bool = True, **options: Any) -> Flow:
    schemas = {
        name: it.clear().to_arrow(compat_level=pl.CompatLevel.oldest()).schema
        for name, it in work.tables.items()
    }
    return Flow(plan(work.query, schemas, as_views=as_views), Options(**options), LocalEngine().over)


def played(flow: Flow, work: Workload, steps: int) -> Iterator[tuple[float, pl.DataFrame]]:
    """Each step has its share of every table. Gives its seconds and its changes."""
    for step in range(steps):
        batch = {
            name: it[len(it) * step // steps : len(it) * (step + 1) // steps]
            for name, it in work.tables.items()
        }
        began = perf_counter()
        changes = flow.step({name: added(each) for name, each in batch.items()})
        yield perf_counter() - began, changes


def by_duckdb(work: Workload, changes: list[pl.DataFrame]) -> float:
    """The median seconds, on tables of its own in memory. It also checks our answer."""
    seconds = []
    with duckdb.connect() as db:
        for name, rows in work.tables.items():
            db.register("given", rows).execute(f"CREATE TABLE {name} AS FROM given")
        for _ in range(5):
            began = perf_counter()
            truth = db.sql(work.query).fetchall()
            seconds.append(perf_counter() - began)
    np.testing.assert_allclose(sorted(netted(pl.concat(changes)).drop(DIFF).rows()), sorted(truth), 1e-9)
    return median(seconds)


def loads(work: Workload, ours: str, others: tuple[str, ...]) -> Figures:
    """In five batches, with the scheme fitted anew as the engine sees fit."""
    figures = Figures()
    for workers in (16, 64):
        found = {}
        for scheme in (ours, *others, "auto"):
            list(played(flow := started(work, workers=workers, scheme=scheme), work, 5))
            [found[scheme]] = (each.sharing for each in operators(flow) if each.sharing)
        highest = max((own := found[ours]).loads)
        figures |= {
            f"{workers}_skew": own.skew,
            f"{workers}_replication": own.replication,
            f"{workers}_moves": own.moves,
        }
        figures |= {f"{workers}_{it}_over_{ours}": max(found[it].loads) / highest for it in (*others, "auto")}
    return figures


def batches(rows: int = 10_000_000) -> Figures:
    """Means over a hundred batches, so that the merging of indexes counts."""
    work = joins_data.revenue(rows + 50 * BATCH_ROWS)
    seconds, changes = zip(*played(flow := started(work), work, rows // BATCH_ROWS + 50), strict=True)
    early, late, peak = mean(seconds[50:150]), mean(seconds[-100:]), peak_gib()
    peer = by_duckdb(work, list(changes))
    figures = {
        "1m_ms": early * 1e3,
        "10m_ms": late * 1e3,
        "growth": late / early,
        "mean_ms": mean(seconds[1:]) * 1e3,
    }
    figures |= {"slowest_ms": max(seconds[1:]) * 1e3, "duckdb_ms": peer * 1e3, "times_faster": peer / late}
    return figures | {"state_mb": flow.state.nbytes / 2**20, "peak_gib": peak}


def views() -> Figures:
    work, seconds = joins_data.fanning_out(), {}
    list(played(started(work), work, 2))
    for as_views in (True, False):
        times, changes = zip(*played(started(work, as_views=as_views), work, 18), strict=True)
        by_duckdb(work, list(changes))
        seconds[as_views] = sum(times)
    return {
        "s": seconds[True],
        "spelled_out_s": seconds[False],
        "times_faster": seconds[False] / seconds[True],
    }


def windows() -> Figures:
    """A year of rain and stage in the order of time, through a window of a week."""
    random = np.random.default_rng(1)
    times = (np.sort(random.integers(0, 365 * 86_400 * 10**6, 1_000_000)) for _ in range(2))
    rain, stage = (pl.DataFrame({"time": pl.Series(it).cast(pl.Datetime("us", "UTC"))}) for it in times)
    query = """SELECT count(*) FROM recent(rain, time, INTERVAL 7 DAY) r
        JOIN recent(stage, time, INTERVAL 7 DAY) s
        ON s.time BETWEEN r.time AND r.time + INTERVAL 2 MINUTE"""
    flow = started(work := Workload(query, {"rain": rain, "stage": stage}), workers=4)
    sizes = [flow.state.nbytes / 2**20 for _ in played(flow, work, 200)]
    return {"first_quarter_mb": max(sizes[:50]), "last_quarter_mb": max(sizes[-50:])}


def near_orders() -> Figures:
    return loads(joins_data.near_orders(), "histogram", ("random", "range"))


def rain_and_stage() -> Figures:
    return loads(joins_data.rain_and_stage(), "histogram", ("random", "range"))


def lines_of_parts() -> Figures:
    return loads(joins_data.lines_of_parts(), "hybrid", ("hash", "random"))


PARTS: dict[str, Callable[[], Figures]] = {
    it.__name__: it for it in (near_orders, rain_and_stage, lines_of_parts, batches, views, windows)
}


def main() -> None:
    parser, figures = argparse.ArgumentParser(description=__doc__), Figures()
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    for name in parser.parse_args().only:
        figures |= shown(name, apart(PARTS[name]))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
