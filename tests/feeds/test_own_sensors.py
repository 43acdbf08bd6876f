"""What is particular to MQTT, on a real broker, and to a watched folder."""

import json
import os
import resource
import signal
from concurrent.futures import CancelledError
from contextlib import ExitStack

import polars as pl
import pytest

from tests.feeds.broker import Broker
from tests.feeds.following import added, ago, archived, followed, polled, reaches, reasons
from tests.feeds.serving import until
from tests.feeds.site import Site
from vastream.core.errors import InputError
from vastream.sources import calling
from vastream.sources.feeds import folder, mqtt
from vastream.tasks.feeds.gate import Gate
from vastream.tasks.feeds.receiving import receive
from vastream.tasks.history import records

on_mqtt = pytest.mark.parametrize("rig", ["mqtt"], indirect=True)


def test_mqtt_takes_fields_from_topics_and_sets_bad_messages_aside(tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt, "MAX_MESSAGE_BYTES", 1_000)
    with Broker(tmp_path) as broker:
        feed = added("mqtt", broker.address, topic="river/{station}/{attribute}", pipeline="rivers")
        broker.publish(("river/old/ph", "1"), retain=True)
        with followed(feed):
            reaches(feed, lambda progress: progress.heard)
            bad = ['{"value": 7', b"caf\xe9", "", "9" * 2_000, '{"value": "high"}', "[1, [2]]"]
            several = {"ts": int(ago(minutes=1).timestamp()), "temp_f": 50, "ph": 8, "note": "fine"}
            broker.publish(
                *(("river/weir/ph", each) for each in bad),
                ("elsewhere/weir/ph", "2"),
                ("river/dam/all", json.dumps(several)),
                ("river/weir/ph", "7.5"),
            )
            reaches(feed, lambda progress: progress.records == 3)
    assert archived(feed).select("station", "attribute", "value").rows() == [
        ("dam", "ph", 8),
        ("dam", "water_temperature", pytest.approx(10)),
        ("weir", "ph", 7.5),
    ]
    assert len(reasons(feed)) == len(bad)


def test_mqtt_signs_in_and_says_when_it_is_refused(tmp_path):
    with Broker(tmp_path, "sécret") as broker:
        wrong, right = (
            added("mqtt", broker.address, topic="posts", pipeline="events", token=each)
            for each in ("no", "sécret")
        )
        assert "refuses: Not authorized" in polled(wrong).error
        with followed(right):
            reaches(right, lambda progress: progress.heard)
            broker.publish(("posts", '{"text": "hello"}'))
            reaches(right, lambda progress: progress.records)
    assert archived(right)["text"].to_list() == ["hello"]


@on_mqtt
def test_mqtt_outlasts_a_restart_of_its_broker(rig):
    rig.publish(range(50))
    rig.server.stop()
    with followed(rig.feed):
        assert "cannot be reached" in reaches(rig.feed, lambda progress: progress.error).error
        rig.server.start()
        reaches(rig.feed, lambda progress: progress.records == 50 and not progress.error)
        rig.server.stop()
        reaches(rig.feed, lambda progress: progress.error)
        rig.server.start()
        rig.publish([50])
        until(lambda: 50 in rig.stored())
    assert rig.stored() == list(range(51))


@on_mqtt
def test_mqtt_works_in_a_process_with_many_open_files(rig):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 4_096:
        pytest.skip("so many files cannot be open here")
    rig.publish([0])
    with ExitStack() as files:
        for _ in range(1_024):
            files.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        with followed(rig.feed):
            until(rig.stored)
    assert rig.stored() == [0]


@pytest.mark.slow
@on_mqtt
def test_mqtt_notices_a_broker_that_hangs(rig, monkeypatch):
    monkeypatch.setattr(calling, "SILENCE_SECONDS", 1)
    with followed(rig.feed):
        rig.publish([0])
        reaches(rig.feed, lambda progress: progress.records and not progress.error)
        rig.server.process.send_signal(signal.SIGSTOP)
        reaches(rig.feed, lambda progress: progress.error)
        rig.server.process.send_signal(signal.SIGCONT)
        rig.publish([1])
        until(lambda: 1 in rig.stored())
    assert rig.stored() == [0, 1]


def test_mqtt_says_when_the_address_is_no_brokers(monkeypatch):
    monkeypatch.setattr(calling, "SILENCE_SECONDS", 0.2)
    with Site() as site:
        feed = added("mqtt", site.address.replace("http", "mqtt"), topic="#", pipeline="rivers")
        assert "does not answer as a broker" in polled(feed).error


@pytest.fixture
def inbox(tmp_path):
    (found := tmp_path / "inbox").mkdir()
    return found


def test_a_bad_file_is_set_aside_once_and_read_when_it_is_mended(inbox, monkeypatch):
    monkeypatch.setattr(folder, "MAX_FILE_BYTES", 1_000)
    good = "time,ph\n2024-03-04T12:00Z,7\n"
    for name, content in {
        "weir.csv": good,
        "dam.csv": "<html>",
        "big.csv": good * 99,
        "x.part": good,
    }.items():
        (inbox / name).write_text(content)
    feed = added("folder", inbox, pipeline="rivers")
    assert [(it.records, it.rejected, it.error) for it in (polled(feed), polled(feed))] == [(1, 2, "")] * 2
    assert not any(str(inbox) in each for each in reasons(feed))
    (inbox / "dam.csv").write_text(good)
    polled(feed)
    assert archived(feed)["station"].to_list() == ["dam", "weir"]


def test_a_file_that_never_rests_is_read_up_to_its_last_whole_line(inbox, monkeypatch):
    monkeypatch.setattr(folder, "SETTLED_SECONDS", 3_600)
    (file := inbox / "weir.csv").write_text("time,ph\n2024-03-04T12:00Z,7.25\n2024-03-04T12:01Z,7")
    feed = added("folder", inbox, pipeline="rivers")
    assert [polled(feed).records for _ in range(3)] == [0, 1, 1]
    file.write_text(file.read_text() + ".5")
    os.utime(file, (0, 0))
    polled(feed)
    assert archived(feed).select("station", "value").rows() == [("weir", 7.25), ("weir", 7.5)]


def test_a_folder_that_is_away_is_reported_until_it_is_back(inbox):
    feed = added("folder", inbox, pipeline="events")
    inbox.rmdir()
    assert "cannot look into" in polled(feed).error
    inbox.mkdir()
    assert not polled(feed).error


def test_an_ambiguous_file_names_the_option_that_settles_it(inbox):
    (inbox / "weir.csv").write_text("time;conductance\n03/04/2024 12:00;1,234\n")
    polled(feed := added("folder", inbox, pipeline="rivers"))
    assert "--day-first" in reasons(feed)[0]
    polled(feed := added("folder", inbox, pipeline="rivers", dates="day-first", decimal="comma"))
    assert archived(feed).select(pl.col("time").dt.month(), "value").rows() == [(4, 1.234)]


def test_a_file_that_grows_undoes_no_correction_but_one_that_is_edited_does(inbox):
    def values():
        polled(feed)
        archived(feed)
        return pl.concat(records(feed.open()))["value"].to_list()

    head, feed = "station,time,ph\n", added("folder", inbox, pipeline="rivers")
    (log := inbox / "weir.csv").write_text(f"{head}weir,2024-03-04T12:00Z,99\n")
    assert values() == [99]
    (inbox / "corrected.csv").write_text(f"{head}weir,2024-03-04T12:00Z,7.2\n")
    assert values() == [7.2]
    log.write_text(f"{log.read_text()}weir,2024-03-04T12:15Z,7.3\n")
    assert values() == [7.2, 7.3]
    log.write_text(log.read_text().replace("99", "7.1"))
    assert values() == [7.1, 7.3]


@pytest.mark.parametrize(
    "body", [b'{"time": "2024-03-04 10:00", "discharge": 100}', b"time,discharge\n2024-03-04 10:00,100"]
)
def test_posted_json_and_csv_follow_the_feeds_options_alike(body):
    options = {"units": "discharge=cfs", "timezone": "America/Chicago", "station": "weir"}
    feed = added("http", "", pipeline="rivers", **options)
    receive(feed.name, body, as_file=not body.startswith(b"{"))
    found = archived(feed).select("station", pl.col("time").dt.hour(), pl.col("value").round(2))
    assert found.rows() == [("weir", 16, 2.83)]


def test_a_language_is_named_by_its_code():
    with pytest.raises(InputError, match="such as en"):
        added("bluesky", "ws://127.0.0.1:1/subscribe", languages="english")


def test_mqtt_message_without_a_time_is_not_doubled_by_a_crash(tmp_path, monkeypatch):
    let_in, crashes = Gate.let_in, []

    def crashing(gate, batch):
        crashes.append(let_in(gate, batch))
        raise CancelledError

    with Broker(tmp_path) as broker:
        feed = added("mqtt", broker.address, topic="river/{station}/{attribute}", pipeline="rivers")
        with monkeypatch.context() as patch, followed(feed):
            patch.setattr(Gate, "let_in", crashing)
            reaches(feed, lambda progress: progress.heard)
            broker.publish(("river/weir/ph", "7"))
            until(lambda: crashes)
        broker.publish(("river/weir/ph", "7"), ("river/weir/ph", "8"))
        with followed(feed):
            until(lambda: 8 in archived(feed)["value"].to_list())
    assert archived(feed)["value"].to_list() == [7, 7, 8]
