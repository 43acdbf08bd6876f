"""How often the 95 % intervals hold the truth, on tables in the orders that archives have."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import polars as pl

from vastream.engines.local import LocalEngine
from vastream.sql.online.run import Goal, Run
from vastream.tables import writing
from vastream.tables.table import Table

LAYOUTS = ("shuffled", "time_sorted", "key_clustered", "log_normal")
QUERIES = (
    "SELECT count(*) FILTER (x > 12) AS count, sum(x) AS sum, avg(x) AS avg, median(x) AS median, "
    "quantile_cont(x, 0.9) AS p90, variance(x) AS variance, stddev(x) AS stddev, "
    "sum(x) / sum(y) AS ratio FROM t",
    "SELECT avg(y) AS nested FROM t WHERE x > (SELECT avg(x) FROM t)",
    "SELECT sum(y) AS correlated FROM t o WHERE x > (SELECT avg(x) FROM t WHERE site = o.site)",
    "SELECT sum(x) AS group_sum, avg(x) AS group_avg FROM t GROUP BY site ORDER BY site",
)
_COLUMNS, _SITES = {"time": "integer", "site": "integer", "x": "number", "y": "number"}, 10

Shares = dict[str, float]


def simulated(layout: str, rows: int) -> pl.DataFrame:
    """The values drift with time and differ by site, so no run of stored rows is typical."""
    random = np.random.default_rng(LAYOUTS.index(layout))
    time, site = np.arange(rows), random.integers(0, _SITES, rows)
    level = 5 + 6 * time / rows + site
    x = level * random.lognormal(0, 1, rows) if layout == "log_normal" else level + random.normal(0, 1, rows)
    frame = pl.DataFrame({"time": time, "site": site, "x": x, "y": x * random.uniform(0.5, 1.5, rows) + site})
    return frame[random.permutation(rows)] if layout == "shuffled" else frame


def stored(folder: Path, layout: str, frame: pl.DataFrame) -> Table:
    """In four segments, as a table that has grown."""
    fields = {"shuffled": ["nothing"], "time_sorted": ["time"]}.get(layout, ["site", "time"])
    parts = frame.with_columns(nothing=pl.lit(0, pl.Int64)).iter_slices(len(frame) // 4)
    with writing.locked(folder):
        table = writing.empty(folder, _COLUMNS | {"nothing": "integer"}, fields)
        for part in parts:
            table = writing.append(table, [part.to_arrow()], chunk_rows=len(frame) // 50)
    return table


def coverage(layout: str, rows: int, seeds: int, queries: Iterable[str], steps: tuple[int, ...]) -> Shares:
    """For each aggregate, at each of these of the default steps. A missing interval counts as a miss."""
    held, frame = defaultdict[str, list[bool]](list), simulated(layout, rows)
    with TemporaryDirectory(prefix="vastream-bench-") as folder, duckdb.connect() as db:
        opened = nullcontext(({"t": stored(Path(folder, "t"), layout, frame)}, LocalEngine().over))
        for query in queries:
            truth = db.register("t", frame).sql(query).pl()
            for seed in range(seeds):
                for step in islice(Run(query, lambda: opened, Goal(seed=seed)), max(steps)):
                    for name in truth.columns if step.number in steps else ():
                        holds = (step.low[name] <= truth[name]) & (truth[name] <= step.high[name])
                        held[f"{name}_step{step.number}"] += holds.fill_null(False).to_list()
    return {name: float(np.mean(each)) for name, each in held.items()}


def measured(seeds: int) -> Iterator[tuple[str, Shares]]:
    """For each layout, after about 1 % and 4 % of the rows."""
    work = partial(coverage, rows=200_000, seeds=seeds, queries=QUERIES, steps=(1, 3))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        yield from zip(LAYOUTS, processes.map(work, LAYOUTS), strict=True)
