from threading import Event, Thread

import polars as pl

from services.worker import run_workers
from tests.toy.pipelines.toy import batch
from tests.toy.streams import analysed, stored, until, work
from vastream.core.disk import no_room
from vastream.core.errors import VastreamError
from vastream.engines.stream import DEMO
from vastream.tasks import live, patience
from vastream.tasks.history import records
from vastream.tasks.importing import import_records
from vastream.tasks.live import demo_stream, play_demo, wait_for_history
from vastream.tasks.standing import floods
from vastream.tasks.status import status
from vastream.tasks.streams import open_stream


def test_demo_resumes_and_an_import_works_beside_the_workers(stream):
    stop, stopped = Event(), Event()
    stopped.set()
    threads = [Thread(target=run_workers, args=[stop])]
    threads[0].start()
    try:
        until(lambda: status(stream).worker_alive)
        import_records(stream, file := [batch(range(200))])
        demo = demo_stream("toy")
        play_demo(demo, stopped)
        threads.append(Thread(target=play_demo, args=[demo, stop]))
        threads[1].start()
        assert wait_for_history(demo, stop)
        assert [row[1] for row in stored(demo)["summary"][:9]] == list(range(120, 1200, 120))
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert pl.concat(records(demo)).equals(batch(range(status(demo).records)).records)
    assert stored(stream) == analysed(stream, file)


def test_a_second_player_takes_over_when_the_first_ends(stream, monkeypatch):
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.01)
    demo, stop, tries = demo_stream("toy"), Event(), []
    monkeypatch.setattr(live, "play_demo", lambda *given: tries.append(play_demo(*given)) or tries[-1])
    try:
        with demo.archive.lock(DEMO, 1):
            live.start_demo("toy", stop)
            until(lambda: tries)
            assert not demo.log.waiting("")
        until(lambda: demo.log.waiting(""))
    finally:
        stop.set()
    until(lambda: tries[-1])


def test_the_demos_query_is_added_once_there_is_room(monkeypatch):
    answers, added = iter([no_room("home"), VastreamError("the worker is stuck."), True]), []

    def history(*_):
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    monkeypatch.setattr(patience, "RETRY_SECONDS", 0)
    monkeypatch.setattr(floods, "start_demo", lambda *_: None)
    monkeypatch.setattr(floods, "wait_for_history", history)
    monkeypatch.setattr(floods, "add", lambda name, *_: added.append(name))
    floods.start_floods(open_stream("rivers", "rivers", create=True), Event())
    assert added == ["floods"]


def test_a_demo_left_running_comes_to_rest_and_goes_on_when_started_again(stream, monkeypatch, caplog):
    monkeypatch.setattr(live, "DEMO_SECONDS", 0.05)
    demo = demo_stream("toy")
    for played in (640, 680):
        play_demo(demo, Event())
        work(demo)
        assert status(demo).records == played
    assert "Start the demo again" in caplog.text
