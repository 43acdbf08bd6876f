"""Event detection from JSON Lines bytes to events, beside its peers. docs/figures.md has the method."""

import argparse
import json
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.events_peers import bare_parse, plain_python
from benchmarks.measuring import apart, cost, peak_gib
from vastream.engines.spool import by_window
from vastream.engines.steps import open_engine, run_steps
from vastream.sources.posts import read_posts
from vastream.sources.posts.reader import posts_again
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.tasks.events.detect import detect_events, save_events
from vastream.tasks.workspace import load_pipeline

RATE, WINDOWS = 300_000, 10
MINUTE = {"window": "1m"}


def detect(file: Path) -> int:
    return sum(
        events.height for events in detect_events(read_posts([file]), MINUTE, again=posts_again([file]))
    )


def simulate(folder: Path, rate: int, minutes: int) -> Path:
    command = f"events simulate --rate {rate} --minutes {minutes} --seed 1 --format jsonl"
    with (file := folder / f"{rate}x{minutes}.jsonl").open("wb") as output:
        subprocess.run([sys.executable, "-m", "vastream", *command.split()], stdout=output, check=True)
    return file


def peaks_of_a_stream(rate: int) -> tuple[float, float]:
    """Peak memory by window 10 and by window 100."""
    pipeline = load_pipeline("events")
    settings = pipeline.settings.changed(MINUTE)
    posts = (batch.posts for batch in PostSimulator(rate).batches(START, START + timedelta(minutes=100)))
    peaks = [
        peak_gib() for _ in run_steps(pipeline, settings, open_engine(), by_window(posts, settings.window))
    ]
    return peaks[9], peaks[99]


def store(file: Path) -> None:
    for _ in save_events("bench", read_posts([file]), MINUTE):
        pass


def clicks() -> dict[str, float]:
    # Imported here, so that Dash does not weigh on the other measurements.
    from benchmarks.clicks import measure_clicks

    return measure_clicks("bench")


def measure(folder: Path, stream_rate: int) -> dict[str, float]:
    one, ten = simulate(folder, RATE, 1), simulate(folder, RATE, WINDOWS)
    # Large enough that the compiled loops are loaded, which a process does once.
    warm_up = simulate(folder, 120_000, 2)
    ours, small = cost(detect, ten, warm_up, runs=3), cost(detect, one, warm_up, runs=3)
    parse, plain = cost(bare_parse, ten, warm_up, runs=3), cost(plain_python, ten, warm_up)
    early, late = apart(peaks_of_a_stream, stream_rate)
    apart(store, ten)
    clicked = apart(clicks)
    for click, seconds in clicked.items():
        print(f"{click:<28}{seconds * 1000:>8.0f} ms")
    return {
        "window_seconds": ours.seconds / WINDOWS,
        "plain_python_window_seconds": plain.seconds / WINDOWS,
        "polars_parse_window_seconds": parse.seconds / WINDOWS,
        "times_faster_than_plain_python": plain.seconds / ours.seconds,
        "times_polars_parse": ours.seconds / parse.seconds,
        "peak_gib": ours.peak_gib,
        "tenfold_file_time_ratio": ours.seconds / small.seconds,
        "tenfold_file_memory_ratio": ours.peak_gib / small.peak_gib,
        "stream_posts_per_window": stream_rate,
        "stream_peak_gib_window_10": early,
        "stream_peak_gib_window_100": late,
        "slowest_click_seconds": max(clicked.values()),
        "slowest_click_share_of_window": max(clicked.values()) / (ours.seconds / WINDOWS),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="stream 300,000 posts a window, not 30,000")
    stream_rate = RATE if parser.parse_args().full else RATE // 10
    print(f"{WINDOWS} windows of {RATE:,} simulated posts. This takes some minutes.", file=sys.stderr)
    with TemporaryDirectory(prefix="vastream-bench-") as folder:
        os.environ["VASTREAM_HOME"] = str(Path(folder, "home"))
        figures = {name: round(value, 3) for name, value in measure(Path(folder), stream_rate).items()}
    for name, value in figures.items():
        print(f"{name:<34}{value:>10,}")
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
