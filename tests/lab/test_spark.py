"""The Spark engine on its own: what it computes, where, and what comes back."""

import os
import shutil
from collections import Counter
from concurrent.futures import CancelledError
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.lab_job import sent_to_driver
from tests.continuous.feeding import assert_is_current, grow
from tests.lab.runs import ROOT, vastream
from tests.online import asking
from tests.sketches.views import comparable, every_sketch, random_view
from tests.toy.pipelines.toy import batch
from tests.toy.streams import analysed, stored
from vastream.core.errors import VastreamError
from vastream.core.records import Batch
from vastream.engines.spark.session import end_session
from vastream.engines.steps import open_engine
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.sql.continuous.flow import Options
from vastream.sql.views import Sample, Where
from vastream.tables.memory import memory
from vastream.tasks import refine
from vastream.tasks.importing import import_records
from vastream.tasks.standing import queries
from vastream.tasks.standing.keeper import Keeper
from vastream.tasks.streams import create_stream

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module", autouse=True)
def _spark_ends_with_the_module():
    yield
    end_session()


def listing():
    """Made here, since executors cannot import the tests."""

    class Listed:
        def create(self, part):
            return [part]

        def combine(self, results):
            return [part for result in results for part in result]

    return Listed()


def parts(dataset):
    return dataset.sketch(listing()).result()


@pytest.mark.parametrize("count", [1, 2, 11])
def test_dataset_keeps_order_zips_and_counts_copies(lab, count):
    keys = [None, 3, 1, 3, None, 2, 1, 3, 9]
    dataset = open_engine("spark", count).dataset(pl.DataFrame({"key": keys})).cache()
    both = parts(dataset.zip(dataset.copies(lambda part: part["key"])))
    unseen = Counter(keys)
    assert len(both) == count
    assert pl.concat(part for part, _ in both)["key"].to_list() == keys
    assert pl.concat(copies for _, copies in both).to_list() == [unseen.pop(key, 0) for key in keys]


def test_partial_results_grow_to_the_whole_until_cancelled(lab):
    sizes = open_engine("spark", 5).dataset(pl.DataFrame({"n": range(20)})).map(len)
    assert [(sum(each.value), each.fraction) for each in sizes.sketch(listing())] == [
        (4 * done, done / 5) for done in range(1, 6)
    ]
    progress = sizes.sketch(listing())
    assert len([progress.cancel() for _ in progress]) == 1
    with pytest.raises(CancelledError):
        progress.result()


def test_failure_on_an_executor_is_one_line(lab):
    with pytest.raises(Exception, match=r"^ZeroDivisionError: division by zero$"):
        parts(open_engine("spark").dataset(pl.DataFrame({"n": [1]})).map(lambda _: 1 / 0))


def test_driver_gets_no_more_for_more_posts_than_the_ids_of_members(lab):
    posts = pl.concat(
        each.posts for each in PostSimulator(5_000).batches(START, START + timedelta(minutes=3))
    )
    (few, few_members), (many, many_members) = (sent_to_driver(posts, copies) for copies in (1, 4))
    assert many_members == 4 * few_members > 0
    assert many - few < 80 * (many_members - few_members) < posts.estimated_size()


def test_file_commands_give_the_local_engines_output(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("VASTREAM_PROFILE", "laptop")
    (file := tmp_path / "posts.jsonl").write_text(vastream("events", "simulate", "--format", "jsonl").stdout)
    command = ["events", "detect", file, "--window", "1m", "--format", "jsonl", "--partitions", 2, "--engine"]
    on_spark = vastream(*command, "spark")
    assert on_spark.stdout == vastream(*command, "local").stdout != ""
    assert on_spark.stderr == ""


def test_cluster_runs_a_pipeline_whose_file_it_cannot_see(cluster, tmp_path, monkeypatch):
    workspace = shutil.copytree(ROOT / "tests/toy", tmp_path / "workspace")
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(workspace))
    stream = create_stream("toy", "toy")
    # The second record of one key lies in another partition's range of time.
    feed = [batch(range(200)), Batch(batch([59]).records.with_columns(id=pl.lit("1")))]
    with monkeypatch.context() as patch:
        patch.setenv("VASTREAM_ENGINE", "local")
        expected = analysed(stream, feed)
    shutil.rmtree(workspace / "pipelines")
    engine = open_engine("spark", 3)
    import_records(stream, feed, engine=engine)
    assert stored(stream) == expected
    with pytest.raises(VastreamError, match=r"window at 2020.*poisoned"):
        refine.replay(stream, {"poison": "w1"}, engine=engine)
    where = engine.dataset(pl.DataFrame({"n": range(3)})).map(
        lambda _: (str(Path.cwd()), os.getenv("VASTREAM_HOME"))
    )
    assert all(folder.startswith(str(cluster.home)) and not home for folder, home in parts(where))


def test_explore_gives_the_local_engine_s_answers(lab, tmp_path):
    path = (Where(test="n IS NULL OR n + 1 > 0"), Sample(share=0.9))
    local, _ = random_view(tmp_path, 17, (path, "true"))
    spark = replace(local, engine=open_engine("spark"))
    assert len(local.parts) > 1
    for sketch in every_sketch(local.table):
        expected = comparable(local.result(sketch))
        memory().results.clear()
        assert comparable(spark.result(sketch)) == expected


def test_a_nested_query_takes_the_local_engine_s_steps(lab, tmp_path):
    rows = asking.visits(5, 300_000)
    tables = {"t": asking.stored(tmp_path / "t", rows, ["site"], 10_000, 2)}
    query = (
        "SELECT ok, avg(hits) FROM t o WHERE wait > (SELECT avg(wait) FROM t WHERE city = o.city) GROUP BY 1"
    )
    on_spark = list(asking.online(query, tables, open_engine("spark"), steps=2))
    for ours, local in zip(on_spark, asking.online(query, tables, steps=2), strict=True):
        assert_frame_equal(ours.frame, local.frame)
    assert on_spark[0].uncertain > 0 < on_spark[0].error
    asking.assert_is_duckdbs(on_spark[1], f"FROM ({query}) ORDER BY ok", {"t": rows})


def test_a_standing_query_on_spark_gives_the_exact_answer_from_runs_in_files(lab):
    query = "SELECT a.k, sum(a.x * b.n) AS total FROM a JOIN b ON abs(a.n - b.n) <= 1 GROUP BY 1"
    for seed, name in enumerate("ab"):
        grow(name, seed)
    queries.add("q", query, Options(2))
    keeper = Keeper("q", open_engine("spark"))
    for seed in (3, 4):
        grow("a", seed)
        keeper.turn()
        assert_is_current("q", query)
