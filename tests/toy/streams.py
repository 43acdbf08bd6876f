"""What the tests of the worker, tasks and services share: a stream of the toy pipeline, and its answers."""

from pathlib import Path
from threading import Event
from time import monotonic

import polars as pl
import pytest

from vastream.engines.worker import Worker
from vastream.tasks.analyse import analyse
from vastream.tasks.history import results
from vastream.tasks.streams import open_stream


@pytest.fixture
def stream(monkeypatch):
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(Path(__file__).parent))
    return open_stream("toy", "toy", create=True)


def work(stream):
    worker = Worker(stream, Event())
    while worker.turn():
        pass


def stored(stream, version=None):
    return {name: results(stream, version or stream.live(), name).rows() for name in stream.pipeline.results}


def analysed(stream, batches, **changes):
    windows = list(analyse(stream.pipeline, stream.pipeline.settings.changed(changes), batches))
    return {name: pl.concat(tables[name] for _, tables in windows).rows() for name in stream.pipeline.results}


def until(condition):
    deadline = monotonic() + 60
    while not condition():
        assert monotonic() < deadline
        Event().wait(0.01)
