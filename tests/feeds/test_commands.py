import pytest

from tests.cli.conftest import run  # noqa: F401
from tests.cli.tree import COMMANDS
from tests.feeds.following import ago, polled
from tests.feeds.rigs import GAUGE, flows
from tests.feeds.serving import Answer
from tests.feeds.site import Site
from tests.feeds.usgs import Usgs
from vastream.cli.work import serving
from vastream.sources.feeds import KINDS
from vastream.stores.catalog import stream_names
from vastream.tasks.feeds.listing import FEEDS, find
from vastream.tasks.team.audit import trail

# ruff: noqa: F811

# Nothing calls it: these feeds are refused, or never run.
NOWHERE = "http://127.0.0.1:9/feed"


def test_add_list_and_remove_show_no_secret(run):
    with Site() as site:
        site.publish(1, ago(), "news")
        address = site.address.replace("//", "//ana:secret@") + "/rss?key=secret"
        assert run(f"feed add rss {address} --name paper --stream news --every 10m --set window=2h").code == 0
        polled(find("paper"))
        site.fault = lambda *_: Answer(b"", 500)
        polled(find("paper"))
    assert site.requests[0].headers["Authorization"].startswith("Basic ")
    (row,) = (listed := run("feed list --format jsonl")).rows
    assert (row["name"], row["stream"], row["state"], row["records"]) == ("paper", "news", "stopped", 1)
    assert (row["follows"], "500" in row["problem"]) == (f"{site.address}/rss", True)
    assert "secret" not in listed.out + run("feed list").out
    settings = find("paper").open().settings().model_dump()
    assert (settings["window"], settings["lateness"]) == ("2h", "1m")

    assert "records stay" in run("feed remove paper").err
    assert "no feed yet" in run("feed list").err
    assert trail()["action"].to_list() == ["remove a feed", "add a feed"]


def test_preview_prints_records_and_stores_nothing(run):
    with Usgs(flows([(ago(hours=1), 1_000)]), GAUGE) as server:
        ran = run(f"feed add usgs {server.address} --box -92,30,-91,31 --preview")
    assert ran.out.split()[:5] == ["time", "station", "attribute", "value", "unit"]
    assert "07374000  discharge" in ran.out
    assert (FEEDS.all(), stream_names()) == ([], [])


def test_every_option_has_its_flag():
    options = {name for each in KINDS.values() for name in each.model_fields} - {"address"}
    for command in ("feed add", "watch"):
        assert {f"--{each}" for each in options} <= {
            flag for it in COMMANDS[command].params for flag in it.opts
        }


def test_reading_flags_are_spelled_as_for_files(run, tmp_path):
    flags = "--pipeline rivers --month-first --decimal-comma --unit discharge=cfs"
    assert run(f"feed add folder {tmp_path} {flags}").code == 0
    feed = find("folder").feed
    assert (feed.dates, feed.decimal, list(feed.units)) == ("month-first", "comma", ["discharge=cfs"])


def test_the_token_variable_is_for_the_kinds_that_take_one(run, monkeypatch):
    monkeypatch.setenv("VASTREAM_FEED_TOKEN", "secret")
    assert [run(f"feed add {kind} {NOWHERE}").code for kind in ("mastodon", "rss")] == [0, 0]
    assert find("mastodon").feed.token == "secret"


def test_watch_adds_a_feed_once_and_serves_its_page(run, monkeypatch):
    # Without a server, no feed is run.
    pages = []
    monkeypatch.setattr(serving, "serve", lambda *given: pages.append(given[4]))
    for line in ("usgs --state LA", "usgs --state louisiana", "usgs --state TX", "bluesky", "bluesky"):
        assert run(f"watch {line}").code == 0
    assert pages == [*["rivers?stream=usgs"] * 2, "rivers?stream=usgs-2", *["events?stream=bluesky"] * 2]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("add blusky", "Did you mean bluesky?"),
        ("add rss", "needs its address"),
        ("add rss ana:secret@example.org/feed?key=secret", "begins with https://"),
        (f"add rss {NOWHERE} --state LA", 'has no "state"'),
        (f"add rss {NOWHERE} --every 0s", "from 1s to 1d"),
        (f"add rss {NOWHERE} --name ../up", "cannot name a feed"),
        (f"add rss {NOWHERE} --pipeline rivers", "for the events pipeline"),
        (f"add rss {NOWHERE} --set windw=1h", "Did you mean window?"),
        (f"add json {NOWHERE}", "which pipeline"),
        (f"add json {NOWHERE} --pipeline events --map txt=a", 'no field "txt"'),
        (f"add json {NOWHERE} --pipeline events --timezone Mars", "Mars"),
        (f"add usgs {NOWHERE}", "a state, a box, or sites"),
        (f"add usgs {NOWHERE} --box 1,2,3", "WEST,SOUTH,EAST,NORTH"),
        ("add mqtt mqtt://127.0.0.1:9 --topic a/#/b --pipeline rivers", "a level of its own"),
        ("add folder missing --pipeline events", "is no folder"),
        ("add http --pipeline events --preview", "nothing to ask"),
        ("remove none", 'no feed "none"'),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing(run, line, said):
    ran = run(f"feed {line}")
    assert (ran.code, said in ran.err, "secret" in ran.err) == (2, True, False), ran.err
    assert (FEEDS.all(), stream_names()) == ([], [])
