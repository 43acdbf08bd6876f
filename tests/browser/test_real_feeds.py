"""Real posts and readings come through local services, fill the pages, and raise alerts across a restart."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.alerts.receiving import Hook
from tests.feeds.jetstream import Jetstream, uri
from tests.feeds.usgs import Usgs
from tests.lab.runs import eventually, vastream
from vastream.core.windows import Window
from vastream.sources.posts import read_posts
from vastream.sources.readings import read_readings, read_stations
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.alerts.episodes import episodes, undelivered
from vastream.tasks.streams import open_stream

pytestmark = pytest.mark.browser

HOUR = timedelta(hours=1)
# A sonde failed in these days, by the technicians' marks.
LOGAN = datetime(2019, 2, 5, tzinfo=UTC), datetime(2019, 2, 9, tzinfo=UTC)


def archived(name):
    return pl.concat(open_stream(name).archive.records(DAWN, DUSK))


def caught_up(name, records, lateness):
    stream = open_stream(name)
    last = Window.containing(records["time"].sort()[-6] - lateness, stream.settings().window).start
    return stream.cursor().records >= records.height and stream.checkpoint(1).analysed >= last


@pytest.mark.parametrize("days", [3, pytest.param(11, marks=pytest.mark.chaos)])
def test_pages_fill_and_each_alert_reaches_the_webhook_once(shared, serve, tab, days):
    posts = pl.concat(each.records for each in read_posts([shared / "data/posts/crises.jsonl.gz"]))
    posts = posts.filter(pl.col("time") < pl.min("time") + timedelta(days)).sort("time")
    # The data names no authors, and many posts of one author are no event.
    posts = posts.with_columns(author="did:plc:" + pl.col("id"))
    files = sorted((shared / "data/logan").glob("*.csv.gz"))
    readings = pl.concat(
        each.records.filter(pl.col("time").is_between(*LOGAN)) for each in read_readings(files)
    )
    # Moved in time, so that they end now.
    now = Window.containing(datetime.now(UTC), HOUR).start
    readings = readings.with_columns(
        pl.col("time") + (now - LOGAN[1]), pl.col("station").str.strip_suffix("2019")
    )
    early_posts, early_readings = (
        posts.filter(pl.col("time") < pl.min("time") + 64 * HOUR),
        readings.filter(pl.col("time") < now - 12 * HOUR),
    )

    stations = read_stations(shared / "data/stations/logan.csv")
    with Jetstream() as jetstream, Usgs(early_readings, stations, page=2_000) as usgs, Hook() as webhook:
        vastream("feed", "add", "bluesky", jetstream.address, "--set", "window=1h")
        vastream(
            "feed", "add", "usgs", usgs.address, "--state=LA", "--history=5d", "--every=1s", "--set=window=2h"
        )
        vastream("alert", "channel", "add", "desk", "--webhook", webhook.address)
        vastream("alert", "add", "breaking", "--events", "bluesky", "--to", "desk")
        vastream("alert", "add", "broken", "--stations", "usgs", "--status", "faulty", "--to", "desk")

        def settled(posts, readings):
            eventually(lambda: caught_up("bluesky", posts, timedelta(seconds=10)))
            eventually(lambda: caught_up("usgs", readings, 1.5 * HOUR))
            eventually(
                lambda: {each.rule for each in episodes()} == {"breaking", "broken"} and not undelivered()
            )

        with serve("serve"):
            eventually(lambda: jetstream.cursors)
            jetstream.release(early_posts)
            settled(early_posts, early_readings)
        before = episodes()
        assert {each.rule for each in before if not each.ended} == {"breaking", "broken"}

        jetstream.release(posts.slice(early_posts.height))
        usgs.release(readings.filter(pl.col("time") >= now - 12 * HOUR))
        with serve("serve") as address:
            settled(posts, readings)
            eventually(lambda: len(episodes()) > len(before))
            for path, shown in (
                ("events?stream=bluesky", "#story .post"),
                ("rivers?stream=usgs", "#readings .trace"),
            ):
                expect(tab(f"{address}/{path}").locator(shown).first).to_be_attached()
            for rule, why in (("breaking", "#checks .meter"), ("broken", "#score h3")):
                link = next(each.link for each in episodes() if each.rule == rule)
                expect(tab(f"{address}/{link.split('/', 3)[-1]}").locator(why).first).to_be_visible()
            eventually(lambda: not undelivered())

    firing = [each for each in webhook.taken if each["state"] == "firing"]
    told = Counter(episode["id"] for each in firing for episode in each["episodes"])
    assert set(told.values()) == {1}
    assert {each.id for each in before} < told.keys() <= {each.id for each in episodes()}
    subjects = Counter((each.rule, each.subject, each.began) for each in episodes())
    assert set(subjects.values()) == {1}
    assert sorted(archived("bluesky")["id"]) == sorted(map(uri, posts["id"], posts["author"]))
    key = ["station", "time", "attribute"]
    stored = archived("usgs").with_columns(pl.col("station").str.strip_prefix("USGS-"))
    assert stored.select(key).sort(key).equals(readings.select(key).sort(key))
