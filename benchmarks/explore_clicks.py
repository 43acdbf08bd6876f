"""A seeded session of drill-down clicks on the logs, by Explore and by DuckDB."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import combinations, pairwise
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter
from typing import Any

import duckdb
import numpy as np

from benchmarks.explore_logs import COUNTRIES, DAYS, START, table_name
from benchmarks.measuring import apart, peak_gib
from vastream.sketches.bins import Categories
from vastream.sql.views import Between, Lineage, Pick
from vastream.tables.memory import memory
from vastream.tables.selection import Work
from vastream.tasks.explore.axes import Axis
from vastream.tasks.explore.boards import Wish, drawings, estimates
from vastream.tasks.explore.charts import FINER, TOP, Chart, Picture
from vastream.tasks.explore.view import View
from vastream.tasks.tables import current_table

CLICKS = 50
PLAIN = {
    "country": Chart(kind="top", columns=("country",)),
    "time": Chart(kind="histogram", columns=("time",)),
    "latency": Chart(kind="histogram", columns=("latency",)),
    "table_name": Chart(kind="top", columns=("table_name",)),
}
# Each with the column that colours it.
CHARTS = [
    *((chart, "") for chart in PLAIN.values()),
    *[(chart, colour) for name, chart in PLAIN.items() for colour in PLAIN if colour != name][:10],
    *((Chart(kind="heat", columns=pair), "") for pair in combinations(PLAIN, 2)),
]

Steps = tuple[Pick | Between, ...]


def clicks(seed: int = 1) -> Iterator[Steps]:
    """Each narrows a further column, at times after going back. No view comes twice."""
    random, seen = Random(seed), set[frozenset[Pick | Between]]()
    steps: Steps = ()
    while len(seen) < CLICKS:
        if len(steps) == len(PLAIN) or (steps and random.random() < 1 / 3):
            steps = steps[: random.randrange(len(steps))]
        steps += (_step(random, random.choice([it for it in PLAIN if it not in {s.column for s in steps}])),)
        if frozenset(steps) not in seen:
            seen.add(frozenset(steps))
            yield steps


def _step(random: Random, column: str) -> Pick | Between:
    if column in ("country", "table_name"):
        rank = random.randrange(TOP)
        return Pick(column=column, values=(COUNTRIES[rank] if column == "country" else table_name(rank),))
    if column == "latency":
        low = 100 * random.randrange(10)
        return Between(column=column, low=str(low), high=str(low + 100 * random.randint(1, 20)))
    first = random.randrange(DAYS)
    days = (first, first + random.randint(1, DAYS // 3))
    low_time, high_time = (datetime.fromtimestamp(START + 86_400 * each, UTC).isoformat() for each in days)
    return Between(column=column, low=low_time, high=high_time)


def ours() -> tuple[dict[str, float], list[list[Picture]]]:
    """As the page draws them: an estimate of each chart, and then each whole. It opens on the whole table."""
    pictures, seconds = [], []
    for steps in [(), *clicks()]:
        began, lineage = perf_counter(), Lineage(table="logs", steps=steps)
        view = View.of(current_table("logs"), lineage)
        wishes = [Wish(lineage, (chart,), colour) for chart, colour in CHARTS]
        for wish in wishes:
            list(estimates(view, wish))
        pictures.append([[*drawings(view, wish, wish.items[0])][-1].picture for wish in wishes])
        seconds.append(perf_counter() - began)
    work = sum((each.value.work for click in pictures[1:] for each in click), Work())
    work.skipped = view.table.rows * CLICKS * len(CHARTS) - work.cached - work.scanned
    figures = {"session_opening_seconds": seconds[0], "session_seconds": sum(seconds[1:])}
    figures |= {f"session_{name}_percent": 100 * share for name, share in work.shares().items()}
    return figures | {"session_peak_gib": peak_gib()}, pictures[1:]


def by_duckdb(file: Path, pictures: list[list[Picture]]) -> float:
    """One query for each chart. It is handed the axes, which cost Explore a pass of their own."""
    seconds = 0.0
    with duckdb.connect(file, read_only=True) as db:
        db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'; SELECT max(COLUMNS(*)) FROM logs")
        for steps, click in zip(clicks(), pictures, strict=True):
            for (chart, colour), picture in zip(CHARTS, click, strict=True):
                is_top = chart.kind == "top" and not colour
                keys = chart.columns[0] if is_top else ", ".join(map(_bin, picture.axes))
                query = f"SELECT {keys}, count(*) AS n FROM logs WHERE {_where(steps)} GROUP BY ALL"
                began = perf_counter()
                rows = db.execute(f"{query} ORDER BY n DESC, 1 LIMIT {TOP}" if is_top else query).fetchall()
                seconds += perf_counter() - began
                if sorted(rows) != _rows(picture, is_top):
                    sys.exit(f"The answers to {query} differ.")
    return seconds


def _rows(picture: Picture, is_top: bool) -> list[tuple[Any, ...]]:
    counts, bins = picture.value.counts, picture.axes[0].bins
    if is_top and isinstance(bins, Categories):
        return sorted(zip(bins.values, counts[1:-1].tolist(), strict=True))
    return [(*cell, int(counts[*cell])) for cell in np.argwhere(counts).tolist()]


def _where(steps: Steps) -> str:
    return " AND ".join(
        f"{it.column} = '{it.values[0]}'"
        if isinstance(it, Pick)
        else f"{it.column} >= '{it.low}' AND {it.column} < '{it.high}'"
        for it in steps
    )


def _bin(axis: Axis) -> str:
    if isinstance(axis.bins, Categories):
        cases = "".join(f"WHEN '{it}' THEN {at} " for at, it in enumerate(axis.bins.values, start=1))
        return f"CASE {axis.column} {cases}ELSE {axis.bins.size - 1} END" if cases else "1"
    edges, value = axis.bins.edges, "epoch_us(time)" if axis.type == "time" else axis.column
    for finer in (1, FINER):
        if len(widths := {high - low for low, high in pairwise(edges[::finer])}) == 1:
            return f"({value} - {edges[0]}) * {finer} // {widths.pop()} + 1"
    return f"CASE {''.join(f'WHEN {value} < {edge} THEN {at} ' for at, edge in enumerate(edges))}END"


def session(duckdb_file: Path) -> dict[str, float]:
    figures, pictures = apart(ours)
    figures["session_duckdb_seconds"] = apart(by_duckdb, duckdb_file, pictures)
    return figures | {"session_times_faster": figures["session_duckdb_seconds"] / figures["session_seconds"]}


def first_pictures() -> dict[str, float]:
    """The mean over the charts of the whole table: with no result cached, and with nothing read from disk."""

    def seconds(wish: Wish, forgotten: Any) -> float:
        for layer in forgotten:
            layer.clear()
        began = perf_counter()
        [(_, drawn)] = estimates(View.of(current_table("logs"), wish.lineage), wish)
        return perf_counter() - began if drawn.picture.value.counts.any() else sys.exit("A picture is empty.")

    wishes = [Wish(Lineage(table="logs"), (chart,), colour) for chart, colour in CHARTS]
    return {
        name: 1e3 * sum(median(seconds(it, layers) for _ in range(5)) for it in wishes) / len(wishes)
        for name, layers in {
            "cold_first_picture_ms": memory(),
            "first_picture_ms": [memory().results],
        }.items()
    }
