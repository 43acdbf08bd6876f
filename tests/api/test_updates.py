"""Alerts, and server-sent events through a real server."""

import json
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from itertools import islice
from threading import Thread

import httpx
import pytest
import waitress

from services.api import changes, updates
from services.web import THREADS, server
from tests.toy.pipelines.toy import START, batch
from tests.toy.streams import until, work
from vastream.core.errors import Unreachable
from vastream.engines.stream import now
from vastream.tasks import history
from vastream.tasks.alerts.episodes import ENDED, OPEN, Episode
from vastream.tasks.ingest import append
from vastream.tasks.streams import delete_stream, open_stream


@pytest.fixture
def http(monkeypatch):
    monkeypatch.setattr(updates, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(updates, "KEEP_ALIVE_SECONDS", 0.1)
    running = waitress.create_server(server, host="127.0.0.1", port=0, threads=THREADS)
    Thread(target=running.run, daemon=True).start()
    with httpx.Client(base_url=f"http://127.0.0.1:{running.effective_port}/api/v1", timeout=60) as client:
        yield client
    running.task_dispatcher.shutdown(timeout=30)
    running.trigger.pull_trigger(running.close)


def blocks(reply):
    """The fields of each, with a comment under no name."""
    assert reply.status_code == 200
    fields = {}
    for line in reply.iter_lines():
        if line:
            fields.update([line.split(": ", 1)])
        else:
            yield fields
            fields = {}


@contextmanager
def listening(http, last="", **query):
    """Gives the first id, and the events."""
    with http.stream(
        "GET", "/updates", params={"seconds": 60} | query, headers={"Last-Event-ID": last}
    ) as reply:
        found = blocks(reply)
        yield next(found)["id"], (it | {"data": json.loads(it["data"])} for it in found if "data" in it)


def missed(http, last, **query):
    with listening(http, last, seconds=0, **query) as (_, events):
        return list(events)


def grow(stream, seconds):
    append(stream, [batch(seconds)])
    work(stream)


def starts(stream):
    return [f"{each.start:%Y-%m-%dT%H:%M:%SZ}" for each in history.windows(stream, 1)]


def fire(id, at=None, stream="toy"):
    told = dict.fromkeys(("subject", "title", "link"), f"{id}\n\ndata: 1")
    OPEN.put(id, Episode(id=id, rule="floods", stream=stream, began=START, fired=at or now(), **told))


def end(id, at):
    ENDED.put(id, OPEN.get(id).but(ended=at))
    OPEN.remove(id)


def test_each_new_window_is_told_once_across_a_cut(http, stream):
    grow(stream, range(130))
    before = starts(stream)
    with listening(http) as (_, events):
        grow(stream, range(130, 430))
        first, second = islice(events, 2)
    rest = missed(http, second["id"])
    assert [each["data"]["start"] for each in (first, second, *rest)] == starts(stream)[len(before) :]
    assert (first["event"], first["data"]["stream"], first["data"]["version"]) == ("window", "toy", 1)
    assert missed(http, rest[-1]["id"]) == []


def test_a_stream_that_is_made_again_is_told_from_its_beginning(http, stream):
    grow(stream, range(1_000, 1_200))
    with listening(http, seconds=0) as (last, _):
        delete_stream("toy")
    grow(again := open_stream("toy", "toy", create=True), range(200))
    with listening(http, last) as (_, events):
        assert next(events)["data"]["start"] == starts(again)[0]


def test_each_change_of_an_alert_is_told_once_wherever_the_cut_falls(http, stream):
    fire("old")
    with listening(http) as (last, events):
        fire("a")
        assert next(events)["data"]["alert"]["state"] == "firing"
    together = now()
    for id in "cb":
        fire(id, together, "other")
    OPEN.put("a", OPEN.get("a").but(acknowledged=now(), acknowledged_by="Ada"))
    # They end in the time of their records, which need not be in order.
    end("b", START + timedelta(days=1))
    end("old", START)
    events = missed(http, last)
    assert [(it["event"], it["data"]["change"], it["data"]["alert"]["id"]) for it in events] == [
        *(("alert", "fired", id) for id in "abc"),
        ("alert", "acknowledged", "a"),
        *(("alert", "resolved", id) for id in ("b", "old")),
    ]
    for at, each in enumerate(events, start=1):
        assert missed(http, each["id"]) == events[at:]
    assert [each["data"]["alert"]["id"] for each in missed(http, last, stream="toy")] == ["a", "a", "old"]


def test_a_quiet_reply_is_kept_alive_outlasts_a_store_and_ends_by_itself(http, monkeypatch):
    def away():
        raise Unreachable("Cassandra does\nnot answer.")

    with http.stream("GET", "/updates", params={"seconds": 60}) as reply:
        comments = (each[""] for each in blocks(reply) if "" in each)
        assert next(comments) == "alive"
        with monkeypatch.context() as patch:
            patch.setattr(changes, "list_streams", away)
            assert "Cassandra does not answer." in comments
        assert "alive" in comments
    assert http.get("/updates", params={"seconds": 1}).headers["Content-Type"].startswith("text/event-stream")


def test_listeners_are_limited_leave_room_for_others_and_free_their_places(http):
    with ExitStack() as held:
        for _ in range(updates.MAX_LISTENERS):
            held.enter_context(listening(http))
        refused = http.get("/updates")
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "10")
        assert http.get("/streams").status_code == 200
    until(lambda: http.get("/updates", params={"seconds": 0}).status_code == 200)


def test_a_wrong_id_or_stream_is_refused(api):
    assert 'no stream "nile"' in api.get("/updates", 404, stream="nile")
    reply = api.http.get("/api/v1/updates", headers={"Last-Event-ID": "7"})
    assert (reply.status_code, reply.json["error"][:24]) == (400, "Last-Event-ID is not one")


def test_alerts_are_paged_and_filtered_while_more_fire(api):
    together = now()
    for id in "abcde":
        fire(id, together, "toy" if id < "c" else "other")
    end("d", START)
    first = api.get("/alerts", limit=2)
    fire("f")
    rest = api.get("/alerts", page=first["next"])
    assert [each["id"] for each in first["items"] + rest["items"]] == [*"edcba"]
    assert [each["id"] for each in api.walk("/alerts", limit=1, state="firing", stream="other")] == [*"ec"]
    assert api.get("/alerts", rule="fires")["items"] == []
