"""A tick of river gauges from readings to statuses, beside its peer, and how right the statuses are."""

import argparse
import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import inf
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event
from time import perf_counter

import polars as pl

from benchmarks.measuring import apart, peak_gib
from benchmarks.rivers_accuracy import DENSE, accuracy
from vastream.core.config import home
from vastream.core.pipeline import Tables
from vastream.core.records import Batch
from vastream.core.windows import Window
from vastream.engines.steps import open_engine, run_steps
from vastream.engines.worker import Worker
from vastream.rivers.past import SLOT_TICKS
from vastream.sources.simulator.gauges import START, TICK, GaugeSimulator
from vastream.stores.protocols import HOT_WINDOWS
from vastream.tasks.ingest import append
from vastream.tasks.streams import open_stream
from vastream.tasks.workspace import load_pipeline

STATIONS, SEED = 10_615, 1
# Ticks of history: a day, and the fewest after which the checks run. State is of one size after either.
DAY, SHORT = 96, 18
# One tick in each slot renews what is usual, and so is dearer.
TIMED = SLOT_TICKS
PEER_SECONDS, TENFOLD_SECONDS, TENFOLD_GIB = 240, 300, 5e9 / 1024**3
# By then the hot store is full, so only the archive and the series store grow.
ARCHIVE_STATIONS, ARCHIVE_TICKS = 500, HOT_WINDOWS

Figures = dict[str, float]


@dataclass(frozen=True)
class Ticks:
    """The cost of `TIMED` successive ticks."""

    median: float
    slowest: float
    peak_gib: float


class TooDear(Exception):
    """A run would take more time or memory than it is allowed."""


def ticks_of(simulator: GaugeSimulator) -> Iterator[tuple[Window, pl.DataFrame]]:
    for batch in simulator.batches(START):
        for readings in batch.partition_by("time"):
            yield Window.containing(readings["time"][0], TICK), readings


def analysed_ticks(stations: int, history: int, max_seconds: float = inf, max_gib: float = inf) -> Ticks:
    """Each tick runs alone, as on a live stream, so none overlaps the next one or the simulator."""
    deadline, seconds = perf_counter() + max_seconds, list[float]()
    pipeline, engine, simulator = load_pipeline("rivers"), open_engine(), GaugeSimulator(stations, SEED)
    given = {"stations": simulator.stations()}
    state: Tables = {}
    for tick in islice(ticks_of(simulator), history + TIMED):
        began = perf_counter()
        [(_, _, state)] = run_steps(pipeline, pipeline.settings, engine, [tick], partial(dict, state), given)
        seconds.append(perf_counter() - began)
        # The first tick also pays for imports and the network, so it foretells nothing.
        to_come = (history + TIMED - len(seconds)) * min(seconds[1:], default=0)
        if perf_counter() + to_come > deadline or peak_gib() > max_gib:
            raise TooDear
    return Ticks(median(seconds[history:]), max(seconds[history:]), peak_gib())


def stored_ticks(stations: int, *histories: int) -> list[tuple[Ticks, float]]:
    """From the log to stored results, after each length of history, with the bytes that a tick adds."""
    simulator = GaugeSimulator(stations, SEED)
    stream = open_stream("bench", "rivers", create=True, simulated=True, changes={"lateness": "0s"})
    stream.update_version(1, given=stream.giving({"stations": simulator.stations()}))
    worker, seconds, sizes = Worker(stream, Event()), [], []
    # A tick is analysed when the next one arrives, so there is one more.
    for window, readings in islice(ticks_of(simulator), max(histories) + TIMED + 1):
        began = perf_counter()
        append(stream, [Batch(readings)])
        while worker.turn():
            pass
        seconds.append(perf_counter() - began)
        sizes.append(stored_bytes())
        assert window.start == START or stream.checkpoint(1).analysed == window.start
    timed = {history: seconds[history + 1 :][:TIMED] for history in histories}
    return [
        (Ticks(median(each), max(each), peak_gib()), (sizes[history + TIMED] - sizes[history]) / TIMED)
        for history, each in timed.items()
    ]


def stored_bytes() -> int:
    """The pages in use. The files' sizes would also count free pages and write-ahead logs."""
    used = "SELECT (page_count - freelist_count) * page_size"
    used += " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    total = 0
    for file in home().rglob("*.sqlite"):
        with closing(sqlite3.connect(file)) as database:
            total += database.execute(used).fetchone()[0]
    return total


def peer(stations: int) -> tuple[int, float]:
    # Imported here, so that pandas does not weigh on the other measurements.
    from benchmarks.rivers_peers import time_pandas_loop

    return time_pandas_loop(GaugeSimulator(stations, SEED), START + DAY * TICK, PEER_SECONDS)


def speed(stations: int) -> Figures:
    ours = apart(analysed_ticks, stations, DAY)
    looped, seconds = apart(peer, stations)
    theirs = seconds * stations / looped
    return {
        "stations": stations,
        "tick_seconds": ours.median,
        "slowest_tick_seconds": ours.slowest,
        "peak_gib": ours.peak_gib,
        "pandas_stations_timed": looped,
        "pandas_tick_seconds": theirs,
        "times_faster_than_pandas": theirs / ours.median,
        "slowest_times_faster_than_pandas": theirs / ours.slowest,
    }


def tenfold(stations: int) -> Figures:
    """Against ten times the stations, or against a tenth if that is too dear."""
    small, large = stations, 10 * stations
    try:
        many = apart(analysed_ticks, large, SHORT, TENFOLD_SECONDS, TENFOLD_GIB)
    except TooDear:
        print(f"{large:,} stations take too much time or memory here. Using a tenth.", file=sys.stderr)
        small, large = round(stations / 10), stations
        many = apart(analysed_ticks, large, SHORT)
    few = apart(analysed_ticks, small, SHORT)
    return {
        "tenfold_from_stations": small,
        "tenfold_to_stations": large,
        "tenfold_from_tick_seconds": few.median,
        "tenfold_to_tick_seconds": many.median,
        "tenfold_time_ratio": many.median / few.median,
        "tenfold_peak_gib": many.peak_gib,
    }


def stores(stations: int) -> Figures:
    few = min(stations, ARCHIVE_STATIONS)
    (early, _), (late, _) = in_new_home(few, ARCHIVE_TICKS, 10 * ARCHIVE_TICKS)
    [(full, added)] = in_new_home(stations, ARCHIVE_TICKS)
    return {
        "archive_stations": few,
        "short_archive_ticks": ARCHIVE_TICKS,
        "short_archive_tick_seconds": early.median,
        "tenfold_archive_tick_seconds": late.median,
        "tenfold_archive_time_ratio": late.median / early.median,
        "stored_tick_seconds": full.median,
        "stored_peak_gib": full.peak_gib,
        "stored_mb_per_tick": added / 1e6,
    }


def in_new_home(stations: int, *histories: int) -> list[tuple[Ticks, float]]:
    with TemporaryDirectory(prefix="vastream-bench-") as folder:
        os.environ["VASTREAM_HOME"] = folder
        return apart(stored_ticks, stations, *histories)


def scores(stations: int) -> Figures:
    return apart(accuracy, min(stations, DENSE))


PARTS = {"speed": speed, "tenfold": tenfold, "stores": stores, "accuracy": scores}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=STATIONS, help="from 100 to 25,000 (%(default)s)")
    parser.add_argument("--only", choices=PARTS, help="run one part")
    arguments = parser.parse_args()
    if not 100 <= arguments.stations <= 25_000:
        parser.error("--stations must be from 100 to 25,000")
    print("Simulated river gauges. This takes some minutes.", file=sys.stderr)
    figures: Figures = {}
    for part in [arguments.only] if arguments.only else PARTS:
        for name, value in PARTS[part](arguments.stations).items():
            figures[name] = round(value, 3)
            print(f"{name:<40}{figures[name]:>10,}", flush=True)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
