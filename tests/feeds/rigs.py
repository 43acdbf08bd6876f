"""Each kind of feed with its server, behind one face: it publishes numbered records."""

import json
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import polars as pl

from tests.feeds.broker import Broker
from tests.feeds.following import added, ago, archived, followed, reaches
from tests.feeds.jetstream import Jetstream
from tests.feeds.mastodon import Mastodon
from tests.feeds.nws import Weather
from tests.feeds.site import Site
from tests.feeds.usgs import Usgs
from vastream.tasks.feeds.listing import Subscription

PAGE = 3
GAUGE = pl.DataFrame({"station": ["07374000"], "name": "Baton Rouge é", "lat": 30.4, "lon": -91.2})


def flows(rows, station="07374000", attribute="discharge"):
    """From times and values."""
    frame = pl.DataFrame(rows, {"time": pl.Datetime("us", "UTC"), "value": pl.Float64}, orient="row")
    return frame.with_columns(station=pl.lit(station), attribute=pl.lit(attribute))


@dataclass
class Rig:
    server: object
    feed: Subscription
    publish_one: Callable

    def __post_init__(self):
        self._start = ago(minutes=10)

    def publish(self, numbers):
        for number in numbers:
            # Some share their time, as at the edge of a cursor.
            seconds = number // 2 if self.feed.pipeline == "events" else number
            self.publish_one(number, self._start + timedelta(seconds=seconds))

    def stored(self):
        records = archived(self.feed)
        if self.feed.pipeline == "events":
            return sorted(int(each.removeprefix("café ")) for each in records["text"])
        return sorted(records.filter(pl.col("attribute") != "precipitation")["source_value"])


@contextmanager
def _bluesky(_):
    def publish(n, time):
        server.release(pl.DataFrame({"id": [n], "time": time, "text": f"café {n}"}))

    with Jetstream() as server:
        yield Rig(server, added("bluesky", server.address), publish)


@contextmanager
def _mastodon(_):
    with Mastodon() as server:
        feed = added("mastodon", server.address)
        # Their ids grow by a digit.
        yield Rig(server, feed, lambda n, time: server.post(95 + n, time, f"<p>café {n}</p>"))


@contextmanager
def _site(kind, form, _, **options):
    with Site(PAGE) as server:
        feed = added(kind, f"{server.address}/{form}", **options)
        yield Rig(server, feed, lambda n, time: server.publish(f"n{n}", time, f"café {n}"))


@contextmanager
def _usgs(_):
    with Usgs(flows([]), GAUGE, PAGE) as server:
        feed = added("usgs", server.address, state="LA")
        yield Rig(server, feed, lambda n, time: server.release(flows([(time, n)])))


@contextmanager
def _nws(_):
    with Weather(page=PAGE) as server:
        feed = added("nws", server.address, sites="KMSY")
        yield Rig(server, feed, lambda n, time: server.observe("KMSY", time, temperature=n))


@contextmanager
def _mqtt(folder):
    def publish(n, time):
        server.publish(("river/weir", json.dumps({"time": time.isoformat(), "ph": n})))

    with Broker(folder) as server:
        feed = added("mqtt", server.address, topic="river/{station}", pipeline="rivers")
        # A broker keeps messages only for those who have subscribed.
        with followed(feed):
            reaches(feed, lambda progress: progress.heard)
        yield Rig(server, feed, publish)


@contextmanager
def _folder(folder):
    def publish(n, time):
        with (inbox / f"{n // 5}.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps({"time": time.isoformat(), "text": f"café {n}"}) + "\n")

    (inbox := folder / "inbox").mkdir()
    yield Rig(None, added("folder", inbox, pipeline="events"), publish)


_MAPPED = {"map": "id=key,time=meta.made,text=headline", "next": "paging.next", "pipeline": "events"}
OVER_HTTP = {
    "mastodon": _mastodon,
    "rss": partial(_site, "rss", "rss"),
    "atom": partial(_site, "rss", "atom"),
    "jsonfeed": partial(_site, "rss", "jsonfeed"),
    "json": partial(_site, "json", "json", **_MAPPED),
    "usgs": _usgs,
    "nws": _nws,
}
RIGS = OVER_HTTP | {"bluesky": _bluesky, "mqtt": _mqtt, "folder": _folder}
