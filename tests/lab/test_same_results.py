"""Records sent through Kafka and Spark into the servers give the results of the embedded run."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.browser.steps import approve, phase, plotted, replay
from tests.lab.runs import (
    PATIENCE,
    assert_same_records,
    assert_same_results,
    eventually,
    finished,
    on_the_laptop,
    vastream,
    working,
)
from vastream.cli.output import json_lines
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.sql.continuous.flow import Options
from vastream.tasks import refine
from vastream.tasks.history import results
from vastream.tasks.standing import queries
from vastream.tasks.streams import open_stream

pytestmark = pytest.mark.lab


def slowly(*values):
    return pytest.param(*values, marks=pytest.mark.chaos)


@pytest.fixture
def partitions(request, lab, monkeypatch):
    """On the cluster, windows and topics are cut up too, however small they are."""
    monkeypatch.setenv("VASTREAM_ENGINE", "spark")
    if request.param != "cluster":
        return []
    request.getfixturevalue("cluster")
    monkeypatch.setenv("VASTREAM_KAFKA_PARTITIONS", "3")
    return ["--partitions", 2]


def both_ways(pipeline, arguments, partitions):
    arguments = [*arguments, "--stream", "same", "--set", "idle=3s"]
    with on_the_laptop():
        vastream(pipeline, "detect" if pipeline == "events" else "check", *arguments, "--save")
        expected = open_stream("same")
    vastream(pipeline, "send", *arguments)
    stream = open_stream("same")
    with working(*partitions):
        eventually(lambda: finished(stream, expected.cursor().records))
    assert_same_records(stream, expected)
    assert_same_results(stream, expected)
    return stream, expected


def promote_on_the_page(page, expected, changes):
    """The page's replay is promoted, and so analysed to the end as the embedded one is."""
    approve(page, timeout=PATIENCE * 1_000)
    with on_the_laptop():
        refine.replay(expected, changes)
    expect(page.locator(".facts")).to_contain_text("Settings version 2", timeout=PATIENCE * 1_000)
    assert_same_results(open_stream("same"), expected, 2)


def look_at_each_phase(page):
    for name in ("Inspect", "Explain", "Refine"):
        phase(page, name)
        expect(page.locator(".blank", has_text="Loading")).to_have_count(0)
        expect(page.locator(".blank.failed:visible, .notice.failed:visible")).to_have_count(0)


@pytest.mark.browser
@pytest.mark.parametrize(
    ("partitions", "window"), [("local[*]", "1d"), slowly("cluster", "6h")], indirect=["partitions"]
)
def test_real_posts_and_their_page(shared, partitions, window, serve, tab):
    stream, expected = both_ways(
        "events", [shared / "data/posts/crises.jsonl.gz", "--set", f"window={window}"], partitions
    )
    with serve("serve", "--no-worker") as address:
        page = tab(f"{address}/events")
        newest = results(stream, 1, "events")["keywords"][-1][0]
        expect(page.locator("#events")).to_contain_text(newest)
        look_at_each_phase(page)
        replay(page, "Windows", "Window", "2d")
        promote_on_the_page(page, expected, {"window": "2d"})


@pytest.mark.browser
@pytest.mark.parametrize("partitions", [slowly("local[*]"), slowly("cluster")], indirect=True)
def test_real_readings_and_their_page(shared, partitions, serve, tab):
    files = sorted(shared.glob("data/logan/*.csv.gz"))
    stream, expected = both_ways("rivers", [*files, "--set", "window=30d"], partitions)
    assert results(stream, 1, "statuses")["status"].n_unique() > 1
    with serve("serve", "--no-worker") as address:
        page = tab(f"{address}/rivers")
        assert plotted(page, "readings", "plot.data.some(each => each.x?.length > 10)")
        look_at_each_phase(page)
        page.locator("#grouping").get_by_label("Number of clusters (k)").fill("2")
        page.get_by_role("button", name="Recluster").click()
        promote_on_the_page(page, expected, {"cluster.k": 2})


@pytest.mark.parametrize("partitions", ["local[*]"], indirect=True)
def test_simulated_posts_and_a_replay_of_them(tmp_path, partitions):
    (file := tmp_path / "posts.jsonl").write_text(vastream("events", "simulate", "--format", "jsonl").stdout)
    stream, expected = both_ways("events", [file, "--set", "window=1m"], partitions)
    assert vastream("streams", "replay", "same", "--set", "burst.min_ratio=9").stdout == "2\n"
    with on_the_laptop():
        refine.replay(expected, {"burst.min_ratio": 9})
    assert_same_results(stream, expected, 2)
    assert results(stream, 2, "events").height


@pytest.mark.parametrize("partitions", ["cluster"], indirect=True)
def test_simulated_readings_with_their_network(tmp_path, partitions):
    file, stations = tmp_path / "readings.csv", tmp_path / "stations.csv"
    file.write_text(vastream("rivers", "simulate", "--station-list", stations, "--format", "csv").stdout)
    stream, _ = both_ways("rivers", [file, "--stations", stations, "--set", "window=6h"], partitions)
    assert results(stream, 1, "flags").height


def test_a_standing_query_over_kafka_on_spark(lab, tmp_path, monkeypatch):
    query = """SELECT a.author, count(*) AS n FROM "same.records" a JOIN "same.records" b
        ON a.author = b.author AND b.time BETWEEN a.time AND a.time + INTERVAL 1 MINUTE
        GROUP BY 1 HAVING n > 1"""
    monkeypatch.setenv("VASTREAM_ENGINE", "spark")
    posts = next(PostSimulator(2_000).batches(START, START + timedelta(minutes=1))).posts
    (file := tmp_path / "posts.jsonl").write_text(json_lines(posts))
    with on_the_laptop():
        vastream("events", "detect", file, "--save", "--stream", "same")
        queries.add("pairs", query, Options(2))
        queries.catch_up("pairs")
        expected = queries.answer_of("pairs").sort("author")
        queries.drop("pairs")
    vastream("events", "send", file, "--stream", "same")
    queries.add("pairs", query, Options(2))
    with working():
        eventually(
            lambda: (it := queries.answer_of("pairs")) is not None and it.sort("author").equals(expected)
        )
    assert expected.height
