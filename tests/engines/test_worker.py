import random
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from itertools import count
from threading import Event, Thread

import pytest

from tests.toy.pipelines.toy import START, batch
from tests.toy.streams import analysed, stored, until, work
from vastream.core.deployment import Retention
from vastream.engines import runs, worker
from vastream.engines.ageing import age
from vastream.engines.worker import Worker
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks import refine
from vastream.tasks.ingest import append
from vastream.tasks.status import metrics, status
from vastream.tasks.streams import open_stream

YEAR = 365 * 86_400
FEED = [batch(range(90)), batch([5.5]), batch(range(90, 260)), batch([70.5, 71.5]), batch(range(260, 330))]


def outcome(stream):
    now = status(stream)
    records = [frame["id"].to_list() for frame in stream.archive.records(DAWN, DUSK)]
    return (
        stored(stream),
        now.records,
        now.late,
        records,
        stream.archive.state(1)["total"].item(),
        stream.log.read(""),
    )


def undisturbed(feed):
    calm = open_stream("calm", "toy", create=True)
    append(calm, feed)
    work(calm)
    return outcome(calm)


def counts(stream):
    return [row[0] for row in stored(stream)["summary"]]


def rest(stream, monkeypatch):
    resting = Worker(stream, Event())
    with monkeypatch.context() as patch:
        patch.setattr(worker, "monotonic", lambda: float("inf"))
        while resting.turn():
            pass


@contextmanager
def running(stream, workers=1):
    stop = Event()
    threads = [Thread(target=Worker(stream, stop).run) for _ in range(workers)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def test_window_waits_for_the_lateness_then_late_records_are_counted_and_replayed(stream):
    for seconds in (range(69), [1.5], range(69, 80), [2.5]):
        append(stream, [batch(seconds)])
        work(stream)
    assert (counts(stream), status(stream).late) == ([61], 1)
    assert stored(stream, refine.replay(stream, {}))["summary"][0][0] == 62


@pytest.mark.parametrize("ahead", [YEAR, 500 * YEAR])
def test_few_records_far_ahead_close_nothing(stream, monkeypatch, ahead):
    append(stream, [batch(range(30)), batch(range(ahead, ahead + 5)), batch(range(30, 100))])
    work(stream)
    rest(stream, monkeypatch)
    append(stream, [batch(range(120, 200))])
    work(stream)
    assert (counts(stream), status(stream).late) == ([60, 40, 60], 0)


def test_sparse_stream_advances_and_its_end_closes_when_idle(stream, monkeypatch):
    feed = [batch([day * 9 * 86_400]) for day in range(9)]
    append(stream, feed)
    work(stream)
    assert counts(stream) == [1] * 3
    rest(stream, monkeypatch)
    assert stored(stream) == analysed(stream, feed)


def test_idle_closes_no_window_that_has_not_ended(stream, monkeypatch):
    append(stream, [batch(range(500 * YEAR, 500 * YEAR + 200))])
    work(stream)
    rest(stream, monkeypatch)
    assert (counts(stream), status(stream).records) == ([], 200)


class Died(BaseException):
    pass


class Dying:
    """A store whose process dies around every third call of one method."""

    def __init__(self, store, method, after):
        self._store, self._method, self._after, self._calls = store, method, after, count()

    def __getattr__(self, name):
        def call(*arguments):
            if next(self._calls) % 3:
                return getattr(self._store, name)(*arguments)
            if self._after:
                getattr(self._store, name)(*arguments)
            raise Died

        return call if name == self._method else getattr(self._store, name)


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize(
    "place",
    ["log.read", "archive.append", "log.trim", "archive.put_results", "archive.save_state", "hot.put"],
)
def test_death_at_any_step_changes_nothing(stream, monkeypatch, place, after):
    if place == "archive.put_results":
        monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", -1)
    role, method = place.split(".")
    mortal = replace(stream, **{role: Dying(getattr(stream, role), method, after)})
    append(stream, FEED)
    for deaths in count():  # noqa: B007
        try:
            work(mortal)
            break
        except Died:
            pass
    assert deaths
    assert outcome(stream) == undisturbed(FEED)


@pytest.mark.slow
def test_killed_processes_change_nothing(stream):
    feed = [batch([*range(first, first + 40), first - 99.5]) for first in range(0, 8_000, 40)]
    append(stream, feed)
    for records in sorted(random.Random(1).sample(range(7_000), 5)):
        with subprocess.Popen([sys.executable, "-m", "services.worker"]) as process:
            try:
                until(lambda: stream.cursor().records > records)  # noqa: B023
            finally:
                process.kill()
    work(stream)
    assert outcome(stream) == undisturbed(feed)


def test_two_workers_do_the_work_once(stream):
    with running(stream, workers=2):
        append(stream, FEED)
        until(lambda: stream.hot.windows(1)[4:])
        assert status(stream).arriving
    assert not status(stream).worker_alive
    assert outcome(stream) == undisturbed(FEED)


def test_failing_step_is_reported_until_other_settings_are_promoted(stream):
    sick = open_stream("sick", "toy", create=True, changes={"poison": "w1"})
    append(sick, [batch(range(200))])
    with running(sick):
        until(lambda: status(sick).error)
        assert re.search(
            r"2020-01-01T00:00:00\+00:00, in .*toy.py, line \d+: ValueError: poisoned", status(sick).error
        )
        refine.promote(sick, refine.replay(sick, {"poison": ""}))
        until(lambda: not status(sick).error)
    assert counts(sick) == [60, 60, 60]


def test_lost_hot_store_and_log_are_made_again(stream, home):
    append(stream, [batch(range(200))])
    work(stream)
    for name in ("hot", "log"):
        (home / f"streams/toy/{name}.sqlite").unlink()
    assert counts(stream) == [60, 60, 60]
    append(stream, [batch(range(200, 260))])
    work(stream)
    assert stream.hot.get(1, "summary", stream.hot.windows(1))["total"].to_list() == [60, 120, 180, 240]


def test_ageing_counts_back_from_the_last_analysed_window_and_the_stream_goes_on(stream):
    append(stream, [batch(range(640))])
    work(stream)
    age(stream, Retention(archive="3m"))
    assert [row[1] for row in stored(stream)["summary"]] == [480, 540, 600]
    assert (
        next(stream.archive.records(DAWN, DUSK))["time"][0]
        == status(stream).first
        == START + timedelta(minutes=7)
    )
    append(stream, [batch(range(640, 700))])
    work(stream)
    assert stored(stream)["summary"][-1][1] == 660


def test_windows_age_out_of_the_hot_store_and_are_read_from_the_archive(stream, monkeypatch):
    append(stream, [batch(range(640))])
    work(stream)
    assert len(stream.hot.windows(1)) == 10
    monkeypatch.setenv("VASTREAM_RETENTION_HOT", "2m")
    work(stream)
    assert (len(stream.hot.windows(1)), counts(stream)) == (2, [60] * 10)


def test_worker_keeps_figures_of_itself(stream, monkeypatch):
    monkeypatch.setattr(worker, "METRICS_SECONDS", 0)
    append(stream, FEED)
    with running(stream):
        until(lambda: metrics(stream).filter(metric="windows")["value"].sum() == 5)
    sums = dict(metrics(stream).drop("time").group_by("metric").sum().iter_rows())
    assert sums["records"] == status(stream).records
    assert all(sums[f"{stage}_seconds"] > 0 for stage in ("parsing", "archiving", "analysing", "storing"))
