import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from services.web import server
from tests.toy.streams import work
from vastream.core import pacing
from vastream.sources.feeds import posted
from vastream.tasks.feeds import listing
from vastream.tasks.streams import open_stream


def feed(pipeline="events", **options):
    listing.add(listing.draft("http", options, pipeline=pipeline))


def posts(numbers):
    return [{"id": f"p{n}", "time": 1_709_553_600 + n, "text": f"post {n}"} for n in numbers]


def stored(api):
    """With the count of all that the stream took in, which would show a double."""
    work(open_stream("http"))
    return api.walk("/streams/http/records", limit=1_000), api.get("/streams/http")["records"]


def test_each_format_is_stored_and_sending_again_doubles_nothing(api):
    feed()
    csv = "id,time,text\np4,2024-03-04 12:00:04,post 4\np9,never,post 9\np5,2024-03-04 12:00:05,post 5\n"
    requests = [
        {"json": posts([0])[0]},
        {"json": [*posts([1, 1]), {"text": "when?"}]},
        {
            "data": "\n".join([*map(json.dumps, posts([2, 3])), '{"cut']),
            "content_type": "application/x-ndjson",
        },
        {"data": csv, "content_type": "text/csv; charset=utf-8"},
    ]
    receipts = [api.post("/ingest/http", **each) for each in requests]
    assert [(it["accepted"], it["new"], it["set_aside"]) for it in receipts] == [
        (1, 1, 0),
        (2, 1, 1),
        (2, 2, 1),
        (2, 2, 1),
    ]
    assert [it["reasons"] for it in receipts[1:]] == [
        [{"line": 3, "reason": reason}] for reason in ("no time", "broken JSON", "unreadable time")
    ]
    # While they are in the log, and once they are in the archive.
    for _ in range(2):
        assert [api.post("/ingest/http", **each)["new"] for each in requests] == [0] * 4
        records, count = stored(api)
        assert ([each["id"] for each in records], count) == ([f"p{n}" for n in range(6)], 6)


def test_a_reading_is_converted_and_a_revised_one_replaces_it(api):
    feed("rivers")
    reading = {"station": "a", "time": "2024-03-04", "attribute": "discharge", "unit": "ft3/s"}
    news = [api.post("/ingest/http", reading | {"value": it})["new"] for it in (100, 100, 1_000)]
    assert news == [1, 0, 1]
    assert [each["value"] for each in stored(api)[0]] == [pytest.approx(28.317, abs=0.001)]


def test_past_the_rate_exactly_what_was_accepted_is_stored(api, monkeypatch):
    feed(rate="10")
    clock = [pacing.monotonic() + 1_000]
    monkeypatch.setattr(pacing, "monotonic", lambda: clock[0])
    batches = [posts(range(at, at + 30)) for at in range(0, 240, 30)]

    def send(batch):
        return server.test_client().post("/api/v1/ingest/http", json=batch)

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(send, batches, timeout=120))
    assert sorted(each.status_code for each in replies) == [200] * 3 + [429] * 5
    taken = {
        it["id"]
        for batch, reply in zip(batches, replies, strict=True)
        if reply.status_code == 200
        for it in batch
    }
    records, count = stored(api)
    assert ({each["id"] for each in records}, count) == (taken, 90)
    for batch in batches:
        if (reply := send(batch)).status_code == 429:
            clock[0] += int(reply.headers["Retry-After"])
            api.post("/ingest/http", batch)
    assert [len(stored(api)[0]), stored(api)[1]] == [240, 240]


def test_the_wait_after_a_request_larger_than_the_burst_is_long_enough(api, monkeypatch):
    feed(rate="10")
    clock = [pacing.monotonic() + 1_000]
    monkeypatch.setattr(pacing, "monotonic", lambda: clock[0])
    api.post("/ingest/http", posts(range(101)))
    refused = server.test_client().post("/api/v1/ingest/http", json=(more := posts(range(101, 151))))
    clock[0] += int(refused.headers["Retry-After"])
    api.post("/ingest/http", more)
    assert stored(api)[1] == 151


def test_past_the_size_nothing_is_stored(api, monkeypatch):
    feed()
    monkeypatch.setattr(posted, "MAX_RECORDS", 3)
    lines = "".join(f"{n},2024-03-04,post\n" for n in range(4))
    for request in (
        {"json": posts(range(4))},
        {"data": "\n".join(map(json.dumps, posts(range(4))))},
        {"data": "id,time,text\n" + lines, "content_type": "text/csv"},
        {"data": b" " * (posted.MAX_BYTES + 1)},
    ):
        api.post("/ingest/http", expected=413, **request)
    assert api.post("/ingest/http", posts([7, 8, 9]))["accepted"] == 3
    assert [each["id"] for each in stored(api)[0]] == ["p7", "p8", "p9"]


def test_what_is_not_records_for_an_http_feed_is_told_why(api):
    feed()
    listing.add(listing.draft("bluesky", {}))
    packed = gzip.compress(json.dumps(posts([1])).encode())
    assert 'no feed "htp"' in api.post("/ingest/htp", [], 404)
    assert "Only an http feed" in api.post("/ingest/bluesky", [], 400)
    assert "as text" in api.post("/ingest/http", None, 400, data=packed)
    assert "uncompressed" in api.post(
        "/ingest/http", None, 415, data=packed, headers={"Content-Encoding": "gzip"}
    )
    assert "text" in api.post("/ingest/http", None, 400, data="a,b\n1,2\n", content_type="text/csv")
    assert len(api.post("/ingest/http", list(range(50)))["reasons"]) == 10
    assert stored(api) == ([], 0)
