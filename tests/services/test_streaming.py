from threading import Event, Thread

import polars as pl

from services.worker import run_workers
from tests.toy.pipelines.toy import batch
from tests.toy.streams import analysed, stored, until, work
from vastream.tasks import live
from vastream.tasks.history import records
from vastream.tasks.importing import import_records
from vastream.tasks.live import demo_stream, play_demo, wait_for_history
from vastream.tasks.status import status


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


def test_a_demo_left_running_comes_to_rest_and_goes_on_when_started_again(stream, monkeypatch, caplog):
    monkeypatch.setattr(live, "DEMO_SECONDS", 0.05)
    demo = demo_stream("toy")
    for played in (640, 680):
        play_demo(demo, Event())
        work(demo)
        assert status(demo).records == played
    assert "Start the demo again" in caplog.text
