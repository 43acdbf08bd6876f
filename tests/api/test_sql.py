from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from vastream.tables.duck import session
from vastream.tasks.sql import held


def test_pages_come_from_one_answer_whatever_its_order(api, news_home):
    asked = {"query": 'SELECT id FROM "news.records" ORDER BY random()', "limit": 4_000}
    pages = [api.post("/sql", asked)]
    while pages[-1]["next"]:
        pages.append(api.post("/sql", asked | {"page": pages[-1]["next"]}))
    ids = [row["id"] for page in pages for row in page["items"]]
    assert len(ids) == len(set(ids)) == pages[0]["total"] == api.get("/streams/news")["records"]
    assert api.post("/sql", asked | {"page": pages[0]["next"]}) == pages[1]
    assert "Ask again" in api.post("/sql", {"query": "SELECT 1", "page": pages[0]["next"]}, 410)


def test_only_the_newest_answers_are_kept(api, monkeypatch):
    monkeypatch.setattr(held, "KEPT_BYTES", 20_000)
    asked = {"query": "FROM range(1000)"}
    pages = [asked | {"page": api.post("/sql", asked)["next"]} for _ in range(3)]
    api.post("/sql", pages[0], 410)
    assert api.post("/sql", pages[2])["items"][0] == {"range": 100}
    monkeypatch.setattr(held, "KEPT_SECONDS", -1)
    api.post("/sql", pages[2], 410)


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("['nan'::DOUBLE, '-inf'::FLOAT, 0.5]", [None, None, 0.5]),
        ("170141183460469231731687303715884105727", 2**127 - 1),
        ("sum(2) / 4 + 1.25", 1.75),
        ("TIMESTAMPTZ '2024-03-04 13:00:00.25+01'", "2024-03-04T12:00:00.25Z"),
        ("{'at': [TIMESTAMP '2024-03-04', 'infinity']}", {"at": ["2024-03-04T00:00:00Z", None]}),
        ("MAP {1: DATE '2024-03-04'}", [{"key": 1, "value": "2024-03-04"}]),
        ("[[1], NULL, [], [2, NULL]]", [[1], None, [], [2, None]]),
        ("[NULL, [1, 2]]::INT[2][]", [None, [1, 2]]),
        ("0.1::FLOAT", 0.1),
        ("INTERVAL 90 MINUTE", "01:30:00"),
        ("NULL", None),
        ("''", ""),
    ],
)
def test_values_are_spelled_as_json(api, sql, value):
    assert api.post("/sql", {"query": f"SELECT {sql} AS it"})["items"] == [{"it": value}]


def test_the_extremes_of_every_duckdb_type_are_valid_json_on_any_page(api, monkeypatch):
    with session({}) as db:
        extremes = db.sql("FROM test_all_types()").to_arrow_table()
    monkeypatch.setattr(held, "answered", lambda _: extremes)
    whole, first = (api.post("/sql", {"query": "extremes", "limit": limit}) for limit in (3, 1))
    assert api.post("/sql", {"query": "extremes", "page": first["next"]})["items"] == whole["items"][1:]
    low, high, null = whole["items"]
    assert (low["hugeint"], low["union"], high["union"]) == (-(2**127), "Frank", 5)
    assert null == dict.fromkeys(extremes.column_names)


def test_columns_of_one_name_are_told_apart_and_an_empty_answer_has_its_columns(api):
    assert api.post("/sql", {"query": "SELECT 1 AS n, 2 AS n"})["items"] == [{"n": 1, "n_1": 2}]
    empty = api.post("/sql", {"query": "SELECT 1 AS n WHERE false"})
    assert empty == {"items": [], "next": None, "columns": ["n"], "total": 0}


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (" ", "write a query"),
        ("SELEC 1", "syntax error"),
        ("FROM nile", 'no table "nile"'),
        ("CREATE TABLE t (n INT)", "SELECT"),
        ("FROM read_csv('posts.csv')", "only tables"),
        ("FROM range(10000000000)", "more than 1,000,000 rows"),
    ],
)
def test_a_query_that_cannot_be_answered_is_told_why(api, query, said):
    assert said in api.post("/sql", {"query": query}, 400)


@pytest.mark.parametrize("body", [b"", b"[]", b'"x"', b"[" * 100_000, b'{"query": "\\ud800"}', b"\xff"])
def test_a_body_that_is_no_json_object_is_refused(api, body):
    assert "send a JSON object" in api.post("/sql", None, 400, data=body, content_type="application/json")


def test_a_long_query_is_stopped(api, monkeypatch):
    monkeypatch.setattr(held, "MAX_SECONDS", 0.2)
    endless = {"query": "SELECT sum(hash(range)) FROM range(100000000000000)"}
    assert "took more than 0.2 seconds" in api.post("/sql", endless, 400)


def test_only_so_many_run_at_once(api, monkeypatch):
    together, ask, asked = Barrier(held.MAX_RUNNING + 1, timeout=60), held.ask, {"query": "SELECT 1"}

    def ask_when_told(*given):
        together.wait()
        together.wait()
        return ask(*given)

    with monkeypatch.context() as patch, ThreadPoolExecutor(held.MAX_RUNNING) as pool:
        patch.setattr(held, "ask", ask_when_told)
        running = [pool.submit(held.answered, "SELECT 1") for _ in range(held.MAX_RUNNING)]
        together.wait()
        assert "4 queries are running" in api.post("/sql", asked, 429)
        together.wait()
        assert all(len(each.result(60)) == 1 for each in running)
    api.post("/sql", asked)
