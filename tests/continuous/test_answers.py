"""After every batch, the changes add up to DuckDB's answer on the rows so far."""

# A query on each line reads best.
# ruff: noqa: E501

import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.continuous.feeding import assert_follows, flow, table
from vastream.core.errors import InputError
from vastream.sql.continuous import choosing, index, joining, sorting, walks
from vastream.sql.continuous.plan import Group, Join

FRAMES = {"a": table(1, 120), "b": table(2, 90), "c": table(3, 40)}
LINKS = [
    *("{0}.k = {1}.k", "{0}.j = {1}.k", "{0}.name = {1}.name AND {0}.j = {1}.j", "{0}.n = {1}.x", "{0}.k + 1 = {1}.j % 5"),
    *("abs({0}.x - {1}.x) <= 1", "{0}.n BETWEEN {1}.n - 1 AND {1}.n + 2", "{0}.x < {1}.n - 12", "{0}.x - {1}.x > 9.5"),
    *("{0}.t BETWEEN {1}.t AND {1}.t + INTERVAL 20 MINUTE", "{0}.k = {1}.k AND {0}.t > {1}.t", "{0}.name < {1}.name AND {0}.j = {1}.j"),
    *("{0}.j = {1}.j AND abs({0}.n - {1}.n) < 3 AND {0}.x <> {1}.x", "({0}.n = {1}.n OR {0}.x * {1}.x > 90)"),
]  # fmt: skip
AGGREGATES = [
    *("count(*)", "sum(a.x)", "sum(b.n)", "avg(b.x)", "count(a.name)", "sum(a.x * b.n * 2)", "sum(a.n * b.n)", "sum(a.x - b.x)"),
    *("min(a.x)", "max(b.name)", "max(a.n + b.n)", "count(DISTINCT b.k)", "round(stddev(a.x), 4)", "sum(a.n) FILTER (b.x > 0)"),
]  # fmt: skip

one_of = st.sampled_from


@st.composite
def queries(draw):
    tables = draw(one_of(["a, b", "a, b", "a, a b", "a, b, c"]))
    tests = [draw(one_of(LINKS)).format("a", "b"), draw(one_of(["true", "a.n > 0", "b.name <> 'a'"]))]
    if "c" in tables:
        tests.append(draw(one_of(LINKS)).format(draw(one_of("ab")), "c"))
    keys = draw(st.lists(one_of(["a.k", "b.name", "a.j + b.j", "b.x > 0"]), max_size=2, unique=True))
    shown = draw(st.lists(one_of(AGGREGATES), max_size=3))
    query = f"SELECT {', '.join(keys + shown) or 'a.x, b.t'} FROM {tables} WHERE {' AND '.join(tests)}"
    if shown and keys:
        query += f" GROUP BY {', '.join(keys)}{draw(one_of(['', ' HAVING count(*) > 5']))}"
    return query


@pytest.mark.slow
@settings(max_examples=60)
@given(
    query=queries(),
    scheme=one_of(["auto", "hash", "random", "hybrid", "histogram", "range"]),
    workers=one_of([1, 2, 5, 8]),
    revised=one_of(["", "a", "abc"]),
    is_restless=st.booleans(),
    restarts=st.sets(one_of([1, 2, 3])),
)
def test_generated_queries_under_every_scheme_and_across_moves_and_restarts(
    query, scheme, workers, revised, is_restless, restarts
):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "_FEW_ROWS", 8)
        patch.setattr(index, "_MOST_PAIRS", 300)
        if is_restless:
            patch.setattr(joining, "_LEAST_WORK", 0)
            patch.setattr(choosing, "_TO_MOVE", 100)
            patch.setattr(walks, "_TO_REORDER", 0)
        assert_follows(query, FRAMES, 4, revised, restarts=restarts, scheme=scheme, workers=workers)


@pytest.mark.parametrize("revised", ["", "abc"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM a",
        "SELECT 1, upper(NAME), x / n, t::DATE, t - t, [k, j], n * 0.5 FROM A WHERE x > 0 OR name IN ('a', 'b')",
        "SELECT count(*), sum(x), avg(n), min(t), max(name), count(DISTINCT k), round(var_pop(n), 5) FROM a WHERE x > 12",
        "SELECT date_trunc('hour', t) AS hour, sum(n) // 2 AS half, count_if(x > 0) FROM a GROUP BY ALL HAVING half > 3",
        "SELECT DISTINCT name, k > 2 FROM a",
        "SELECT k FROM a GROUP BY k HAVING max(x) - min(x) > 15",
        "SELECT * FROM a JOIN b USING (k, name) WHERE a.n > b.n",
        "SELECT count(*) FROM a CROSS JOIN c",
        "FROM a JOIN c USING (n)",
        "SELECT coalesce(a.k, b.k), n FROM a JOIN b USING (n) JOIN c USING (n) WHERE c.x > 5",
        "SELECT count(*) FROM a, b WHERE a.k = b.k AND a.j = b.k",
        "SELECT count(*) FROM a, b, c WHERE a.k = b.k AND b.j = c.j AND c.n = a.n",
        "SELECT a.k, sum(c.x) FROM a, b, c, c d WHERE a.k = b.k AND b.k = c.k AND d.n = b.n GROUP BY 1",
        "SELECT count(*) FROM a, b WHERE (a.t + to_days(a.k::INT))::DATE - b.t::DATE BETWEEN 1 AND 2",
        "WITH m AS (SELECT k, avg(x) AS mean, sum(n) AS total FROM a GROUP BY 1) SELECT b.x, total // 2 FROM b JOIN m USING (k) WHERE b.x > mean",
        "SELECT n, count(*) FROM (SELECT name, j, count(*) AS n FROM a GROUP BY 1, 2) GROUP BY 1",
        "SELECT sum(w * b.n) FROM (SELECT x + 1 AS w, k FROM a WHERE n > 0) s JOIN b ON s.k = b.k",
    ],
)  # fmt: skip
def test_other_ways_to_write_a_query(query, revised):
    assert_follows(query, FRAMES, 3, revised, workers=3)


def test_the_absolute_value_of_a_time_is_a_band():
    query = "SELECT count(*) FROM a, b WHERE abs(a.t - b.t) <= INTERVAL 5 MINUTE"
    oracle = "SELECT count(*) FROM a, b WHERE abs(epoch(a.t) - epoch(b.t)) <= 300"
    [join] = [each for each in assert_follows(query, FRAMES, oracle=oracle).nodes if isinstance(each, Join)]
    assert [each[2:] for each in join.bands] == [(-300e6, 300e6)]


def test_pairs_on_which_a_test_fails_are_set_aside_and_counted():
    query = "SELECT count(*) FROM a, b WHERE a.j = b.j AND {}"
    fails, works = "(a.n - b.n)::UTINYINT < 9", "a.n - b.n BETWEEN 0 AND 8"
    [remark] = assert_follows(
        query.format(fails), FRAMES, oracle=query.format(works), workers=3
    ).state.remarks
    failing = FRAMES["a"].join(FRAMES["b"], "j").filter(pl.col("n") < pl.col("n_right"))
    assert remark.startswith(f"Set aside {len(failing):,} rows on which an expression fails: Type INT64")


def test_a_table_of_a_with_clause_goes_by_the_name_that_the_query_gives_it():
    query = "WITH few AS (FROM a WHERE n > 3) SELECT count(*) FROM few AS one JOIN few AS other USING (k)"
    [join] = (each for each in assert_follows(query, FRAMES).nodes if isinstance(each, Join))
    assert join.names == ("one", "other")


def test_keys_with_one_hash_do_not_join(monkeypatch):
    real = sorting.hashes
    monkeypatch.setattr(
        sorting, "hashes", lambda rows, names, seed=0: real(rows, names, seed) >> (0 if seed else 63)
    )
    assert_follows(
        "SELECT a.name, count(DISTINCT b.n), max(b.x) FROM a JOIN b USING (k) GROUP BY 1", FRAMES, 3, "ab"
    )


def test_a_part_that_is_used_twice_runs_once():
    query = (
        "WITH m AS (SELECT k, sum(x) AS x FROM a GROUP BY 1) SELECT p.k, q.k FROM m p, m q WHERE p.x < q.x"
    )
    assert sum(isinstance(each, Group) for each in assert_follows(query, FRAMES).nodes) == 1


def test_under_an_aggregate_only_views_are_kept():
    query = "SELECT sum(a.x * c.n) FROM a, b, c WHERE a.k = b.k AND b.j = c.j"
    views, spelled = (assert_follows(query, FRAMES, as_views=each).state.memories for each in (True, False))
    [ours], [theirs] = (
        [it.size for it in each if isinstance(it, joining.Joined)] for each in (views, spelled)
    )
    assert ours <= 8 * 8 + 3 * 8 < theirs / 2


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT k FROM a ORDER BY x", "it has ORDER BY"),
        ("SELECT k FROM a LIMIT 3", "it has LIMIT"),
        ("SELECT * FROM a LEFT JOIN b USING (k)", "it has LEFT JOIN"),
        ("SELECT a.k FROM a ASOF JOIN b ON a.t > b.t", "it has ASOF JOIN"),
        ("SELECT k FROM a UNION SELECT k FROM b", "it has UNION"),
        ("SELECT avg(t) FROM a", "AVG(t) needs numbers"),
        ("SELECT abs(t - t) FROM a", "Write abs(epoch(a - b))"),
        ("FROM query.p", 'needs quotes, as in "query.p"'),
        ("SELECT sum(x) OVER () FROM a", "it has SUM(x) OVER ()"),
        ("SELECT median(x) FROM a", "it has MEDIAN(x)"),
        ("SELECT geomean(x) FROM a", "GEOMEAN(x)"),
        ("SELECT k FROM a WHERE x > (SELECT avg(x) FROM a)", "it has the subquery"),
        ("SELECT k FROM a WHERE t > now()", "moves by itself"),
        ("SELECT random() FROM a", "differs each time"),
        ("SELECT k, count(*) FROM a GROUP BY ROLLUP (k)", "ROLLUP"),
        ("SELECT unnest([k, j]) FROM a", "UNNEST"),
        ("SELECT 1", "without FROM"),
        ("SELECT * FROM range(3)", "it reads from"),
        ("SELECT nmae FROM a", 'Did you mean "name"?'),
        ("SELEC k FROM a", "syntax error"),
    ],
)  # fmt: skip
def test_what_cannot_be_kept_up_to_date_is_refused_by_name(query, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        flow(query, FRAMES)
