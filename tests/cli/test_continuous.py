from collections import Counter

import pytest

from tests.continuous.feeding import table
from tests.online.asking import duckdbs

FRAMES = {"a": table(1, 500), "b": table(2, 300)}
QUERY = "SELECT a.name, count(*) AS n FROM a JOIN b ON a.k = b.k GROUP BY 1"
ASK = "sql --table a=a.csv --table b=b.parquet --continuous"


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder):
    FRAMES["a"].with_columns(name=FRAMES["a"]["name"].replace("", "d")).write_csv("a.csv")
    FRAMES["b"].write_parquet("b.parquet")


def test_the_changes_of_each_step_add_up_to_the_answer(run):
    found, total = run(f"{ASK} --batch 200 --workers 3 --format jsonl", QUERY).rows, Counter()
    for row in found:
        total[row["name"], row["n"]] += row["_diff"]
        assert total[row["name"], row["n"]] >= 0
    expected = duckdbs(QUERY, FRAMES).with_columns(name=duckdbs(QUERY, FRAMES)["name"].replace("", "d"))
    assert list(found[0]) == ["name", "n", "_step", "_diff"]
    assert {each["_step"] for each in found} == {1, 2, 3}
    assert sum(n * count for (_, n), count in total.items()) == expected["n"].sum()
    assert {name for (name, _), count in total.items() if count} == set(expected["name"])


@pytest.mark.parametrize(("scheme", "replication"), [("hash", 1), ("random", 2)])
def test_analyze_gives_each_join_s_scheme_and_loads(run, scheme, replication):
    [join] = run(f"{ASK} --workers 4 --scheme {scheme} --analyze --format jsonl", QUERY).rows
    received = sum(each["k"].count() for each in FRAMES.values())
    assert (join["scheme"], join["workers"], len(join["loads"])) == (scheme, 4, 4)
    assert join["replication"] == pytest.approx(replication, abs=0.2)
    assert sum(join["loads"]) == pytest.approx(
        join["replication"] * received + duckdbs(QUERY, FRAMES)["n"].sum(), abs=1
    )
    assert run(f"{ASK} --analyze --format csv", QUERY).out.startswith("join,scheme,workers,replication,loads")


def test_late_rows_are_told(run):
    FRAMES["b"].reverse().write_parquet("b.parquet")
    assert "late rows" in run(f"{ASK} --batch 50", "FROM tumble(b, t, INTERVAL 1 HOUR)").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (f"{ASK} --workers 0", "from 1 to 256"),
        (f"{ASK} --batch 0", "at least 1 row"),
        (f"{ASK} --lateness soon", "--lateness: write a duration"),
        (f"{ASK} --online", "not both"),
        ("sql --analyze", "Add --continuous"),
    ],
)
def test_bad_flags_are_named(run, flags, message):
    assert message in (ran := run(flags, QUERY)).err
    assert ran.code == 2


def test_a_standing_query_is_added_read_listed_and_dropped(run):
    run("table import b.parquet --name b")
    run("query add Counts", "SELECT count(*) AS n FROM b")
    assert run("query list --format jsonl").rows[0]["state"] == "waiting"
    assert run("sql --format jsonl", 'FROM "query.counts"').rows == [{"n": 300}]
    [listed] = run("query list --format jsonl").rows
    assert (listed["query"], listed["state"], listed["rows"]) == ("counts", "running", 1)
    run("query drop counts")
    assert "no standing query" in run("query drop counts").err
