"""Posts at a steady rate, from a producer through Kafka, Spark and the stores to a page in Chromium."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from time import sleep, time
from typing import Any

import polars as pl
from playwright.sync_api import sync_playwright

from vastream.core.records import Batch
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.tasks.ingest import append
from vastream.tasks.status import metrics
from vastream.tasks.streams import create_stream, delete_stream, open_stream

LATENESS = 2
# Spark and the page start on a minute at a tenth of the rate.
_WARM_UP = 60
_STAGES = ("parsing", "archiving", "analysing", "storing")
_SHOWN_WINDOW = "document.getElementById('window')?.dateTime"


@dataclass(frozen=True)
class Flow:
    # For each minute, the most seconds by which the archive was behind the feed's schedule.
    lags: list[float]
    # For each window, the seconds from when it could close to when the page showed it.
    delays: list[float]
    # The seconds in each stage, per window.
    stages: dict[str, float]
    posts_a_minute: float
    # How late the producer was with its last posts.
    producer_behind: float

    @property
    def held(self) -> bool:
        """Nothing was ever a window behind, and the last third lagged at most 10 s more than the first."""
        third = max(len(self.lags) // 3, 1)
        flat = max(self.lags[-third:]) <= max(self.lags[:third]) + 10
        return flat and max(self.lags + self.delays) < 60 and len(self.delays) == len(self.lags)


def flow(rate: int, minutes: int, folder: Path) -> Flow:
    name, seconds = f"flow-{rate}", _WARM_UP + 60 * minutes + LATENESS + 3
    stream = create_stream(name, "events", {"window": "1m", "lateness": f"{LATENESS}s"})
    posts = _simulated(rate, seconds, folder)
    with _running("worker"), _running("serve", "--no-worker", "--port", "0") as address, _page() as page:
        page.goto(f"{address}/events?stream={name}")
        with ProcessPoolExecutor(1, get_context("spawn")) as producer:
            origin = time() + 5
            producing = producer.submit(_produce, name, folder, seconds, origin)
            lags, shown = [0.0] * minutes, dict[int, float]()
            while minutes not in shown and (now := time() - origin) < seconds + 120:
                last = stream.cursor().last or START
                if 0 <= (minute := int(now - _WARM_UP) // 60) < minutes:
                    lags[minute] = max(lags[minute], now - (last - START).total_seconds())
                if window := page.evaluate(_SHOWN_WINDOW):
                    shown.setdefault((datetime.fromisoformat(window) - START) // timedelta(minutes=1), now)
                sleep(0.25)
            behind = producing.result()
        # The worker's last figures are still to be written.
        sleep(15)
        measured = metrics(stream).filter(pl.col("time").dt.epoch("s") > origin + _WARM_UP + 15)
    sums = dict(measured.group_by("metric").agg(pl.sum("value")).iter_rows())
    with stream.archive.lock("worker", 60):
        pass
    delete_stream(name)
    delays = [at - 60 * (window + 1) - LATENESS for window, at in shown.items() if window]
    stages = {each: sums.get(f"{each}_seconds", 0) / minutes for each in _STAGES}
    return Flow(lags, delays, stages, posts / minutes, behind)


def _simulated(rate: int, seconds: int, folder: Path) -> int:
    """A file for each second, made beforehand so that the simulator takes no core from the run."""
    count, warm = 0, START + timedelta(seconds=_WARM_UP)
    for old in folder.glob("*.arrow"):
        old.unlink()
    for batch in PostSimulator(rate).batches(START, START + timedelta(seconds=seconds)):
        posts = batch.posts.filter((pl.col("time") >= warm) | (pl.int_range(pl.len()) % 10 == 0))
        count += posts.filter(
            pl.col("time") >= warm, pl.col("time") < START + timedelta(minutes=seconds // 60)
        ).height
        for (second,), part in posts.group_by((pl.col("time") - START).dt.total_seconds()):
            part.write_ipc(folder / f"{second}-{count:012}.arrow", compression="lz4")
    return count


def _produce(name: str, folder: Path, seconds: int, origin: float) -> float:
    stream = open_stream(name)
    for second in range(seconds):
        sleep(max(origin + second + 1 - time(), 0))
        append(stream, [Batch(pl.read_ipc(part)) for part in sorted(folder.glob(f"{second}-*.arrow"))])
    return time() - origin - seconds


@contextmanager
def _running(*command: str) -> Iterator[str]:
    """Gives the address that it names first, if any."""
    with subprocess.Popen(
        [sys.executable, "-m", "vastream", *command], stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        try:
            yield "".join(re.findall(r"http://[\d.]+:\d+", process.stderr.readline()))
        finally:
            process.terminate()
            print(process.stderr.read(), end="", file=sys.stderr)


@contextmanager
def _page() -> Iterator[Any]:
    with sync_playwright() as playwright:
        program = (
            shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        )
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        # The pulsing dot of a live page would be drawn in software, on the same cores, sixty times a second.
        yield playwright.chromium.launch(executable_path=program, args=quiet).new_page(
            reduced_motion="reduce"
        )
