"""Whatever a service sends, its feed says so and goes on, and no other feed notices."""

import gzip
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import pairwise, repeat
from threading import Event

import pytest

from tests.feeds.following import added, ago, archived, followed, meanwhile, polled, reaches
from tests.feeds.rigs import OVER_HTTP
from tests.feeds.serving import PATIENCE, Answer, until
from tests.feeds.site import Site
from vastream.sources import calling
from vastream.tasks.feeds import running
from vastream.tasks.feeds.listing import progress_of, remove, standings
from vastream.tasks.feeds.running import keep_feeds

every_kind = pytest.mark.parametrize("rig", OVER_HTTP, indirect=True)
PAGE = b"<!DOCTYPE html><html><body><h1>Down for maintenance</h1></body></html>"


def _stalling(body, closed):
    yield body[:10]
    closed.wait(PATIENCE)


def _dripping(closed):
    while not closed.wait(0.01):
        yield b" "


def _cut(answer):
    return Answer(answer.body[:-30], headers=answer.headers | {"Content-Length": str(len(answer.body))})


# What is sent in place of the right answer, what the feed then says, and the limits to lower for it.
FAULTS = {
    "cut": (lambda it, _: _cut(it), "broke off", {}),
    "cut, with no length": (lambda it, _: replace(it, body=[it.body[:-30]]), "breaks off|broken JSON", {}),
    "stall": (lambda it, end: Answer(_stalling(it.body, end)), "said nothing", {"SILENCE_SECONDS": 0.1}),
    "endless": (lambda _, end: Answer(_dripping(end)), "did not end|more than", {"REPLY_SECONDS": 0.05}),
    "huge": (lambda *_: Answer(repeat(b"[" * 65_536)), "more than the limit", {"MAX_REPLY_BYTES": 200_000}),
    "huge once unpacked": (
        lambda *_: Answer(gzip.compress(b" " * 300_000), headers={"Content-Encoding": "gzip"}),
        "more than the limit",
        {"MAX_REPLY_BYTES": 200_000},
    ),
    "429": (lambda *_: Answer(b"slow down", 429), "429 Too Many Requests", {}),
    "500": (lambda *_: Answer(PAGE, 500), "500 Internal Server Error", {}),
    "web page": (lambda *_: Answer(PAGE, headers={"Content-Type": "text/html"}), "a web page", {}),
    "other JSON": (lambda *_: Answer(b'{"error": "try later"}'), "JSON|no column|has no", {}),
    "noise": (lambda *_: Answer(bytes(range(256)) * 4), ".", {}),
    "redirect loop": (lambda *_: Answer(b"", 302, {"Location": ""}), "redirects more than", {}),
}


@every_kind
def test_each_fault_is_reported_and_nothing_is_lost(rig, monkeypatch):
    rig.publish([0])
    assert not polled(rig.feed).error
    rig.publish([1, 2])
    for count, (fault, (spoil, said, limits)) in enumerate(FAULTS.items(), 1):
        rig.server.fault = lambda _, answer, spoil=spoil: spoil(answer, rig.server.closed)
        with monkeypatch.context() as patch:
            for name, value in limits.items():
                patch.setattr(calling, name, value)
            progress = polled(rig.feed)
        assert re.search(said, progress.error), fault
        assert "server's log" not in progress.error, fault
        assert progress.failures == count, fault
    rig.server.fault = None
    progress = polled(rig.feed)
    assert (progress.error, progress.failures, progress.rejected) == ("", 0, 0)
    assert rig.stored() == [0, 1, 2]


@every_kind
def test_a_service_with_nothing_to_give_is_no_fault(rig):
    assert not polled(rig.feed).error
    assert rig.stored() == []
    rig.publish([0])
    polled(rig.feed)
    assert rig.stored() == [0]


@every_kind
def test_a_repeated_page_ends_the_poll_and_leaves_no_gap(rig):
    rig.publish(range(8))
    firsts = {}
    rig.server.fault = lambda request, answer: firsts.setdefault(request.path, answer)
    polled(rig.feed)
    assert len(rig.server.requests) < 10
    rig.server.fault = None
    polled(rig.feed)
    assert rig.stored() == list(range(8))


@every_kind
def test_a_wrong_encoding_is_read_or_reported_and_never_garbled(rig):
    rig.publish([0])
    rig.server.fault = lambda _, it: replace(it, body=it.body.decode().encode("latin-1"))
    error = polled(rig.feed).error
    assert "UTF-8" in error or rig.stored() == [0]
    rig.server.fault = None
    assert not polled(rig.feed).error
    assert rig.stored() == [0]


@every_kind
def test_a_redirect_to_another_server_is_not_followed(rig):
    with Site() as other:
        rig.server.fault = lambda *_: Answer(b"", 302, {"Location": f"{other.address}/rss?key=secret"})
        error = polled(rig.feed).error
    assert f"points to {other.address}/rss, which is not followed" in error
    assert other.requests == []


@every_kind
def test_the_wait_that_a_service_asks_for_is_kept_to(rig):
    rig.publish([0])
    polled(rig.feed)
    later = datetime.now(UTC) + timedelta(hours=1)
    for status, headers in [
        (429, {"Retry-After": "3600"}),
        (503, {"Retry-After": format_datetime(later, usegmt=True)}),
        (429, {"X-RateLimit-Reset": later.isoformat()}),
    ]:
        rig.server.fault = lambda *_, answer=Answer(b"", status, headers): answer  # noqa: B008
        assert abs((polled(rig.feed).due - later).total_seconds()) < PATIENCE


def test_a_restart_does_not_cut_that_wait_short():
    with Site() as site:
        feed = added("rss", f"{site.address}/rss")
        site.fault = lambda *_: Answer(b"", 429, {"Retry-After": "1"})
        due, asked = polled(feed).due, []
        site.fault = lambda _, answer: asked.append(datetime.now(UTC)) or answer
        with followed(feed):
            reaches(feed, lambda progress: not progress.error)
    assert asked[0] >= due - timedelta(milliseconds=50)


def test_waits_double_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(running, "MAX_BACKOFF_SECONDS", 300)
    monkeypatch.setattr(running, "now", lambda start=ago(): start)  # noqa: B008
    with Site() as site:
        site.fault = lambda *_: Answer(b"", 500)
        feed = added("rss", f"{site.address}/rss")
        waits = [(polled(feed).due - running.now()).total_seconds() for _ in range(12)]
    assert waits[0] <= 1
    assert all(later >= 1.49 * earlier for earlier, later in pairwise(waits[:9]))
    assert all(225 <= each <= 300 for each in waits[9:])


def test_a_feed_goes_on_while_others_hang_and_fail():
    with Site() as good, Site() as hanging, Site() as failing:
        released = Event()
        hanging.fault = lambda _, answer: released.wait(PATIENCE) and answer
        failing.fault = lambda *_: Answer(PAGE)
        with meanwhile(keep_feeds):
            sites = {"hanging": hanging, "failing": failing, "good": good}
            feeds = {name: added("rss", f"{site.address}/rss", name=name) for name, site in sites.items()}
            until(lambda: hanging.requests and progress_of(feeds["failing"]).error)
            for count in (1, 2):
                good.publish(count, ago(), "news")
                reaches(feeds["good"], lambda progress, count=count: progress.records == count)
            states = {each.subscription.name: each.state for each in standings()}
            assert states == {"hanging": "starting", "failing": "failing", "good": "live"}

            remove("good")
            until(lambda: not feeds["good"].open().archive.held(feeds["good"].key))
            released.set()
    assert archived(feeds["good"]).height == 2
