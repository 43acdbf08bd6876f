"""Rows are decided by a subquery's range, the rest are revisited, and a failed range is recovered from."""

import numpy as np
import polars as pl
import pytest

from tests.online.asking import assert_is_duckdbs, duckdbs, online, stored, visits
from vastream.sql.online import execution, ranges
from vastream.tables.batches import BatchPart
from vastream.tables.draws import Span

ROWS = 60_000
ABOVE = "SELECT avg(y) AS mean FROM t WHERE x > (SELECT avg(x) FROM t)"
QUERIES = [
    ABOVE,
    "SELECT sum(y) AS total FROM t o WHERE x > (SELECT avg(x) FROM t WHERE site = o.site)",
    "SELECT count(*) AS n FROM t WHERE abs(x - (SELECT avg(x) FROM t)) > 2 * (SELECT stddev(x) FROM t)",
    "SELECT avg(y) AS mean FROM t WHERE site IN (SELECT site FROM t GROUP BY 1 HAVING avg(x) > 12.5)",
]


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(1)
    site = random.integers(0, 5, ROWS)
    x = random.normal(10 + site, 2)
    return pl.DataFrame({"n": np.arange(ROWS), "site": site, "x": x, "y": x + random.random(ROWS)})


@pytest.fixture(scope="module")
def tables(rows, tmp_path_factory):
    return {"t": stored(tmp_path_factory.mktemp("t") / "t", rows.to_arrow(), ["n"])}


@pytest.fixture
def read(monkeypatch):
    """The number of rows in each part that is read."""
    sizes, real = [], BatchPart.read

    def counting(*given, **how):
        sizes.append(len((found := real(*given, **how)).rows))
        return found

    monkeypatch.setattr(BatchPart, "read", counting)
    return sizes


@pytest.mark.parametrize("query", QUERIES)
def test_past_the_first_batch_each_row_is_read_once_and_few_stay_uncertain(rows, tables, read, query):
    *early, last = online(query, tables, steps=6)
    assert_is_duckdbs(last, query, {"t": rows})
    first = round(early[0].fraction * ROWS)
    assert (sum(read), last.recoveries, last.why_exact) == (ROWS + first, 0, "")
    assert all(each.uncertain < 0.2 * each.fraction * ROWS for each in early)
    assert all(each.uncertain > 0 for each in early) or " IN " in query


@pytest.mark.parametrize("query", QUERIES)
def test_each_step_is_the_query_on_the_rows_so_far(rows, tables, query):
    table, steps = tables["t"], list(online(query, tables, steps=3))
    for step in steps[:-1]:
        [part] = execution.batch_parts(table, Span(0, 0, step.number / 3))
        seen = pl.DataFrame(part.read(["site", "x", "y"]).rows)
        expected = next(
            online(query, {"t": stored(table.folder.with_name("seen"), seen[:, :3].to_arrow())}, steps=1)
        )
        scale = 1 if "mean" in step.rows.columns else step.fraction
        assert step.rows.item() * scale == pytest.approx(
            expected.rows.item(), rel=1e-3 if "count" in query else 1e-9
        )


def test_an_outlier_that_comes_late_fails_the_range_and_is_recovered_from(rows, tables, tmp_path, read):
    [part] = execution.batch_parts(tables["t"], Span(0, 0.5, 0.75))
    late = part.read(["n"]).rows["n"][0].as_py()
    spoilt = rows.with_columns(x=pl.when(pl.col("n") == late).then(2.0 * ROWS).otherwise("x"))
    read.clear()
    steps = list(online(ABOVE, {"t": stored(tmp_path / "t", spoilt.to_arrow(), ["n"])}, steps=4))
    assert [each.recoveries for each in steps] == [0, 0, 1, 1]
    assert sum(read) == ROWS + round((steps[0].fraction + steps[2].fraction) * ROWS)
    assert steps[2].rows.item() > steps[1].high.item() + 1
    assert_is_duckdbs(steps[-1], ABOVE, {"t": spoilt})


@pytest.mark.parametrize("query", QUERIES[:3])
def test_ranges_that_are_too_narrow_widen_until_they_hold(rows, tables, monkeypatch, query):
    monkeypatch.setattr(ranges, "SLACK", 1 / 64)
    *_, last = online(query, tables, steps=12)
    assert 0 < last.recoveries < 11
    assert_is_duckdbs(last, query, {"t": rows})


def test_a_subquery_of_small_groups_leaves_no_interval(rows, tables):
    query = "SELECT sum(y) FROM t o WHERE x > (SELECT avg(x) FROM t WHERE n // 20 = o.n // 20)"
    *early, last = online(query, tables, steps=3)
    assert {(it.notes[0], it.low.item()) for it in early} == {("too few rows in a subquery's groups", None)}
    assert_is_duckdbs(last, query, {"t": rows})


@pytest.mark.parametrize(
    ("limit", "query"),
    [("MOST_RESAMPLED", QUERIES[1]), ("MOST_CELLS", "SELECT median(x) FROM t")],
)
def test_past_its_limits_a_query_is_finished_exactly(rows, tables, monkeypatch, limit, query):
    monkeypatch.setattr(execution, limit, 1_000 if limit == "MOST_RESAMPLED" else 10_000)
    *early, last = online(query, tables)
    assert early
    assert "has more than" in last.why_exact
    assert_is_duckdbs(last, query, {"t": rows})


def test_buckets_are_halved_for_many_groups_and_the_answer_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(execution, "_RESAMPLING_BUDGET", 1)
    query, rows = (
        "SELECT site, stddev(wait) FROM t WHERE wait > (SELECT avg(wait) FROM t) GROUP BY 1",
        visits(2, 20_000),
    )
    *early, last = online(query, {"t": stored(tmp_path / "t", rows)})
    assert early[-1].error < early[-2].error
    assert_is_duckdbs(last, query, {"t": rows})


def test_a_subquery_that_will_have_too_many_groups_is_given_up_at_once(rows, tables, monkeypatch):
    monkeypatch.setattr(execution, "MOST_RESAMPLED", 10_000)
    query = "SELECT sum(y) FROM t WHERE n // 2 IN (SELECT n // 2 FROM t GROUP BY 1 HAVING sum(x) > 25)"
    [only] = online(query, tables)
    assert only.why_exact.startswith("a subquery has more than 10,000 groups")
    assert_is_duckdbs(only, query, {"t": rows})


@pytest.mark.parametrize(
    "test", ["site IN (SELECT site FROM t GROUP BY 1 HAVING count(*) > 99)", QUERIES[1].partition("WHERE")[2]]
)
def test_null_keys_fail_no_range_and_leave_the_intervals(rows, tmp_path, test):
    holed = rows.with_columns(pl.when(pl.col("n") % 20 > 0).then("site"))
    query = f"SELECT avg(y) FROM t o WHERE {test}"
    *early, last = online(query, {"t": stored(tmp_path / "t", holed.to_arrow())}, steps=4)
    assert all(each.error and each.uncertain < 0.2 * each.fraction * ROWS for each in early)
    assert last.recoveries == 0
    assert_is_duckdbs(last, query, {"t": holed})


@pytest.mark.slow
@pytest.mark.parametrize(
    "test",
    [
        "g IN (SELECT g FROM t GROUP BY 1 HAVING avg(x) > 12.15)",
        "(SELECT avg(x) FROM t WHERE g = o.g) > 12.15",
    ],
)
def test_intervals_hold_where_many_groups_crowd_below_a_threshold(rows, tmp_path, test):
    crowded, query = rows.with_columns(g=pl.col("n") % 50), f"SELECT count(*) FROM t o WHERE {test}"
    tables, truth = {"t": stored(tmp_path / "t", crowded.to_arrow())}, duckdbs(query, {"t": crowded}).item()
    steps = [next(online(query, tables, seed=seed, steps=10)) for seed in range(10)]
    assert all(0 <= it.low.item() <= truth <= it.high.item() for it in steps)
    assert np.mean([it.rows.item() for it in steps]) > 2 * truth
