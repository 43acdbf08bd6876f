"""The column store and Explore beside DuckDB and Polars. See docs/figures.md."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import duckdb
import polars as pl

from benchmarks.explore_clicks import first_pictures, session
from benchmarks.explore_logs import write_logs
from benchmarks.measuring import apart, peak_gib
from vastream.sources.tables.cells import TableFormat
from vastream.sql.preparing import prepared, question
from vastream.tables.memory import memory
from vastream.tasks.tables import ask, import_table

# Ties are broken, so that the answers can be compared.
_TOP = "GROUP BY 1 ORDER BY c DESC, 1 LIMIT 10"
QUERIES = {
    "q1": f"SELECT country, count(*) AS c FROM logs {_TOP}",
    "q2": "SELECT time::DATE AS day, count(*) AS c, sum(latency) AS total FROM logs GROUP BY 1 ORDER BY 1",
    "q3": f"SELECT table_name, count(*) AS c, sum(latency) AS total FROM logs WHERE country = 'IE' {_TOP}",
    "q4": f"SELECT table_name, count(*) AS c FROM logs {_TOP}",
}
RUNS = 5

Rows = list[tuple[Any, ...]]
# For each query: the seconds of its first run and of the median later one, and its answer.
Timings = dict[str, tuple[float, float, Rows]]


def timings(answer: Callable[[str], Rows]) -> Timings:
    found = {}
    for name, query in QUERIES.items():
        seconds = []
        for _ in range(RUNS + 1):
            began = perf_counter()
            rows = answer(query)
            seconds.append(perf_counter() - began)
        found[name] = seconds[0], median(seconds[1:]), rows
    return found


def imported(file: Path) -> dict[str, float]:
    began = perf_counter()
    table = import_table("logs", [file], TableFormat(), ["country", "table_name"], warn=print)
    return {
        "import_seconds": perf_counter() - began,
        "import_peak_gib": peak_gib(),
        "size_to_zstd_parquet": table.stored_bytes() / file.stat().st_size,
    }


def ours() -> tuple[Timings, Timings, float]:
    """With each query's plan kept, as it is in use, and with that forgotten too."""

    def answer(query: str) -> Rows:
        memory().results.clear()
        with ask(query, {}) as found:
            return [tuple(row.values()) for batch in found.batches for row in batch.to_pylist()]

    def unplanned(query: str) -> Rows:
        question.cache_clear()
        prepared.cache_clear()
        return answer(query)

    return timings(answer), timings(unplanned), peak_gib()


def by_duckdb(file: Path) -> Timings:
    with duckdb.connect(file.with_suffix(".duckdb")) as db:
        db.execute("SET enable_progress_bar = false")
        db.execute("CREATE TABLE logs AS FROM read_parquet(?)", [str(file)]).execute("CHECKPOINT")
        return timings(lambda query: db.execute(query).fetchall())


def by_polars(file: Path) -> Timings:
    logs = pl.scan_parquet(file).cast({"country": pl.Categorical, "table_name": pl.Categorical})
    tables = pl.SQLContext(logs=logs.collect(engine="streaming"))
    return timings(lambda query: tables.execute(query).collect(engine="streaming").rows())


def measure(folder: Path, rows: int) -> dict[str, float]:
    apart(write_logs, file := folder / f"{rows}.parquet", rows)
    figures = apart(imported, file)
    own, unplanned, figures["answers_peak_gib"] = apart(ours)
    peers, leads = {"duckdb": apart(by_duckdb, file), "polars": apart(by_polars, file)}, {}
    for query, (first, seconds, answer) in own.items():
        if wrong := [name for name, peer in peers.items() if peer[query][2] != answer]:
            sys.exit(f"The answer to {query} differs from that of {wrong[0]}.")
        figures |= {f"{query}_first_ms": first * 1e3, f"{query}_ms": seconds * 1e3}
        figures[f"{query}_unplanned_ms"] = unplanned[query][1] * 1e3
        figures |= {f"{query}_{name}_ms": peer[query][1] * 1e3 for name, peer in peers.items()}
        leads[f"{query}_times_faster"] = min(peer[query][1] for peer in peers.values()) / seconds
    figures |= leads | {"times_faster": geometric_mean(leads.values())}
    return figures | session(file.with_suffix(".duckdb")) | apart(first_pictures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="+", default=[5, 100], help="the sizes, in rows")
    figures = {}
    for millions in parser.parse_args().millions:
        print(f"{millions} million rows of simulated logs. This may take some minutes.", file=sys.stderr)
        with TemporaryDirectory(prefix="vastream-bench-") as folder:
            os.environ["VASTREAM_HOME"] = str(Path(folder, "home"))
            for name, value in measure(Path(folder), millions * 1_000_000).items():
                figures[f"{millions}m_{name}"] = round(value, 2)
                print(f"{name:<28}{value:>12,.2f}", flush=True)
    if len(firsts := [value for name, value in figures.items() if name.endswith("m_first_picture_ms")]) > 1:
        figures["first_picture_growth"] = round(firsts[-1] / firsts[0], 2)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
