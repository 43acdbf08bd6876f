"""Many dashboards on the streaming demo, the Bluesky feed, and memory. docs/figures.md has the method."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import monotonic

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.measuring import Figures, shown
from benchmarks.serve_jetstream import measure_jetstream
from benchmarks.serve_tabs import watch
from vastream.tasks.history import windows
from vastream.tasks.streams import open_stream

STREAMS = {"events": "demo", "rivers": "demo-rivers"}
VIEWS: dict[str, dict[str, object]] = {
    f"{page}_{phase}": {"path": f"/{page}", "query": {"stream": stream, "phase": phase}}
    for page, stream in STREAMS.items()
    for phase in ("inspect", "explain")
}
MANY = 50


def measure_dashboards(seconds: float) -> Figures:
    """For each view, one tab and then many. Then as many, spread over all the views at once."""
    figures, alone = Figures(), list[float]()
    with _demo() as (url, _):
        for name, address in VIEWS.items():
            one, many = (_updates(url, [address] * count, seconds) for count in (1, MANY))
            figures |= _compared(name, one, many)
            alone += one
        return figures | _compared("mixed", alone, _updates(url, _spread(MANY), 2 * seconds))


def measure_memory(minutes: float, tabs: int) -> Figures:
    """The medians of each quarter of the time. The count of windows shows that the demo kept its pace."""
    samples, over = list[Figures](), Event()
    with _demo() as (url, server):
        home = Path(server.environ()["VASTREAM_HOME"])

        def sample() -> None:
            while not over.wait(1):
                samples.append(_held(server, home))
                if len(samples) % 60 == 0:
                    print(*(f"{name} {each:.4g}" for name, each in samples[-1].items()), file=sys.stderr)

        Thread(target=sample).start()
        try:
            watch(url, _spread(tabs), 60 * minutes)
        finally:
            over.set()
        os.environ["VASTREAM_HOME"] = str(home)
        figures = {f"{name}_windows": float(len(windows(open_stream(name), 1))) for name in STREAMS.values()}
    for number, quarter in enumerate(pl.DataFrame(samples).iter_slices(ceil(len(samples) / 4)), 1):
        found = quarter.select(pl.all().median(), peak_gib=pl.max("gib")).row(0, named=True)
        figures |= {f"quarter_{number}_{name}": each for name, each in found.items()}
    return figures | {"last_to_second": figures["quarter_4_gib"] / figures["quarter_2_gib"]}


def _held(server: psutil.Process, home: Path) -> Figures:
    return {
        "gib": server.memory_info().rss / 2**30,
        "files": server.num_fds(),
        "threads": server.num_threads(),
        "hot_mb": sum(each.stat().st_size for each in home.glob("streams/*/hot.sqlite*")) / 1e6,
    }


def _spread(count: int) -> list[dict[str, object]]:
    return list(islice(cycle(VIEWS.values()), count))


def _updates(url: str, addresses: list[dict[str, object]], seconds: float) -> list[float]:
    return [each for tab in watch(url, addresses, seconds) for each in tab.updates]


def _compared(name: str, one: list[float], many: list[float]) -> Figures:
    low, high = (float(np.percentile(each, 95)) for each in (one, many))
    found = {"one_updates": len(one), "one_p95_ms": 1e3 * low, "many_p95_ms": 1e3 * high, "ratio": high / low}
    return {f"{name}_{key}": value for key, value in found.items()}


@contextmanager
def _demo() -> Iterator[tuple[str, psutil.Process]]:
    """Once it has analysed its history, and streams at its own pace."""
    command = [sys.executable, "-m", "vastream", "demo", "--port", "0", "--no-browser"]
    with (
        TemporaryDirectory() as home,
        subprocess.Popen(
            command, env=os.environ | {"VASTREAM_HOME": home}, stderr=subprocess.PIPE, text=True
        ) as demo,
    ):
        try:
            assert demo.stderr
            url = next(found[0] for line in demo.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
            Thread(target=sys.stderr.writelines, args=[demo.stderr], daemon=True).start()
            httpx.get(f"{url}/health", timeout=60)
            _wait_for_calm(server := psutil.Process(demo.pid))
            yield url, server
        finally:
            demo.terminate()


def _wait_for_calm(server: psutil.Process) -> None:
    deadline = monotonic() + 300
    while server.cpu_percent(15) > 60 and monotonic() < deadline:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of dashboards, jetstream and memory; by default all")
    parser.add_argument("--seconds", type=float, default=60, help="of each run of dashboards")
    parser.add_argument("--posts", type=int, default=500_000, help="that the Jetstream server sends")
    parser.add_argument("--minutes", type=float, default=60, help="over which memory is watched")
    parser.add_argument("--tabs", type=int, default=MANY, help="that are open meanwhile")
    given = parser.parse_args()
    parts = {
        "dashboards": lambda: measure_dashboards(given.seconds),
        "jetstream": lambda: measure_jetstream(given.posts),
        "memory": lambda: measure_memory(given.minutes, given.tabs),
    }
    figures: Figures = {}
    for name in given.parts or parts:
        figures |= shown(name, parts[name]())
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
