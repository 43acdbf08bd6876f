"""The lab, all of it on this machine, beside plain PySpark. docs/figures.md has the method."""

import argparse
import json
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.lab_flow import Flow, flow
from benchmarks.lab_job import MINUTE, sent_to_driver, spark_job
from benchmarks.lab_peers import plain_pyspark
from benchmarks.measuring import apart, cost
from vastream.cli.output import json_lines
from vastream.core.config import VARIABLES
from vastream.engines.spool import by_window
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.tasks import lab

RATE, WINDOWS = 300_000, 10
HIGHER_RATES, HIGHER_MINUTES = (450_000, 600_000, 750_000, 900_000, 1_200_000), 3
PARTS = ("job", "driver", "flow", "highest")

Figures = dict[str, object]


def say(message: str) -> None:
    print(message, file=sys.stderr)


def job(folder: Path) -> Figures:
    """Each first has two windows that are not counted, which pay for starting Spark and its processes."""
    posts = (each.posts for each in PostSimulator(RATE).batches(START, START + WINDOWS * MINUTE))
    files = [folder / f"window-{number}.jsonl" for number in range(WINDOWS)]
    for file, (_, window) in zip(files, by_window(posts, MINUTE), strict=True):
        file.write_text(json_lines(window.drop("source"), ("author", "lat", "lon")), encoding="utf-8")
    ours, plain = (cost(each, files, files[:2]).seconds / WINDOWS for each in (spark_job, plain_pyspark))
    return {
        "spark_window_seconds": ours,
        "plain_pyspark_window_seconds": plain,
        "times_faster_than_plain_pyspark": plain / ours,
    }


def driver() -> Figures:
    posts = pl.concat(each.posts for each in PostSimulator(RATE / 4).batches(START, START + 3 * MINUTE))
    (few, few_members), (many, many_members) = (sent_to_driver(posts, copies) for copies in (1, 4))
    return {
        "driver_mb_per_window_of_75000": few / 3 / 1e6,
        "driver_mb_per_window_of_300000": many / 3 / 1e6,
        "posts_mb_per_window_of_300000": 4 * posts.estimated_size() / 3 / 1e6,
        "driver_bytes_per_further_member": (many - few) / (many_members - few_members),
    }


def steady(found: Flow) -> Figures:
    busy = sum(found.stages.values())
    return {
        "posts_a_minute": found.posts_a_minute,
        "kept_up": found.held,
        "most_lag_seconds_by_minute": [round(each, 1) for each in found.lags],
        "close_to_page_seconds": median(found.delays or [float("inf")]),
        "most_close_to_page_seconds": max(found.delays, default=float("inf")),
        **{f"{stage}_seconds": seconds for stage, seconds in found.stages.items()},
        **{f"{stage}_share": seconds / busy for stage, seconds in found.stages.items()},
    }


def highest(folder: Path) -> Figures:
    best: float | None = None
    for rate in HIGHER_RATES:
        say(f"{rate:,} posts a minute: {(found := flow(rate, HIGHER_MINUTES, folder))}")
        if not found.held:
            break
        best = found.posts_a_minute
    return {"highest_posts_a_minute_held": best}


def measure(folder: Path, parts: list[str], minutes: int) -> Figures:
    figures = job(folder) if "job" in parts else {}
    os.environ["VASTREAM_PROFILE"] = "lab"
    try:
        lab.up(say, with_airflow=False)
        figures |= apart(driver) if "driver" in parts else {}
        figures |= steady(flow(RATE, minutes, folder)) if "flow" in parts else {}
        say(str(figures))
        figures |= highest(folder) if "highest" in parts else {}
    finally:
        lab.down(say)
    return {name: round(value, 3) if isinstance(value, float) else value for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--minutes", type=int, default=10, help="how long the flow lasts")
    arguments = parser.parse_args()
    say("All of this takes about 40 minutes.")
    with TemporaryDirectory(prefix="vastream-bench-") as folder:
        for name in VARIABLES:
            os.environ.pop(name, None)
        os.environ["VASTREAM_HOME"] = str(Path(folder, "home"))
        figures = measure(Path(folder), arguments.only, arguments.minutes)
    for name, value in figures.items():
        print(f"{name:<36}{value}")
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
