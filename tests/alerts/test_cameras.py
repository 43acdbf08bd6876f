"""Frames from a local camera: live, shared, bounded, and kept with episodes."""

import re
from itertools import chain, repeat
from threading import Event

import pytest
from flask import Flask
from plotly.io.json import to_json_plotly

from dashboards.alerts.pictures import routes
from dashboards.events.page import page as events_page
from dashboards.events.story import story
from dashboards.shell.scene import position
from tests.alerts.receiving import PNG, SECRET, Webcam
from tests.alerts.staging import add_rule, look, watching
from tests.feeds.serving import PATIENCE, Answer, until
from vastream.sources import camera as source
from vastream.sources.calling import CallFailed
from vastream.tasks import cameras
from vastream.tasks.alerts import frames
from vastream.tasks.alerts.episodes import episodes
from vastream.tasks.history import results
from vastream.tasks.status import status
from vastream.tasks.streams import open_stream

JPEG = b"\xff\xd8\xff\xe0 a picture\r\n\r\nwith -- in it \xff\xd9"


@pytest.fixture
def webcam():
    with Webcam() as found:
        yield found


@pytest.fixture
def client(gauges, webcam):
    cameras.add({"name": "weir", "address": webcam.address, "stream": "gauges", "station": "a"})
    (app := Flask(__name__)).register_blueprint(routes)
    return app.test_client()


def mjpeg(parts, boundary="frame"):
    return Answer(parts, headers={"Content-Type": f"multipart/x-mixed-replace; boundary={boundary}"})


@pytest.mark.parametrize(
    ("boundary", "head"),
    [
        ("frame", b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(JPEG)),
        ('"frame"', b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"),
        ("--frame", b"--frame\nContent-Type: image/jpeg\n\n"),
        ("--frame", b"----frame\r\n\r\n"),
    ],
)
def test_first_frame_of_an_endless_stream_is_taken(webcam, boundary, head):
    part = head + JPEG + b"\r\n"
    webcam.fault = lambda *_: mjpeg(chain.from_iterable(repeat([part[:20], part[20:]])), boundary)
    frame = source.fetch(webcam.address)
    assert (frame.data, frame.media_type) == (JPEG, "image/jpeg")


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Answer(b"<svg onload='alert(1)'/>", headers={"Content-Type": "image/png"}), "no JPEG or PNG"),
        (Answer(b""), "no JPEG or PNG"),
        (Answer(status=500), "500"),
        (Answer(status=302, headers={"Location": "/other"}), "redirects"),
        (Answer(repeat(JPEG * 1_000)), "over 5 MB"),
        (mjpeg(repeat(b"x" * 50_000)), "over 5 MB"),
        (mjpeg([b"--frame\r\nContent-Length: 999\r\n\r\n" + JPEG]), "before a whole frame"),
    ],
)
def test_failure_is_said_in_place_of_the_picture(client, webcam, answer, said):
    webcam.fault = lambda *_: answer
    reply = until(lambda: (it := client.get("/cameras/weir")).text.startswith("No picture") and it)
    assert (reply.mimetype, said in reply.text, SECRET in reply.text) == ("text/plain", True, False)


def test_camera_that_trickles_is_given_up(webcam, monkeypatch):
    monkeypatch.setattr(source, "FRAME_SECONDS", 0.3)
    webcam.fault = lambda *_: Answer(iter(lambda: b"" if webcam.closed.wait(0.02) else b"x", b""))
    with pytest.raises(CallFailed, match=r"0\.3 s"):
        source.fetch(webcam.address)


def test_slow_camera_is_asked_once_for_all_viewers(client, webcam, monkeypatch):
    monkeypatch.setattr(cameras, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(cameras, "FRESH_SECONDS", PATIENCE)
    released = Event()
    webcam.fault = lambda _, answer: released.wait(PATIENCE) and answer
    assert {client.get("/cameras/weir").text for _ in range(30)} == {"Waiting for the camera…"}
    released.set()
    until(lambda: client.get("/cameras/weir").data == PNG)
    assert ({client.get("/cameras/weir").mimetype for _ in range(30)}, len(webcam.requests)) == (
        {"image/png"},
        1,
    )
    monkeypatch.setattr(cameras, "FRESH_SECONDS", 0)
    webcam.fault = lambda *_: Answer(JPEG)
    until(lambda: client.get("/cameras/weir").data == JPEG)


def test_frame_is_kept_with_its_stations_episode_and_old_ones_go(client, gauges, webcam, monkeypatch):
    monkeypatch.setattr(frames, "KEPT_FRAMES", 1)
    monkeypatch.setattr(cameras, "FRESH_SECONDS", 0)
    add_rule(calm="0s")
    gauges.play("ab")
    with watching():
        [shot] = until(frames.SHOTS.all)
    assert [each.subject for each in episodes() if frames.shots_of(each)] == ["a"]
    assert client.get(f"/cameras/kept/{shot.key}").data == PNG
    webcam.fault = lambda *_: Answer(status=503)
    gauges.play("", "a")
    frames.take("weir")
    assert "503" in frames.shots_of(episodes()[0])[0].problem
    assert (shot.file.exists(), client.get(f"/cameras/kept/{shot.key}").status_code) == (False, 404)


@pytest.mark.slow
def test_camera_of_a_place_goes_with_the_events_near_it(news_home, webcam):
    event = results(stream := open_stream("news"), 1, "events").drop_nulls("lat").row(-1, named=True)
    # A tenth of a degree is 11 km.
    for name, radius in {"near": 12, "far": 10}.items():
        place = {"lat": event["lat"] + 0.1, "lon": event["lon"], "radius_km": radius}
        cameras.add({"name": name, "address": webcam.address, **place})
    scene = position(events_page, stream, status(stream), {"event": event["event_id"]}).scene
    assert re.findall(r'"data-camera":"(\w+)"', to_json_plotly(story.draw(scene))) == ["near"]
    add_rule(kind="events", source="news")
    look()
    assert frames.cameras_asked() == {"near"}
    frames.take("near")
    assert [each.subject for each in episodes() if frames.shots_of(each)] == [event["event_id"]]


def test_login_in_the_address_is_sent_as_basic(webcam):
    source.fetch(webcam.address.replace("//", "//ana:pw@"))
    assert webcam.requests[0].headers["Authorization"] == "Basic YW5hOnB3"
