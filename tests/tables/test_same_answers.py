import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.stored import COLUMNS, append, comparable, create, duckdbs, ours, random_rows

LITERALS = {
    "country": ["'US'", "'IE'", "''", "'J'", "'É'"],
    "name": ["'t1'", "'t25'", "'t399'", "'zz'"],
    "n": ["-3", "0", "2", "5", "1.5", "1099511627776", "NULL"],
    "x": ["0", "0.25", "-1.5", "3", "1e3", "'nan'", "'inf'"],
    "ok": ["true", "false"],
    "day": ["'2024-03-01'", "DATE '1970-01-01'", "TIMESTAMP '2024-03-01 12:00'"],
    "time": ["'2024-03-01 14:00'", "'2024-03-02T06:00:00+02:00'", "DATE '2024-03-03'"],
    "date(time)": ["'2024-03-02'", "DATE '2024-03-04'"],
    "lower(country)": ["'us'", "'é'"],
    "n % 2": ["0", "1"],
}
OTHER_TESTS = ["ok", "name LIKE 't1%'", "name NOT LIKE '%2'", "n > x", "2 < n", "ok IS NOT TRUE", "1 = 1"]
KEYS = [*COLUMNS, "date(time)", "hour(time)", "n > 1", "country || name", "coalesce(country, 'none')"]
AGGREGATES = [
    *(f"{name}({of})" for name in ("count", "min", "max") for of in COLUMNS),
    *(f"{name}({of})" for name in ("sum", "avg") for of in ("n", "x", "n * 2", "DISTINCT n")),
    *("count(*)", "count(DISTINCT name)", "max(n) - min(n)", "sum(CASE WHEN ok THEN 1 ELSE 0 END)"),
]


@st.composite
def comparisons(draw):
    field = draw(st.sampled_from(list(LITERALS)))
    a, b = (draw(st.sampled_from(LITERALS[field])) for _ in "ab")
    tests = [f"{operator} {a}" for operator in ("=", "<>", "<", "<=", ">", ">=")]
    tests += [f"{no}{test}" for no in ("", "NOT ") for test in (f"IN ({a}, {b})", f"BETWEEN {a} AND {b}")]
    return f"{field} {draw(st.sampled_from([*tests, 'IS NULL', 'IS NOT NULL']))}"


conditions = st.recursive(
    comparisons() | st.sampled_from(OTHER_TESTS),
    lambda parts: (
        st.builds("NOT ({})".format, parts)
        | st.builds("({} {} {})".format, parts, st.sampled_from(["AND", "OR"]), parts)
    ),
    max_leaves=4,
)


@st.composite
def queries(draw):
    keys = draw(st.lists(st.sampled_from(KEYS), max_size=3, unique=True))
    shown = keys + draw(st.lists(st.sampled_from(AGGREGATES), min_size=1, max_size=3))
    query = f"SELECT {', '.join(shown)} FROM t WHERE {draw(conditions)}"
    query += f" GROUP BY {draw(st.sampled_from(['ALL', ', '.join(keys)]))}" if keys else ""
    query += draw(st.sampled_from(["", "", " HAVING count(*) > 1"]))
    first = f"{draw(st.integers(1, len(shown)))} {draw(st.sampled_from(['', 'DESC', 'DESC NULLS FIRST']))}"
    query += f" ORDER BY {', '.join([first, *map(str, range(1, len(keys) + 1))])}"
    return query + draw(st.sampled_from(["", " LIMIT 2", " LIMIT 3 OFFSET 1"]))


@pytest.mark.slow
@given(
    seed=st.integers(0, 10_000),
    sizes=st.lists(st.sampled_from([1, 40, 700]), min_size=1, max_size=3),
    fields=st.lists(st.sampled_from(list(COLUMNS)), max_size=3, unique=True),
    chunk_rows=st.sampled_from([16, 1_000]),
    asked=st.lists(queries(), min_size=2, max_size=3),
)
def test_the_store_answers_as_duckdb_does(tmp_path_factory, seed, sizes, fields, chunk_rows, asked):
    parts = [random_rows(seed + at, size) for at, size in enumerate(sizes)]
    table = create(tmp_path_factory.mktemp("t") / "t", parts[0], fields, chunk_rows)
    for count in range(1, len(parts) + 1):
        for query in asked:
            expected = comparable(duckdbs(query, pa.concat_tables(parts[:count])), ordered=True)
            for is_warm in (False, True):
                rows, found = ours(query, table)
                assert comparable(rows, ordered=True) == expected
                assert found.why_duckdb == ""
                assert not (is_warm and found.work.scanned)
        table = append(table, parts[count], chunk_rows) if count < len(parts) else table


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    rows = pa.concat_tables(random_rows(seed, 100) for seed in range(8))
    return rows, create(tmp_path_factory.mktemp("t") / "t", rows, ["country", "name"])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT DISTINCT country, ok FROM t",
        'select COUNTRY, Count(*) from T group by "country"',
        "SELECT a.country, sum(a.n) AS n FROM t a GROUP BY 1 ORDER BY n DESC, 1 LIMIT 2",
        "SELECT date(time) AS d, count(*) AS c FROM t GROUP BY d HAVING c > 3 ORDER BY c, d LIMIT 2",
        "SELECT upper(country), round(avg(n), 1) FROM t GROUP BY country",
        "SELECT count(*) FROM t GROUP BY name ORDER BY name DESC LIMIT 3",
        "SELECT n % 2 AS n, count(*) FROM t GROUP BY n",
        "SELECT DISTINCT count(*) FROM t GROUP BY name ORDER BY 1 LIMIT 2",
        "SELECT date_trunc('day', time), count(1), count() FROM t GROUP BY 1",
        "SELECT count(*), sum(n), min(time), max(name) FROM t WHERE country = 'nowhere'",
        "SELECT country, count(*) FROM t WHERE false GROUP BY 1",
        "SELECT country, count(*) FROM t WHERE country IN ('US', 'US') GROUP BY 1 -- a remark",
    ],
)
def test_other_ways_to_write_a_grouping_reach_the_store(mixed, query):
    rows, found = ours(query, mixed[1])
    assert comparable(rows) == comparable(duckdbs(query, mixed[0]))
    assert found.why_duckdb == ""


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM t WHERE country = 'US'",
        "SELECT country, median(n), mode(1), entropy(ok) FROM t GROUP BY 1",
        "SELECT country, count(*) FILTER (ok) FROM t GROUP BY 1",
        "SELECT country, sum(count(*)) OVER () FROM t GROUP BY 1",
        "SELECT country, ok, count(*) FROM t GROUP BY ROLLUP (country, ok)",
        "SELECT a.country, count(*) FROM t a JOIN t b USING (name) WHERE a.ok GROUP BY 1",
        "SELECT count(*) FROM t NATURAL JOIN (SELECT 'US' AS country)",
        "SELECT count(*) FROM t WHERE n > (SELECT min(n) FROM t)",
        "WITH t AS (SELECT 1 AS n) SELECT sum(n) FROM t",
        "SELECT max(COLUMNS('^n')) FROM t",
        "SELECT count(DISTINCT t) FROM t",
        "SELECT max(b) FROM t AS u(a, b)",
        "SELECT max(#3) FROM t",
        "SELECT country.lower() FROM t",
        "SELECT sum(n * 4000000) FROM t",
        "SELECT sum(n * 1.5) FROM t",
        "SELECT n + 1 AS m, count(*) FROM t WHERE m > 1 GROUP BY 1",
        "SELECT country, max(n) AS n FROM t GROUP BY 1 HAVING n > 1",
        "SELECT max(CAST(n AS TINYINT)) FROM t WHERE n < 100",
        "FROM t SELECT name LIMIT 0",
        "SELECT sum(n) FROM t, range(2)",
        "SELECT count(*) FROM range((SELECT count(*) FROM t WHERE ok))",
        "SELECT count(*) FROM t, json_each(to_json(t))",
        "SELECT count(*) FROM t, json_each(to_json([n, x]))",
        "DESCRIBE t",
    ],
)
def test_what_the_store_cannot_answer_goes_to_duckdb(mixed, query):
    rows, found = ours(query, mixed[1])
    assert comparable(rows) == comparable(duckdbs(query, mixed[0]))
    assert found.why_duckdb
