"""What is particular to Bluesky and to Mastodon."""

import json
import re
from datetime import timedelta

import polars as pl
import pytest

from tests.feeds.following import added, ago, archived, followed, polled, reaches, reasons
from tests.feeds.jetstream import DID, Jetstream, uri
from tests.feeds.mastodon import Mastodon
from tests.feeds.serving import PATIENCE, Answer, until
from tests.feeds.site import Site
from vastream.sources import calling
from vastream.sources.feeds import bluesky, mastodon
from vastream.tasks.deleted import deletions


def posts(*texts, minutes=5, **more):
    return pl.DataFrame({"id": texts, "time": ago(minutes=minutes), "text": texts, **more})


def deleted(feed):
    found = deletions(feed.stream)
    return {id for each in found for id in each.ids}, {it for each in found for it in each.authors}


def test_bluesky_takes_posts_from_its_history_on_and_notes_deletions():
    with Jetstream(
        pl.concat([posts("old", minutes=40), sent := posts("kept", "kept", "regretted", "")])
    ) as server:
        server.rename(DID)
        server.delete("regretted")
        server.depart("did:plc:gone")
        with followed(feed := added("bluesky", server.address)):
            until(lambda: deleted(feed)[1])
    assert archived(feed).select("id", "time", "text", "author", "source").rows() == [
        (uri(each), sent["time"][0], each, DID, "bluesky") for each in ("kept", "regretted")
    ]
    assert deleted(feed) == ({uri("regretted")}, {"did:plc:gone"})
    assert reasons(feed) == []


def test_bluesky_keeps_only_the_chosen_languages_and_words():
    sent = posts("FLOOD here", "flood dort", "dry", "C++ (sic)", language=["en-GB", "de", "en", "es"])
    with Jetstream(sent) as server:
        server.delete("last")
        with followed(feed := added("bluesky", server.address, languages="en,es", words="flood,c++")):
            until(lambda: deleted(feed)[0])
    assert set(archived(feed)["text"]) == {"FLOOD here", "C++ (sic)"}


def test_bluesky_sets_bad_messages_aside_and_steps_over_a_huge_one(monkeypatch):
    monkeypatch.setattr(bluesky, "MAX_MESSAGE_BYTES", 10_000)
    with Jetstream(posts("before")) as server:
        for message in ('{"did": "x", "time_us": 17', "<html>", b'{"did": "caf\xe9"}', "[]"):
            server.send(message)
        server.release(posts("x" * 20_000, minutes=4))
        server.release(posts("after", minutes=3))
        with followed(feed := added("bluesky", server.address)):
            reaches(feed, lambda progress: progress.records == 2 and not progress.error)
    assert archived(feed)["text"].to_list() == ["before", "after"]
    assert {"broken JSON", "not a JSON object", "not UTF-8"} < set(reasons(feed))
    assert "a message of over 0.01 MB" in reasons(feed)[-1]


def test_bluesky_does_not_move_its_cursor_into_the_future():
    with Jetstream(posts("now")) as server:
        server.send(json.dumps({"did": DID, "time_us": 4 * 10**15, "kind": "identity"}))
        server.release(posts("then", minutes=4))
        with followed(feed := added("bluesky", server.address)):
            place = reaches(feed, lambda progress: progress.records == 2).place
    assert place == {"time_us": archived(feed)["time"].dt.epoch("us").max()}


def _cut(socket):
    # A frame that promises 100 bytes.
    socket.socket.sendall(b'\x81\x64{"did": ')
    socket.close_socket()


def _answering(status, **headers):
    def refuse(socket):
        (response := socket.respond(status, "<html>no</html>")).headers.update(headers)
        return response

    return refuse


def test_bluesky_reports_each_fault_and_then_goes_on(monkeypatch):
    with Jetstream(posts("first")) as server, Site() as other:
        feed = added("bluesky", server.address)
        server.fault = _cut
        assert "closed the connection" in polled(feed).error
        server.fault = lambda socket: socket.recv(PATIENCE)
        with monkeypatch.context() as patch:
            patch.setattr(calling, "SILENCE_SECONDS", 0.3)
            assert re.search("said nothing|timed out", polled(feed).error)
        server.refuse = _answering(429, **{"Retry-After": "3600"})
        assert polled(feed).due > ago(minutes=-50)
        for status in (200, 302, 500):
            server.refuse = _answering(status, Location=other.address.replace("http", "ws"))
            assert f"answered {status}" in polled(feed).error
        assert other.requests == []
        server.refuse = server.fault = None
        with followed(feed):
            reaches(feed, lambda progress: progress.records and not progress.error)
    assert archived(feed)["text"].to_list() == ["first"]


def test_mastodon_reads_a_hashtag_as_text_with_its_token():
    with Mastodon() as server:
        server.post(1, time := ago(minutes=1), "<p>High&nbsp;water</p><p>&lt;3</p>", ["crue"])
        server.post(2, time, "", ["crue"], reblog={"content": "<p>boosted</p>"})
        server.post(3, time, "", ["crue"])
        server.post(4, time, "<p>other</p>")
        polled(feed := added("mastodon", server.address, tag="#crue", token="secret"))
    found = archived(feed)
    assert [each.split() for each in found["text"]] == [["High", "water", "<3"], ["boosted"]]
    assert found.select("id", "time", "author").row(0) == ("1", time, "ana@a.test")
    assert {each.headers["Authorization"] for each in server.requests} == {"Bearer secret"}


def test_mastodon_pages_through_a_backlog_within_its_share_of_requests(monkeypatch):
    monkeypatch.setattr(mastodon, "PAGES_A_POLL", 2)
    with Mastodon() as server:
        server.post(1, start := ago(minutes=10), "first")
        polled(feed := added("mastodon", server.address))
        for id in range(2, 102):
            server.post(id, start + timedelta(seconds=id), "more")
        assert [polled(feed).records for _ in range(3)] == [81, 101, 101]
    assert archived(feed)["id"].to_list() == [str(id) for id in range(1, 102)]


@pytest.mark.parametrize("version", [(4, 2), (4, 3)])
def test_mastodon_finds_deleted_posts_and_takes_no_failure_for_one(version):
    with Mastodon(version) as server:
        for id in range(1, 26):
            server.post(id, ago(minutes=1), "post")
        polled(feed := added("mastodon", server.address))
        server.delete(2)
        server.delete(24)
        server.fault = lambda request, answer: Answer(b"", 503) if "statuses" in request.path else answer
        assert "503" in polled(feed).error
        assert deleted(feed)[0] == set()
        server.fault = None
        for _ in range(4):
            server.requests.clear()
            polled(feed)
            assert len(server.requests) <= 1 + mastodon.CHECKS_A_POLL
    assert deleted(feed)[0] == {"2", "24"}
