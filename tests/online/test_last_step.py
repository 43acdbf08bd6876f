"""Whatever the estimates were, the last step is DuckDB's answer."""

# A query on each line reads best.
# ruff: noqa: E501

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.online.asking import SITES, assert_is_duckdbs, duckdbs, online, stored, visits
from tests.tables.stored import random_rows
from tests.tables.test_same_answers import queries as queries_on_odd_values
from vastream.core.errors import InputError
from vastream.sql.online import ranges

ESTIMABLE = [
    *(
        f"{name}({of})"
        for name in ("count", "sum", "avg", "stddev", "var_pop", "median")
        for of in ("wait", "hits")
    ),
    *("count(*)", "quantile_cont(wait, 0.9)", "quantile_disc(hits, 0.3)", "count_if(ok)", "sum(hits * 0.5)"),
    *("sum(wait) FILTER (ok)", "count(*) FILTER (hits > 9)", "sum(wait) / count(*)", "round(avg(wait), 1)"),
]
BOUNDS = ["min(wait)", "max(city)", "count(DISTINCT site)", "max(hits) - min(hits)"]
LEVELS = ["avg(wait)", "median(wait)", "avg(wait) + stddev(wait)", "sum(wait) / count(*)", "0.5 * avg(hits)"]
FILTERS = ["true", "ok", "city = 'NYC'", "hits BETWEEN 0 AND 4", "site > 10 AND city = 'SF'", "wait < 0"]
HAVINGS = ["avg(wait) > 12", "count(*) > 40", "sum(hits) < 100", "avg(wait) > (SELECT avg(wait) FROM t)"]
COMPARISONS = [
    *(f"wait {order} {{0}}" for order in ("<", "<=", ">", ">=", "=", "<>")),
    *("abs(wait - {0}) > 2", "wait BETWEEN {0} - 3 AND {0} * 2", "hits / {0} > 0.25", "-{0} * hits < -20"),
    *("round({0}) = hits + 8", "wait / ({0} - hits) > 1"),
]

one_of = st.sampled_from


@st.composite
def levels(draw, outer, keys, depth):
    own = f"{outer}i"
    tests = [draw(wheres(own, depth - 1)), *(f"{own}.{key} = {outer}.{key}" for key in draw(one_of(keys)))]
    return f"(SELECT {draw(one_of([*LEVELS, 'count(*)']))} FROM t {own} WHERE {' AND '.join(tests)})"


@st.composite
def members(draw, key, depth):
    picked = f"SELECT {key} FROM t m WHERE {draw(wheres('m', depth - 1))} GROUP BY 1"
    return f"{key} {draw(one_of(['IN', 'NOT IN']))} ({picked} HAVING {draw(one_of(HAVINGS))})"


@st.composite
def wheres(draw, alias, depth):
    if depth <= 0 or draw(st.integers(0, 4)) > 2 * depth - 1:
        return draw(one_of(FILTERS))
    keys = [[], [], ["site"], ["city"], ["site", "ok"]]
    compared = st.builds(str.format, one_of(COMPARISONS), levels(alias, keys, depth))
    tests = compared | members(draw(one_of(["site", "city"])), depth)
    form = draw(one_of(["{0}", "NOT ({0})", "({0} OR {2})", "{0} AND {2}", "NOT ({0} AND {1})"]))
    return form.format(draw(tests), draw(tests), draw(one_of(FILTERS)))


@st.composite
def queries(draw):
    joins = ["", "", "", " JOIN sites ON site = id", " LEFT JOIN sites ON site = id AND quota > 9"]
    join = draw(one_of(joins))
    keys = draw(
        st.lists(one_of(["city", "site", "hits % 2", *["region"] * bool(join)]), max_size=2, unique=True)
    )
    shown = draw(st.lists(one_of(ESTIMABLE + BOUNDS), min_size=1, max_size=3))
    level = levels("t", [[], *([each] for each in keys if each in ("city", "site"))], 1)
    shown += draw(st.lists(level.map("avg(wait) - {}".format), max_size=1))
    query = f"SELECT {', '.join(keys + shown)} FROM t{join} WHERE {draw(wheres('t', 2))}"
    query += f" GROUP BY {', '.join(keys)}" if keys else ""
    havings = [st.just(""), one_of(HAVINGS), level.map("avg(wait) > {}".format)]
    if having := draw(st.one_of(havings + [members("site", 1)] * ("site" in keys))):
        query += f" HAVING {having}"
    ending = draw(one_of(["", " LIMIT 3", " LIMIT 2 OFFSET 1"]))
    return f"{query} ORDER BY count(*) DESC, {', '.join(keys)}{ending}" if keys else query


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("online"), {"t": visits(1, 3_000), "sites": SITES}
    tables = {"t": stored(folder / "t", frames["t"], ["city"], 300, segments=2)}
    return frames, tables | {"sites": stored(folder / "sites", SITES)}


@pytest.mark.slow
@settings(max_examples=40)
@given(query=queries(), seed=st.integers(0, 99), slack=one_of([1, 1, 0.1]))
def test_generated_queries_end_as_duckdbs(data, query, seed, slack):
    frames, tables = data
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranges, "SLACK", slack)
        *early, last = online(query, tables, seed=seed, steps=4)
    assert (last.why_exact, len(early)) == ("", 3)
    assert all(each.frame.schema == last.frame.schema for each in early)
    assert_is_duckdbs(last, query, frames)


@pytest.mark.slow
@given(seed=st.integers(0, 10_000), size=one_of([1, 40, 700]), query=queries_on_odd_values())
def test_nulls_nans_and_infinities_end_as_duckdbs(tmp_path_factory, seed, size, query):
    rows = random_rows(seed, size)
    *_, last = online(query, {"t": stored(tmp_path_factory.mktemp("t") / "t", rows, chunk_rows=16)})
    assert_is_duckdbs(last, query, {"t": rows})


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("SELECT avg(latency) FROM log", 34.6667),
        ("SELECT avg(latency) FROM log WHERE latency > (SELECT avg(latency) FROM log)", 36.8571),
    ],
)
def test_the_papers_worked_example(tmp_path, query, answer):
    rows = pl.DataFrame({"latency": [30, 38, 34, 36, 37, 28, 32, 38, 36, 35, 38, 34]}).to_arrow()
    *early, last = online(query, {"log": stored(tmp_path / "log", rows)})
    assert_is_duckdbs(last, query, {"log": rows})
    assert last.rows.item() == pytest.approx(answer, abs=1e-4)
    assert early
    assert all(each.notes[0].startswith("too few rows") and each.low.item() is None for each in early)


@pytest.mark.parametrize(
    "query",
    [
        'select CITY, Count(*), MEAN("Wait") from T group by "city"',
        "SELECT city, sum(hits) AS hits, hits2: sum(hits) * 2 FROM t GROUP BY ALL ORDER BY hits DESC, 1",
        "SELECT hits // 2 AS h, count(*) AS n FROM t WHERE h > 0 GROUP BY h HAVING n > 9 ORDER BY ALL",
        "SELECT upper(city), percentile_cont(0.25) WITHIN GROUP (ORDER BY wait) FROM t GROUP BY city ORDER BY 1",
        "SELECT city FROM t GROUP BY city HAVING count(*) > 100",
        "SELECT CASE WHEN avg(wait) > 9 THEN 'slow' END AS pace, count(*) // 7, count(*), count(*) FROM t",
        "WITH good AS (SELECT wait * 2 AS w FROM t WHERE ok) SELECT avg(w) FROM good WHERE w > (SELECT avg(w) FROM good)",
        "SELECT sum(w) FROM (SELECT wait AS w, city FROM t) WHERE city = 'LA'",
        "SELECT region, sum(wait) FROM sites, t WHERE id = site AND quota > 8 GROUP BY 1",
        "SELECT n, avg(wait) FROM t JOIN (SELECT id AS site, count(*) AS n FROM sites GROUP BY 1) USING (site) GROUP BY 1",
        "SELECT count(*) FROM t WHERE site IN (SELECT id FROM sites) AND wait > (SELECT avg(quota) FROM sites)",
        "SELECT count(*) FROM t WHERE EXISTS (SELECT 1 FROM sites WHERE id = site AND quota > wait)",
        "SELECT count(*) / (SELECT count(*) FROM sites) FROM t ANTI JOIN sites ON id = site",
        "SELECT city, count(*) / (SELECT count(*) FROM t) AS share FROM t GROUP BY 1",
        "SELECT sum(hits) FROM t, sites WHERE id = site AND region = 'east' AND wait < (SELECT avg(wait) FROM t WHERE site = id)",
        "SELECT count(*), sum(quota) FROM sites WHERE quota > (SELECT avg(wait) FROM t WHERE site = id)",
        "SELECT count(*) FROM t WHERE now() > TIMESTAMPTZ '2020-01-01' AND current_date > DATE '2020-01-01'",
        "SELECT round(stddev(wait + 1e9), 4), var_samp(hits) FROM t",
        "SELECT count(*), sum(wait), avg(hits), median(wait), min(city), stddev(wait) FROM t WHERE false",
        "SELECT city, count(*), median(wait) FROM t WHERE wait < 0 GROUP BY 1",
        "SELECT sum(wait) / 0, sum(wait) / count(*) FILTER (wait < 0), avg(0 / (hits - hits)) FROM t",
    ],
)  # fmt: skip
def test_other_ways_to_write_a_query_are_estimated(data, query):
    *early, last = online(query, data[1])
    assert (last.why_exact, bool(early)) == ("", True)
    assert_is_duckdbs(last, query, data[0])


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT city, wait FROM t WHERE hits > 11", "it lists rows"),
        ("SELECT city, corr(wait, hits) AS r FROM t GROUP BY 1", "CORR(wait, hits) cannot be estimated"),
        ("SELECT geomean(wait) FROM t", "GEOMEAN(wait) cannot be estimated"),
        ("SELECT sum(DISTINCT hits) FROM t", "SUM(DISTINCT hits) cannot be estimated"),
        ("SELECT median(city) FROM t", "MEDIAN(city) takes values of type VARCHAR"),
        ("SELECT DISTINCT city FROM t", "it has DISTINCT"),
        ("SELECT city, ok, count(*) FROM t GROUP BY ROLLUP (city, ok)", "ROLLUP"),
        ("SELECT count(*) FROM t a JOIN t b USING (site) WHERE a.hits > 9", "it joins t to itself"),
        ("SELECT count(wait) FROM sites LEFT JOIN t ON site = id", "LEFT JOIN t ON site = id needs all of t"),
        ("SELECT avg(n) FROM (SELECT count(*) AS n FROM t GROUP BY site)", "needs all of t first"),
        ("SELECT count(*) FROM t WHERE wait = (SELECT max(wait) FROM t)", "a subquery has MAX(wait)"),
        ("SELECT count(*) FROM t WHERE site IN (SELECT site FROM t WHERE hits > 9)", "not groups that HAVING picks"),
        ("SELECT count(*) FROM t a WHERE wait > (SELECT avg(wait) FROM t WHERE site < a.site)", "more than an equality"),
        ("SELECT avg(abs(wait - (SELECT avg(wait) FROM t))) FROM t", "changes for every row"),
        ("SELECT count(*) FROM t WHERE sin(wait - (SELECT avg(wait) FROM t)) > 0", "has no known range"),
        ("SELECT count(*) FROM t UNION ALL SELECT count(*) FROM sites", "not one plain SELECT"),
        ("SELECT count(*) FROM t WHERE random() < 2", "differs each time"),
        ("SELECT sum(range) FROM range(5)", "it reads no rows"),
    ],
)  # fmt: skip
def test_what_cannot_be_estimated_names_the_cause_and_runs_exactly(data, query, cause):
    [only] = online(query, data[1])
    assert cause in only.why_exact
    assert_is_duckdbs(only, query, data[0])


@pytest.mark.parametrize(
    "query", ["SELECT count(*), avg(wait) FROM t", "SELECT city, sum(hits) FROM t GROUP BY 1"]
)
def test_empty_table_ends_as_duckdbs(tmp_path, query):
    rows = visits(1, 0)
    [only] = online(query, {"t": stored(tmp_path / "t", rows)})
    assert_is_duckdbs(only, query, {"t": rows})
    assert only.low.width


@pytest.mark.parametrize(
    "query", ["SELECT sum(10 // hits) FROM t", "SELECT count(*) // count(*) FILTER (false) FROM t"]
)
def test_whole_numbers_divided_by_zero_fail_as_in_duckdb(data, query):
    with pytest.raises(duckdb.Error, match="Division by zero"):
        duckdbs(query, data[0])
    with pytest.raises(InputError, match="Division by zero"):
        list(online(query, data[1]))
