"""Online SQL beside DuckDB's exact answers, and how often its intervals hold. See docs/figures.md."""

import argparse
import json
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import TypeVar
from unittest.mock import patch

import duckdb
import polars as pl
from polars.testing import assert_frame_equal

from benchmarks import online_coverage
from benchmarks.measuring import Figures, apart, peak_gib, shown
from benchmarks.online_data import QUERIES, TABLES, prepare
from vastream.sql.online import run
from vastream.sql.online.step import Step
from vastream.sql.preparing import prepared, question
from vastream.tables.memory import memory
from vastream.tasks.sql.query import Query

R = TypeVar("R")

ERROR, STEPS = 0.02, 50
# These stand for all the steps, since the cost of recomputing grows evenly.
_RECOMPUTED = (8, 25, 43)


def timed(work: Callable[[], R], runs: int = 1) -> tuple[float, R]:
    """The median. Each run starts with no column, result or plan in memory."""
    seconds = []
    for _ in range(runs):
        for layer in memory():
            layer.clear()
        question.cache_clear()
        prepared.cache_clear()
        began = perf_counter()
        found = work()
        seconds.append(perf_counter() - began)
    return median(seconds), found


def last(steps: Iterable[Step]) -> Step:
    return deque(steps, 1)[0]


def by_duckdb(folder: Path, query: str) -> tuple[float, pl.DataFrame]:
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        for name in TABLES:
            db.read_parquet(str(folder / f"{name}.parquet")).create_view(name)
        return timed(lambda: db.sql(query).pl(), 5)


def exactly(query: str) -> float:
    """The first run may compute fields, which stay on disk."""
    return min(timed(Query(query).exact)[0] for _ in range(2))


def online(query: str, truth: pl.DataFrame) -> Figures:
    asked = Query(query)
    first, step = timed(lambda: last(asked.online(error=ERROR)))
    figures = {"near_s": first, "to_end_s": first, "near_share": step.fraction}
    if not step.is_exact:
        figures["near_s"] = timed(lambda: last(asked.online(error=ERROR)), 9)[0]
    figures["to_end_s"], step = timed(lambda: last(asked.online()), 1 if step.is_exact else 3)
    assert_frame_equal(step.rows, truth.cast(step.rows.schema), rel_tol=1e-9)
    return figures | {"peak_gib": peak_gib()}


def stepwise(query: str) -> Figures:
    """Recomputing is the same engine, started anew with all the rows so far as its first batch."""

    def anew(number: int) -> float:
        with patch.object(run, "first_edge", lambda _: number / STEPS):
            return timed(lambda: next(Query(query).online()))[0]

    next(Query(query).online(steps=STEPS))
    seconds, steps = timed(lambda: list(Query(query).online(steps=STEPS)))
    if steps[-1].why_exact:
        return {}
    figures = {"steps_s": seconds, "steps_peak_gib": peak_gib(), "recoveries": steps[-1].recoveries}
    figures |= {"most_uncertain": max(each.uncertain for each in steps)}
    recomputing = STEPS * mean(map(anew, _RECOMPUTED))
    return figures | {"recomputing_s": recomputing, "times_faster_than_recomputing": recomputing / seconds}


def speed(folder: Path, query: str) -> Figures:
    peer, truth = apart(by_duckdb, folder, query)
    figures = {"duckdb_s": peer, "exact_s": apart(exactly, query), **apart(online, query, truth)}
    figures["times_sooner"] = peer / figures["near_s"]
    figures["to_end_over_exact"] = figures["to_end_s"] / figures["exact_s"]
    return figures | (apart(stepwise, query) if query.count("SELECT") > 1 else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=50, help="the large tables' rows")
    parser.add_argument("--only", nargs="+", choices=[*QUERIES, "coverage"], default=[*QUERIES, "coverage"])
    parser.add_argument("--seeds", type=int, default=500, help="the runs behind each coverage figure")
    parser.add_argument("--folder", type=Path, help="keeps the data for another run")
    given, figures = parser.parse_args(), Figures()
    with ExitStack() as stack:
        folder = given.folder or Path(stack.enter_context(TemporaryDirectory(prefix="vastream-bench-")))
        folder.mkdir(parents=True, exist_ok=True)
        os.environ["VASTREAM_HOME"] = str(folder / "home")
        if names := [each for each in given.only if each in QUERIES]:
            print("Generating and importing the tables. This may take some minutes.", file=sys.stderr)
            apart(prepare, folder, int(given.millions * 1e6))
        for name in names:
            figures |= shown(name, speed(folder, QUERIES[name]))
    if "coverage" in given.only:
        for layout, found in online_coverage.measured(given.seeds):
            figures |= shown(layout, found)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
