"""Many requests at once in the embedded queue, as in the VAStream paper. docs/figures.md has the method."""

import argparse
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from statistics import mean, median
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import monotonic, sleep

import polars as pl

from vastream.core.records import Batch
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.tasks import refine, runs
from vastream.tasks.history import windows
from vastream.tasks.importing import import_records
from vastream.tasks.ingest import append
from vastream.tasks.runners.queue import Queue
from vastream.tasks.streams import create_stream, open_stream

AT_ONCE = (1, 10, 20, 30, 40, 50)
SMALL, RATE, MINUTES = 20_000, 300_000, 4
THRESHOLDS = (2, 2.5, 3, 3.5, 5, 6, 8, 10)
REPEATS = 3

# Added to a threshold, so that no replay has been made before.
_nudges = (each / 100_000 for each in count(1))


def simulated(rate: int) -> pl.DataFrame:
    return pl.concat(
        each.posts for each in PostSimulator(rate).batches(START, START + timedelta(minutes=MINUTES))
    )


def launch(count: int, threshold: float | None = None) -> list[str]:
    """Refine runs at once: distinct ones, unless they are given one threshold."""
    given = [{"stream": "small", "burst.min_ratio": threshold or 5 + next(_nudges)} for _ in range(count)]
    with ThreadPoolExecutor(count) as users:
        return list(users.map(lambda each: runs.launch("events_refine", each).id, given))


def finished(id: str) -> runs.Run:
    while runs.run(id).state in runs.BUSY:
        sleep(0.25)
    if (run := runs.run(id)).state not in ("done", "waiting"):
        raise RuntimeError(f"{id} is {run.state}: {run.said}")
    return run


def waited(run: runs.Run) -> float:
    """From the request until its report is there."""
    return ((run.task("report").ended or run.created) - run.created).total_seconds()


def queueing() -> dict[str, float]:
    finished(launch(1)[0])
    # The short ones are the noisiest, so they are repeated.
    waits = {
        each: median(
            mean(waited(finished(id)) for id in launch(each)) for _ in range(REPEATS if each <= 10 else 1)
        )
        for each in AT_ONCE
    }
    before = len(refine.versions(open_stream("small")))
    equal = [waited(finished(id)) for id in launch(AT_ONCE[-1], 7)]
    return {
        **{f"mean_wait_{each}_s": wait for each, wait in waits.items()},
        "growth_10_to_50": waits[50] / waits[10],
        "equal_mean_wait_s": mean(equal),
        "equal_replays": len(refine.versions(open_stream("small"))) - before,
    }


@contextmanager
def live_stream(posts: pl.DataFrame) -> Iterator[list[float]]:
    """Feeds a worker at the posts' own pace. Gives, for each second, how old its newest result is."""
    stream, stop, lags = create_stream("live", "events", {"window": "10s", "lateness": "0s"}), Event(), []
    seconds = posts.group_by(pl.col("time").dt.truncate("1s").alias("second"), maintain_order=True)

    def feed() -> None:
        began = monotonic()
        for at, (_, second) in enumerate(seconds, 1):
            if stop.wait(began + at - monotonic()):
                return
            append(stream, [Batch(second)])
            newest = next((each.end for each in windows(stream, 1, last=1)), START)
            lags.append(monotonic() - began - (newest - START).total_seconds())

    with subprocess.Popen([sys.executable, "-m", "vastream", "worker"]) as worker:
        (feeder := Thread(target=feed)).start()
        try:
            yield lags
            if not feeder.is_alive():
                raise RuntimeError("the feed ended before the replays did")
        finally:
            stop.set()
            feeder.join()
            worker.terminate()


def beside_replays(posts: pl.DataFrame) -> dict[str, float]:
    def explain() -> float:
        sleep(1)
        return waited(finished(runs.launch("events_explain", {"stream": "small"}).id))

    with live_stream(posts) as lags:
        while len(lags) < 12:
            explain()
        alone = []
        while len(lags) < 42:
            alone.append(explain())
        quiet, last, beside = len(lags), launch(AT_ONCE[-1]), []
        while any(runs.run(id).state in runs.BUSY for id in last):
            beside.append(explain())
    return {
        "explain_alone_s": median(alone),
        "explain_beside_s": median(beside),
        "explain_ratio": median(beside) / median(alone),
        "explain_slowest_ratio": max(beside) / median(alone),
        "live_lag_alone_s": max(lags[12:quiet]),
        "live_lag_beside_s": max(lags[quiet:]),
        "live_lag_last_10_s": max(lags[-10:]),
    }


def sweeping() -> dict[str, float]:
    def cost(thresholds: tuple[float, ...]) -> tuple[float, float]:
        values = ",".join(str(each + next(_nudges)) for each in thresholds)
        run = finished(
            runs.launch("events_refine", {"stream": "large", "sweep": f"burst.min_ratio={values}"}).id
        )
        replays = [
            each.ended - each.started
            for each in run.tasks
            if each.task == "replay" and each.ended and each.started
        ]
        return sum(replays, timedelta()).total_seconds(), waited(run)

    cost((4,))
    one, eight = (
        [median(part) for part in zip(*(cost(each) for _ in range(REPEATS)), strict=True)]
        for each in ((4,), THRESHOLDS)
    )
    return {
        "one_replay_s": one[0],
        "sweep_of_8_s": eight[0],
        "sweep_ratio": eight[0] / one[0],
        "sweep_ratio_with_scores_and_report": eight[1] / one[1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("queueing", "beside", "sweep"))
    only, figures = parser.parse_args().only, dict[str, float]()
    with TemporaryDirectory(prefix="vastream-") as folder:
        os.environ.update(VASTREAM_HOME=folder, VASTREAM_PROFILE="laptop", VASTREAM_AIRFLOW_PROFILE="lab")
        large = simulated(RATE)
        for name, posts in (("small", simulated(SMALL)), ("large", large)):
            import_records(open_stream(name, "events", create=True, changes={"window": "1m"}), [Batch(posts)])
        try:
            for name, part in (
                ("sweep", sweeping),
                ("queueing", queueing),
                ("beside", lambda: beside_replays(large)),
            ):
                if only in (None, name):
                    figures |= (found := {key: round(value, 2) for key, value in part().items()})
                    print(*(f"{key}: {value}" for key, value in found.items()), sep="\n", flush=True)
        finally:
            for pid in Queue().crew():
                os.kill(pid, signal.SIGKILL)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
