"""What a step says, and when the steps end."""

from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import vastream
from tests.online.asking import SITES, assert_is_duckdbs, online, stored, visits
from vastream.core.errors import InputError
from vastream.sql.answering import answer
from vastream.tables import duck, segment

ROWS = 50_000
ENDLESS = "SELECT count(*) FROM t, range(1000000000000) r(n) WHERE hash(n + hits) = 1 AND random() < 2"


@pytest.fixture(scope="module")
def rows():
    return pl.DataFrame(visits(3, ROWS))


@pytest.fixture(scope="module")
def tables(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")
    return {"t": stored(folder / "t", rows.to_arrow()), "sites": stored(folder / "sites", SITES)}


@pytest.mark.parametrize(
    ("shown", "rest", "method"),
    [
        *((each, "", "closed form") for each in ("count(ok)", "sum(hits)", "avg(wait)", "median(wait)")),
        *((each, "", "bootstrap") for each in ("stddev(wait)", "sum(wait) / sum(hits)", "2 * median(wait)")),
        ("sum(wait)", "JOIN sites ON id = site", "bootstrap"),
        ("sum(wait)", "WHERE wait > (SELECT avg(wait) FROM t)", "bootstrap"),
    ],
)
def test_intervals_tighten_around_the_estimate(tables, shown, rest, method):
    first, *_, late, last = online(f"SELECT {shown} AS it FROM t {rest}", tables)
    assert first.methods == {"it": method}
    assert first.low.item() < first.rows.item() < first.high.item()
    assert first.error > 2 * late.error >= last.error == 0


def test_a_mean_s_interval_is_the_textbook_s_for_values_without_skew(tmp_path):
    values = pl.DataFrame({"x": np.random.default_rng(1).normal(100, 15, ROWS)}).to_arrow()
    step = next(online("SELECT avg(x) FROM t", {"t": stored(tmp_path / "t", values)}, steps=2))
    expected = 1.96 * 15 * np.sqrt((1 - step.fraction) / (step.fraction * ROWS))
    assert (step.high.item() - step.low.item()) / 2 == pytest.approx(expected, rel=0.02)


def test_extremes_and_distinct_counts_are_bounds_that_always_hold(tables):
    query = (
        "SELECT min(wait) AS a, max(wait) AS b, count(DISTINCT wait) AS c, max(wait) - min(wait) AS d FROM t"
    )
    *early, last = online(query, tables, error=0.5)
    for step in early:
        assert step.methods == {"a": "bound", "b": "bound", "c": "bound", "d": "none"}
        assert step.low.row(0) == (None, *step.rows.row(0)[1:3], None)
        assert step.high.row(0) == (step.rows["a"][0], None, None, None)
        assert (
            list(np.sign(np.subtract(last.rows.row(0), step.rows.row(0)))[:3] * [-1, 1, 1] >= 0) == [True] * 3
        )
    assert last.is_exact


def test_the_table_s_size_is_known_at_once(tables):
    step = next(online("SELECT count(*) FROM t", tables))
    assert (step.low.item(), step.rows.item(), step.high.item(), step.error) == (ROWS, ROWS, ROWS, 0)


def test_a_small_group_says_so_and_keeps_the_run_from_stopping(tables):
    *early, last = online("SELECT city, avg(wait) AS mean FROM t GROUP BY 1", tables, error=0.9)
    noted = early[0].frame.filter(pl.col("_note") == "too few rows")
    assert noted.select("city", "mean_low", "mean_high").rows() == [("SF", None, None)]
    assert last.notes.null_count() == len(last.rows)
    assert not last.is_exact


def test_no_variation_so_far_is_not_taken_for_certainty(tables):
    step = next(
        online("SELECT avg((hits > 14)::INT), sum(CASE WHEN hits > 14 THEN 1 ELSE 0 END) FROM t", tables)
    )
    assert (step.rows.row(0), step.error) == ((0, 0), None)
    assert step.notes[0] == "all values so far are the same"


def test_a_run_can_be_cancelled_between_steps(tables):
    run = online("SELECT avg(wait) FROM t", tables)
    next(run)
    run.cancel()
    assert (list(run), run.ended) == ([], "cancelled")
    assert run.read < 0.1


def test_an_exact_run_is_ended_by_a_cancel_or_the_time_limit(tables):
    timed, cancelled = online(ENDLESS, tables, seconds=0.05), online(ENDLESS, tables)
    with ThreadPoolExecutor() as threads:
        steps = threads.submit(list, cancelled)
        assert (list(timed), timed.ended) == ([], "time")
        cancelled.cancel()
        assert (steps.result(), cancelled.ended) == ([], "cancelled")
    assert not duck._watched()


@pytest.mark.parametrize("query", ["SELECT wait, count(*) FROM t GROUP BY 1", "FROM t"])
def test_an_answer_past_the_most_rows_is_cut(tables, query):
    *_, last = online(query, tables, most_rows=5)
    assert (len(last.frame), last.is_cut) == (5, True)


def test_users_own_aggregates_are_estimated_and_end_exact(rows):
    @vastream.aggregate
    def weighted_total(values, factors, weights):
        return (values * factors * weights).sum()

    query = vastream.sql(
        "SELECT city, weighted_total(wait, hits) AS it FROM t GROUP BY 1 ORDER BY 1", {"t": rows}
    )
    built_in = vastream.sql(
        "SELECT city, sum(wait * hits) * 1 AS it FROM t GROUP BY 1 ORDER BY 1", {"t": rows}
    )
    steps = list(query.online(steps=2))
    assert steps[0].methods == {"it": "bootstrap"}
    assert np.allclose(steps[0].low, next(built_in.online(steps=2)).low)
    assert steps[-1].rows.equals(query.exact())
    assert steps[-1].rows.equals(built_in.exact())


@pytest.mark.parametrize("answer", [lambda it: list(it.online()), lambda it: it.exact()])
def test_an_own_aggregate_that_fails_is_named(rows, answer):
    @vastream.aggregate
    def broken(values, weights):
        raise ValueError("no")

    with pytest.raises(InputError, match=r"the aggregate broken failed: ValueError: no"):
        answer(vastream.sql("SELECT broken(wait) FROM t", {"t": rows}))


def test_an_own_aggregate_cannot_take_a_built_in_name():
    def median(values, weights): ...

    with pytest.raises(InputError, match="SQL has a function median already"):
        vastream.aggregate(median)


def test_past_a_stored_sample_the_store_finishes_what_it_can_group(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(segment, "LEAST_SAMPLED_ROWS", 1)
    tables, query = {"t": stored(tmp_path / "t", rows.to_arrow())}, "SELECT city, {}(wait) FROM t GROUP BY 1"
    *_, before, last = online(query.format("avg"), tables)
    assert (before.fraction, last.why_exact) == (pytest.approx(1 / 16, rel=0.1), "")
    assert (before.frame.schema, before.rows["city"].to_list()) == (
        last.frame.schema,
        last.rows["city"].to_list(),
    )
    assert_is_duckdbs(last, query.format("avg"), {"t": rows})
    assert list(online(query.format("median"), tables))[-2].fraction > 0.7
    with pytest.raises(CancelledError), answer(query.format("sum"), {"t": lambda: tables["t"]}, lambda: True):
        pass


def test_an_own_aggregate_that_has_not_varied_gets_no_interval(rows):
    @vastream.aggregate
    def share_rare(values, weights):
        return weights[values > 14].sum() / weights.sum()

    step = next(vastream.sql("SELECT share_rare(hits) FROM t", {"t": rows}).online())
    assert (step.low.item(), step.error, step.notes[0]) == (None, None, "all values so far are the same")


def test_an_own_aggregate_that_forgets_its_weights_is_refused():
    def naive(values, weights):
        return values.mean()

    with pytest.raises(InputError, match="as often as its weight"):
        vastream.aggregate(naive)


@pytest.mark.parametrize("shown", ["count(*), count(DISTINCT wait)", "avg(wait), max(wait) - min(wait)"])
def test_the_error_is_not_met_by_what_has_no_interval(tables, shown):
    *_, last = online(f"SELECT {shown} FROM t", tables, error=0.5)
    assert last.is_exact


def test_an_empty_frame_is_answered(rows):
    [only] = vastream.sql("SELECT count(*) FROM t", {"t": rows.clear()}).online()
    assert only.rows.item() == 0


@pytest.mark.parametrize("goal", [{"error": "1%"}, {"steps": 2.5}, {"seed": "a"}])
def test_a_goal_of_the_wrong_type_is_refused(goal):
    with pytest.raises(InputError, match="numbers"):
        vastream.sql("SELECT 1").online(**goal)
