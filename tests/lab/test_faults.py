"""With a steady feed, something is killed. The stores end as those of an undisturbed run."""

import json
import signal
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Semaphore, Thread

import polars as pl
import psutil
import pytest

from tests.lab.runs import (
    PATIENCE,
    assert_same_records,
    assert_same_results,
    consume,
    eventually,
    finished,
    on_the_laptop,
    working,
)
from vastream.core.records import REJECTED, Batch
from vastream.rivers.network import given_stations
from vastream.sources.simulator import gauges, posts
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.health import outages
from vastream.tasks.importing import import_records
from vastream.tasks.ingest import append
from vastream.tasks.status import status
from vastream.tasks.streams import create_stream

pytestmark = pytest.mark.lab

chaos = pytest.mark.chaos
ENGINES = ["local", pytest.param("spark", marks=chaos)]
WINDOWS, BATCHES_A_WINDOW = 9, 3

# A worker that kills itself around its second call of one method, having made some headway.
DOOMED = """
import itertools, os, pkgutil, signal, sys
from vastream.cli.main import main

path, when = sys.argv[1:]
owner, _, name = path.rpartition(".")
owner, calls = pkgutil.resolve_name(f"vastream.{owner}"), itertools.count()
real = getattr(owner, name)

def doomed(*arguments, **named):
    last = next(calls) == 1
    if not (last and when == "before"):
        answer = real(*arguments, **named)
    if last:
        os.kill(os.getpid(), signal.SIGKILL)
    return answer

setattr(owner, name, doomed)
sys.argv[1:] = ["worker"]
main()
"""
STEPS = [
    # Between reading and copying garbage to its topic, and between that and archiving.
    ("stores.kafka.log.KafkaLog.set_aside", "before"),
    ("stores.kafka.log.KafkaLog.set_aside", "after"),
    # Records are in the depot but not published, and then published.
    ("stores.cassandra.records.Records.change", "before"),
    ("stores.cassandra.records.Records.change", "after"),
    # A window's points are written in part, and then in full.
    ("stores.influxdb.database.Database.write", "after"),
    ("stores.cassandra.archive.CassandraArchive.put_results", "before"),
    # Some of its tables are written, and then all.
    ("stores.cassandra.results.Results._value", "after"),
    ("stores.cassandra.archive.CassandraArchive.save_state", "before"),
    ("stores.cassandra.archive.CassandraArchive.save_state", "after"),
    ("stores.redis.RedisHot.put", "after"),
]


class Feed:
    """One stream's records, with garbage among them, and the undisturbed run on them."""

    def __init__(self, pipeline, windows=WINDOWS):
        if pipeline == "events":
            window, given = timedelta(minutes=1), None
            made = posts.PostSimulator(300).batches(posts.START, posts.START + windows * window)
            records = pl.concat(each.posts for each in made)
        else:
            window, simulator = timedelta(hours=1), gauges.GaugeSimulator(20)
            records = pl.concat(simulator.batches(gauges.START, gauges.START + windows * window))
            given = given_stations(simulator.stations())
        parts = records.sort("time").iter_slices(records.height // (windows * BATCHES_A_WINDOW) + 1)
        self.batches = [
            Batch(part, pl.DataFrame([("feed", line, "unreadable", "?")], REJECTED, orient="row"))
            for line, part in enumerate(parts)
        ]
        # The feed is held back at times, and that must close no window.
        changes = {"window": window, "lateness": "1s", "idle": "1d"}
        with on_the_laptop():
            self.calm = create_stream(pipeline, pipeline, changes, given)
            import_records(self.calm, self.batches)
        self.stream = create_stream(pipeline, pipeline, changes, given)
        self.sent = 0

    def send(self, count=1):
        batches = self.batches[self.sent : self.sent + count]
        in_background(lambda: append(self.stream, batches, Event())).result(PATIENCE)
        self.sent += count

    def taken(self):
        return self.stream.cursor().rejected

    def assert_undisturbed(self):
        self.send(len(self.batches))
        eventually(lambda: self.taken() >= len(self.batches))
        self.stream.update_version(1, settings=self.stream.version(1).settings | {"idle": "1s"})
        eventually(lambda: finished(self.stream, 0) and not status(self.stream).error)
        assert_same_records(self.stream, self.calm)
        assert_same_results(self.stream, self.calm)
        copied = [json.loads(each.value)["line"] for each in consume(f"vastream-rejected.{self.stream.name}")]
        assert copied == self.stream.archive.rejected()["line"].to_list() == list(range(len(self.batches)))
        windows = self.stream.archive.windows(1, DAWN, DUSK)
        eventually(lambda: self.stream.hot.windows(1) == windows[-24:])


@contextmanager
def flowing(feeds):
    """Sends a batch of each feed every half second. It gives a function that lets so many more go."""
    allowed, stop = Semaphore(0), Event()

    def send():
        while not stop.wait(0.5):
            if allowed.acquire(blocking=False):
                for feed in feeds:
                    feed.send()

    sending = in_background(send)
    try:
        yield allowed.release
    finally:
        stop.set()
    sending.result(PATIENCE)


def in_background(work):
    """A producer waits for Kafka for ever, and the test must not."""

    def run():
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    outcome = Future()
    Thread(target=run, daemon=True).start()
    return outcome


@contextmanager
def in_mid_stream(feeds):
    """The block begins when a third has been taken in, and the second third is on its way."""
    third = len(feeds[0].batches) // 3
    with flowing(feeds) as allow:
        allow(third)
        eventually(lambda: all(feed.stream.archive.windows(1, DAWN, DUSK) for feed in feeds))
        allow(third)
        eventually(lambda: feeds[0].sent > third + 1)
        yield


@pytest.fixture(params=ENGINES)
def engine(request, lab, monkeypatch):
    monkeypatch.setenv("VASTREAM_ENGINE", request.param)
    monkeypatch.setenv("VASTREAM_CASSANDRA_LEASE", "4" if request.param == "local" else "10")


@pytest.fixture
def feeds(lab, request):
    if "engine" in request.fixturenames:
        request.getfixturevalue("engine")
    return [Feed("events"), Feed("rivers")]


@pytest.mark.parametrize(
    ("engine", "pipeline"),
    [("local", "rivers"), pytest.param("spark", "events", marks=chaos)],
    indirect=["engine"],
)
def test_worker_killed_at_each_step(engine, pipeline):
    feed = Feed(pipeline, windows=40)
    for step in (each for each in STEPS if pipeline == "rivers" or "influx" not in each[0]):
        with working(*step, script=DOOMED) as worker:
            while worker.poll() is None:
                assert feed.sent < len(feed.batches), f"it outlived {step}"
                feed.send(BATCHES_A_WINDOW)
                eventually(lambda: worker.poll() is not None or feed.taken() == feed.sent)
        assert worker.returncode == -signal.SIGKILL
    with working():
        feed.assert_undisturbed()


@pytest.mark.parametrize(
    "server", ["redis", "influxdb", *(pytest.param(each, marks=chaos) for each in ("kafka", "cassandra"))]
)
def test_server_killed(engine, lab, feeds, server):
    with working() as worker:
        with in_mid_stream(feeds):
            lab.process(server).kill()
            try:
                eventually(lambda: [each.name for each in outages()] == [server])
                if server == "redis":
                    taken = feeds[0].taken()
                    eventually(lambda: feeds[0].taken() > taken)
                else:
                    eventually(lambda: f"{server} at {lab.address(server)} does not" in worker.said().lower())
            finally:
                lab.up()
        for feed in feeds:
            feed.assert_undisturbed()
        assert worker.poll() is None


@chaos
@pytest.mark.parametrize("server", ["kafka", "cassandra"])
def test_long_outage_takes_no_more_memory(lab, feeds, server):
    """Longer than a request may take, and than a lock's lease."""
    with working() as worker:
        with in_mid_stream(feeds):
            lab.process(server).kill()
            try:
                eventually(lambda: "does not answer" in worker.said())
                process = psutil.Process(worker.pid)
                before = process.memory_info().rss, process.num_threads(), process.num_fds()
                with pytest.raises(psutil.TimeoutExpired):
                    process.wait(75)
                after = process.memory_info().rss, process.num_threads(), process.num_fds()
            finally:
                lab.up()
        assert all(
            late < early + room for early, late, room in zip(before, after, (30e6, 5, 10), strict=True)
        )
        for feed in feeds:
            feed.assert_undisturbed()


@chaos
@pytest.mark.parametrize("victim", ["executor", "its python", "spark-worker-1", "spark", "driver"])
def test_part_of_spark_killed(cluster, feeds, victim):
    def below(process, word):
        # Spark's launcher leaves a zombie, which has no command line.
        family = [each.as_dict(["pid", "cmdline"]) for each in process.children(recursive=True)]
        return [psutil.Process(each["pid"]) for each in family if word in " ".join(each["cmdline"] or ())]

    with working("--partitions", 2) as worker:
        with in_mid_stream(feeds):
            spark_worker = cluster.process("spark-worker-1")
            victims = {
                "executor": lambda: below(spark_worker, "ExecutorBackend"),
                "its python": lambda: below(spark_worker, "spark.daemon"),
                "driver": lambda: below(psutil.Process(worker.pid), "SparkSubmit"),
            }.get(victim, lambda: [cluster.process(victim)])()
            assert victims
            for each in victims:
                each.kill()
            cluster.up()
        for feed in feeds:
            feed.assert_undisturbed()


def test_second_worker_takes_over_and_the_first_harms_nothing_when_it_wakes(engine, feeds):
    """A worker that freezes for longer than its locks last believes that it still has them."""
    with working() as first, in_mid_stream(feeds), working():
        eventually(lambda: feeds[0].stream.archive.held("turn"))
        first.send_signal(signal.SIGSTOP)
        try:
            for feed in feeds:
                taken = feed.taken()
                eventually(lambda: feed.taken() > taken or feed.taken() == feed.sent)  # noqa: B023
        finally:
            first.send_signal(signal.SIGCONT)
        eventually(lambda: feeds[0].sent >= len(feeds[0].batches) // 3 * 2 <= feeds[1].sent)
        for feed in feeds:
            feed.assert_undisturbed()
