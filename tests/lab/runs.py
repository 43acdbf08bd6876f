"""What the tests of the lab share: commands as processes, and all that a stream ends with."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from time import monotonic

import polars as pl
import pytest
from kafka import TopicPartition
from polars.testing import assert_frame_equal

from tests.lab.servers import PASSWORD
from vastream.core.config import deployment
from vastream.core.errors import Unreachable
from vastream.stores.kafka import clients
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.history import results
from vastream.tasks.status import status

PATIENCE = 300
ROOT = Path(__file__).parents[2]


def vastream(*words, code=0):
    ended = subprocess.run(
        [sys.executable, "-m", "vastream", *map(str, words)],
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert ended.returncode == code, ended.stderr
    assert_discreet(ended.stdout + ended.stderr)
    return ended


def assert_discreet(said):
    assert "Traceback" not in said, said
    assert PASSWORD.split()[0] not in said


@contextmanager
def working(*flags, script=None):
    """A worker as a process of its own. `said()` gives its output so far."""
    command = [
        sys.executable,
        *(["-c", script] if script else ["-m", "vastream", "worker"]),
        *map(str, flags),
    ]
    with TemporaryFile("a+") as log, subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT) as process:
        process.said = lambda: (log.seek(0), log.read())[1]
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
                print(process.said())
        assert_discreet(process.said())


def eventually(condition):
    deadline = monotonic() + PATIENCE
    while True:
        try:
            if found := condition():
                return found
        except Unreachable:
            pass
        assert monotonic() < deadline
        Event().wait(0.2)


def finished(stream, messages):
    """Whether so many have been taken in, and the last window is analysed."""
    cursor = stream.cursor()
    assert "pipeline failed" not in (status(stream).error or "")
    done = cursor.records + cursor.rejected >= messages
    return done and stream.checkpoint(stream.live()).analysed > cursor.last


@contextmanager
def on_the_laptop():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VASTREAM_PROFILE", "laptop")
        patch.setenv("VASTREAM_ENGINE", "local")
        yield


def assert_same_results(stream, expected, version=None):
    for name in (*stream.pipeline.results, *stream.pipeline.series):
        ours, theirs = (results(each, version or each.live(), name) for each in (stream, expected))
        assert_frame_equal(ours, theirs, check_exact=True)


def assert_same_records(stream, expected):
    """Read from the archive itself, since readers above it pass over repeats."""
    columns = stream.pipeline.schema.names()
    ours, theirs = (
        pl.concat(frame.select(columns) for frame in each.archive.records(DAWN, DUSK)).sort(columns)
        for each in (stream, expected)
    )
    assert_frame_equal(ours, theirs, check_exact=True)
    counts = [
        (each.cursor().records, each.cursor().rejected, each.cursor().late) for each in (stream, expected)
    ]
    assert counts[0] == counts[1]


def produce(topic, values, **options):
    """As any outside producer would."""
    producer = clients.producer(deployment().kafka)
    sent = [producer.send(topic, value, **options) for value in values]
    producer.close(60)
    assert all(each.succeeded() for each in sent)


def consume(topic):
    with clients.admin(deployment().kafka) as admin:
        # Until the marks of a transaction are written, its messages are not shown.
        eventually(lambda: not admin.list_transactions(state_filters=["PrepareCommit"]).get(1))
    consumer, partition = clients.consumer(deployment().kafka), TopicPartition(topic, 0)
    consumer.assign([partition])
    consumer.seek(partition, 0)
    found, end = [], consumer.end_offsets([partition])[partition]
    deadline = monotonic() + PATIENCE
    while (consumer.position(partition, 5_000) or 0) < end:
        assert monotonic() < deadline, f"{topic} ends at {end}, and no more came after {len(found)} messages"
        found += consumer.poll(200).get(partition, [])
    consumer.close(timeout_ms=5_000)
    return found
