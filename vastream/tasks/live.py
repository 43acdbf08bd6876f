"""Keeps streams moving: their workers, and the player of a pipeline's simulated stream."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial
from threading import Event, Thread
from time import monotonic

import polars as pl

from vastream.core import disk
from vastream.core.config import home
from vastream.core.errors import InputError, VastreamError
from vastream.core.pipeline import Demo
from vastream.core.records import Batch
from vastream.engines.spool import time_range
from vastream.engines.steps import Engine, open_engine
from vastream.engines.stream import DEMO, MOMENT, Stream, Trouble
from vastream.engines.worker import Worker
from vastream.stores.catalog import open_archive, stream_names
from vastream.stores.protocols import DAWN, Busy
from vastream.tasks.ingest import append, newest_time
from vastream.tasks.patience import RETRY_SECONDS, patiently
from vastream.tasks.standing.naming import query_names
from vastream.tasks.streams import open_stream
from vastream.tasks.threads import Work, keep_threads
from vastream.tasks.workspace import load_pipeline

# A demo that is left running must not fill the disk.
DEMO_SECONDS = 2 * 3600

logger = logging.getLogger(__name__)


def run_workers(stop: Event, engine: Engine | None = None) -> None:
    """Keep a worker going for each stream and standing query, present or future, until stopped."""
    runner = engine or open_engine()

    def work(name: str, ending: Event) -> None:
        # It is listed from its first write, and is there only after its last.
        if open_archive(name).document("about"):
            Worker(open_stream(name), ending, runner).run()

    def answer(name: str, ending: Event) -> None:
        # Only now, since SQL takes a while to import.
        from vastream.tasks.standing.queries import keep

        keep(name, ending, runner)

    def wanted() -> dict[str, Work]:
        streams = {f"stream {name}": partial(work, name) for name in stream_names()}
        return {**streams, **{f"query {name}": partial(answer, name) for name in query_names()}}

    keep_threads(wanted, stop)


def demo_stream(pipeline: str, demo: Demo | None = None) -> Stream:
    """The stream for a demo, by default the pipeline's own, made if need be, and marked as simulated."""
    demo = demo or load_pipeline(pipeline).demo
    if demo is None:
        raise InputError(f"the {pipeline} pipeline has no demo.")
    stream = open_stream(demo.stream, pipeline, create=True, simulated=True, changes=demo.settings)
    if not stream.cursor().records:
        stream.update_version(1, given=stream.giving(demo.given()))
    return stream


def play_demo(stream: Stream, stop: Event, demo: Demo | None = None) -> bool:
    """Feed the demo into the log until stopped: its history at once, then `DEMO_SECONDS` at its speed.

    It goes on from where it left off, and gives False at once if it is already playing.
    """
    demo = demo or _demo(stream)
    with suppress(Busy), stream.archive.lock(DEMO, MOMENT, fence=False):
        played = newest_time(stream)
        origin, began = max(played, demo.start + demo.history), None
        for batch in demo.batches(max(played, demo.start)):
            records = batch.records.filter(pl.col("time") > played)
            append(stream, [Batch(records, batch.rejected)], stop)
            ahead = (time_range(records)[1] - origin).total_seconds() if records.height else 0
            began = began or (monotonic() if ahead > 0 else None)
            if stop.wait(began + ahead / demo.speed - monotonic() if began else 0):
                break
            if ahead / demo.speed >= DEMO_SECONDS:
                logger.warning(
                    "The stream %s rests, to spare the disk. Start the demo again for more.", stream.name
                )
                break
        return True
    return False


def play_demos(pipelines: Sequence[str], stop: Event) -> None:
    """Play several side by side, waiting for whatever server is away."""

    def play(pipeline: str) -> None:
        patiently(lambda: play_demo(demo_stream(pipeline), stop), stop)

    with ThreadPoolExecutor(len(pipelines), "demo") as threads:
        try:
            list(threads.map(play, pipelines))
        finally:
            stop.set()


def start_demo(pipeline: str, stop: Event | None = None, demo: Demo | None = None) -> Stream:
    """Play a pipeline's demo on a thread of this process. `run_workers` analyses it.

    With `stop`, it also takes over when another player ends.
    """
    stream, ending = demo_stream(pipeline, demo), stop or Event()

    def play() -> None:
        while not patiently(partial(play_demo, stream, ending, demo), ending):
            if not stop or stop.wait(RETRY_SECONDS):
                return

    Thread(target=play, name="demo", daemon=True).start()
    return stream


def wait_for_history(stream: Stream, stop: Event, length: timedelta | None = None) -> bool:
    """Wait until the demo's history, or some `length` of it, is analysed.

    False if stopped first. Raises what stops the worker.
    """
    demo = _demo(stream)
    end, old_trouble = demo.start + (length or demo.history), stream.read("trouble", Trouble)
    while True:
        cursor = stream.cursor()
        due = stream.checkpoint(stream.live()).analysed, min(end, cursor.horizon(stream.settings()))
        if (cursor.last or DAWN) >= end and next(stream.archive.records(*due), None) is None:
            return True
        if (trouble := stream.read("trouble", Trouble)).error and trouble != old_trouble:
            raise VastreamError(trouble.error)
        # Without room, the worker cannot even note its trouble.
        if full := disk.trouble(home()):
            raise full
        if stop.wait(0.05):
            return False


def _demo(stream: Stream) -> Demo:
    if not (stream.simulated and stream.pipeline.demo):
        raise InputError(f'stream "{stream.name}" is not a simulated one, so no demo can play into it.')
    return stream.pipeline.demo
