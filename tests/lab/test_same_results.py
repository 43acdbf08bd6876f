"""Records sent through Kafka and Spark into the servers give the results of the embedded run."""

import pytest

from tests.lab.runs import (
    assert_same_records,
    assert_same_results,
    eventually,
    finished,
    on_the_laptop,
    vastream,
    working,
)
from vastream.tasks import refine
from vastream.tasks.history import results
from vastream.tasks.streams import open_stream

pytestmark = pytest.mark.lab


@pytest.fixture(params=["local[*]", "cluster"])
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


def test_real_posts(shared, partitions):
    stream, _ = both_ways("events", [shared / "data/posts/crises.jsonl.gz", "--set", "window=6h"], partitions)
    assert results(stream, 1, "events").height > 50


def test_real_readings(shared, partitions):
    files = sorted(shared.glob("data/logan/*.csv.gz"))
    stream, _ = both_ways("rivers", [*files, "--set", "window=30d"], partitions)
    assert results(stream, 1, "statuses")["status"].n_unique() > 1


def test_simulated_posts_and_a_replay_of_them(tmp_path, partitions):
    (file := tmp_path / "posts.jsonl").write_text(vastream("events", "simulate", "--format", "jsonl").stdout)
    stream, expected = both_ways("events", [file, "--set", "window=1m"], partitions)
    assert vastream("streams", "replay", "same", "--set", "burst.min_ratio=9").stdout == "2\n"
    with on_the_laptop():
        refine.replay(expected, {"burst.min_ratio": 9})
    assert_same_results(stream, expected, 2)
    assert results(stream, 2, "events").height


def test_simulated_readings_with_their_network(tmp_path, partitions):
    file, stations = tmp_path / "readings.csv", tmp_path / "stations.csv"
    file.write_text(vastream("rivers", "simulate", "--station-list", stations, "--format", "csv").stdout)
    stream, _ = both_ways("rivers", [file, "--stations", stations, "--set", "window=6h"], partitions)
    assert results(stream, 1, "flags").height
