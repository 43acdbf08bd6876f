import socket
from datetime import UTC, datetime, timedelta
from threading import Event

import polars as pl
import pytest
from plotly.io.json import to_json_plotly
from prometheus_client.parser import text_string_to_metric_families

from dashboards.app import app
from dashboards.shell.panels import PANELS, guarded
from dashboards.system.page import scene
from tests.toy.pipelines.toy import START, batch
from tests.toy.streams import work
from vastream.core.records import REJECTED, Batch
from vastream.engines import worker
from vastream.engines.stream import WORKER, Trouble, now
from vastream.engines.worker import Worker
from vastream.tasks.alerts.episodes import OPEN, Episode
from vastream.tasks.feeds import listing
from vastream.tasks.feeds.receiving import receive
from vastream.tasks.importing import import_records
from vastream.tasks.ingest import append
from vastream.tasks.streams import open_stream
from vastream.tasks.system import figures
from vastream.tasks.system.pace import Pace

NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)


def scraped():
    """Each sample's value, by its name and then its labels' values in the order of their names."""
    reply = app.server.test_client().get("/metrics")
    assert (reply.status_code, reply.mimetype) == (200, "text/plain")
    families = list(text_string_to_metric_families(reply.text))
    samples = [(family, each) for family in families for each in family.samples]
    assert all((family.type == "counter") == each.name.endswith("_total") for family, each in samples)
    found = {
        (it.name.removeprefix("vastream_"), *(it.labels[key] for key in sorted(it.labels))): it.value
        for _, it in samples
    }
    assert len(found) == len(samples)
    return found


def drawn(**query):
    at = scene(query)
    panels = {
        name.removeprefix("system-"): each for name, each in PANELS.items() if name.startswith("system-")
    }
    found = {name: to_json_plotly(guarded(lambda it=it: it.draw(at))) for name, it in panels.items()}
    assert not [each for each in found.values() if "This panel failed" in each]
    return found


@pytest.fixture
def worked(stream, monkeypatch):
    """200 records in three closed windows, one late, one rejected, and a batch that waits."""
    monkeypatch.setattr(worker, "METRICS_SECONDS", 0)
    rejected = pl.DataFrame([("a.csv", 1, "no time", "=1")], REJECTED, orient="row")
    append(stream, [batch(range(1, 200)), Batch(batch([0]).records, rejected)])
    hand = Worker(stream, Event())
    while hand.turn():
        pass
    hand._keep_house()
    append(stream, [batch([200])])
    return stream


def test_scrape_and_page_tell_of_a_stream(worked):
    listing.add(listing.draft("http", {}, name="door", stream="toy"))
    receive("door", b'{"id": "x", "time": "2020-01-01T00:03:30Z"}')
    said = dict.fromkeys(("id", "rule", "stream", "subject", "title", "link"), "a")
    OPEN.put("a", Episode(**said, began=NOON, fired=NOON))
    found = scraped()
    counts = ("records_total", "late_records_total", "rejected_records_total", "waiting_entries", "worker_up")
    assert [found[f"stream_{each}", "toy"] for each in counts] == [200, 1, 1, 2, 0]
    behind = (now() - START).total_seconds()
    assert behind - 400 < found["stream_lag_seconds", "toy"] < behind
    assert found["stream_records_per_second", "toy"] > 0
    assert found["stream_window_seconds", "analysing", "toy"] > 0
    assert (found["feed_state", "door", "live"], found["feed_records_total", "door"]) == (1, 1)
    assert (found["alert_open_episodes",], found["workflow_runs", "queued"]) == (1, 0)
    assert found["store_size_bytes", "toy", "archive"] > 10_000
    assert found["process_resident_memory_bytes",] > 1e7
    assert {value for key, value in found.items() if key[0] == "figures_up"} == {1}

    page = drawn(stream="toy")
    assert "no worker" in page["streams"]
    assert all('"figure"' in page[each] for each in ("rate", "lag", "stages"))
    with worked.archive.lock(WORKER, 1):
        assert '"live"' in drawn(stream="toy")["streams"]
    for name, each in PANELS.items():
        if name.startswith("system-") and each.rows:
            assert app.server.test_client().get(f"/csv/{name}?stream=toy").status_code == 200
    assert "a.csv,1,no time,'=1,1" in app.server.test_client().get("/csv/system-rejected?stream=toy").text


def test_count_of_records_does_not_fall_when_posts_are_erased(worked):
    worked.write("cursor", worked.cursor().erasing(5, START))
    found = scraped()
    assert (found["stream_records_total", "toy"], found["stream_erased_records_total", "toy"]) == (200, 5)


def test_only_real_records_that_are_coming_have_a_lag(stream):
    import_records(open_stream("file", "toy", create=True), [batch(range(99))])
    for each in (stream, open_stream("made", "toy", create=True, simulated=True)):
        append(each, [batch(range(99))])
        work(each)
    stream.write("cursor", stream.cursor().but(rest=START))
    open_stream("new", "toy", create=True)
    assert [(each.name, each.state, each.lag) for each in figures.figures().flows] == [
        ("file", "imported", None),
        ("made", "no worker", None),
        ("new", "empty", None),
        ("toy", "at rest", None),
    ]


def test_broken_streams_leave_the_others_in_view(worked, home):
    open_stream("torn", "toy", create=True)
    (home / "streams/torn/series.sqlite").write_bytes(b"rubbish" * 999)
    open_stream("stuck", "toy", create=True).write("trouble", Trouble(error="it is poisoned"))
    open_stream("odd", "toy", create=True).archive.write("cursor", "[")
    (home / "streams/bad").mkdir()
    (home / "streams/bad/archive.sqlite").write_bytes(b"rubbish" * 999)
    found = scraped()
    failing = {key[1]: value for key, value in found.items() if key[0] == "stream_failing"}
    assert failing == {"bad": 1, "odd": 1, "stuck": 1, "torn": 1, "toy": 0}
    assert ("stream_records_total", "bad") not in found
    assert (found["stream_records_total", "toy"], found["stream_records_total", "torn"]) == (200, 0)
    for name in ("bad", "odd", "torn", "toy", "none", "\x00"):
        page = drawn(stream=name, record="\ud800é", older="99999")
        assert all(each in page["streams"] for each in ("is damaged", "it is poisoned", '"200"'))


@pytest.mark.parametrize(
    ("store", "server"), [("log", "kafka"), ("series", "influxdb"), ("archive", "cassandra")]
)
def test_absent_server_is_told_and_the_rest_is_scraped(worked, monkeypatch, store, server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv(f"VASTREAM_STORES_{store.upper()}", server)
        monkeypatch.setenv(f"VASTREAM_{server.upper()}_ADDRESS", f"127.0.0.1:{deaf.getsockname()[1]}")
        found, page = scraped(), drawn(stream="toy")
    assert found["server_up", server] == 0
    assert found["disk_free_bytes",] > 0
    assert found.get(("stream_records_total", "toy")) == (None if store == "archive" else 200)
    assert found["figures_up", "streams"] == (store != "archive")
    assert "does not answer" in page["servers"]
    assert "on its server" in page["stores"]


def test_empty_home_is_shown_and_not_made(home):
    assert "There is no stream yet" in drawn()["streams"]
    assert scraped()["disk_free_bytes",] > 0
    assert not home.exists()


def test_figures_are_gathered_once_for_all_and_a_hanging_store_holds_nobody_up(monkeypatch):
    first = figures.figures()
    with monkeypatch.context() as patch:
        patch.setattr(figures, "FRESH_SECONDS", 600)
        assert figures.figures() is first
    answer = Event()
    monkeypatch.setattr(figures, "gather", lambda: answer.wait(60) and "newer")
    with monkeypatch.context() as patch:
        patch.setattr(figures, "PATIENCE_SECONDS", 0)
        assert figures.figures() is first
    answer.set()
    assert figures.figures() == "newer"


def notes(*each):
    rows = [(NOON + timedelta(seconds=at), name, float(it)) for at, sums in each for name, it in sums.items()]
    return pl.DataFrame(rows, ["time", "metric", "value"], orient="row")


def test_rate_is_steady_for_a_steady_feed_and_falls_to_nothing_after_it():
    steady = notes(*((at, {"records": 1_100, "seconds": 11}) for at in range(11, 200, 11)))
    assert Pace.of(steady, NOON + timedelta(seconds=205)).rates["rate"].to_list() == pytest.approx([100] * 4)
    assert Pace.of(steady, NOON + timedelta(seconds=228)).rate == pytest.approx(50)
    assert Pace.of(steady, NOON + timedelta(seconds=300)).rate == 0


def test_time_of_taking_records_in_counts_towards_the_window_that_closes_next():
    pace = Pace.of(
        notes(
            (10, {"archiving_seconds": 3}),
            (70, {"archiving_seconds": 1, "analysing_seconds": 8, "windows": 2}),
            (130, {"analysing_seconds": 1, "windows": 1}),
            (190, {"archiving_seconds": 50}),
        ),
        NOON,
    )
    assert pace.stages.select("archiving", "analysing").rows() == [(2, 4), (0, 1)]
    assert pace.window_seconds == pytest.approx(
        {"parsing": 0, "archiving": 4 / 3, "analysing": 3, "storing": 0}
    )
