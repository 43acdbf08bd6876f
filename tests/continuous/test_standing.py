"""Standing queries follow their tables, across restarts and deaths."""

import os
import subprocess
import sys
from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import vastream
from tests.continuous.feeding import assert_is_current, grow, table
from vastream.core.config import home
from vastream.core.errors import InputError, VastreamError
from vastream.engines.local import LocalEngine
from vastream.sql.continuous import choosing, joining
from vastream.sql.continuous.flow import Options
from vastream.sql.continuous.index import Run
from vastream.tables import writing
from vastream.tables.memory import memory
from vastream.tasks.standing import folder as files
from vastream.tasks.standing import keeper, queries
from vastream.tasks.standing.keeper import Keeper
from vastream.tasks.standing.naming import folder_of

QUERY = """SELECT a.k, count(*) AS n, sum(a.x * b.n) AS total, max(b.x) AS most
    FROM a JOIN b ON abs(a.n - b.n) <= 1 GROUP BY 1"""


@pytest.fixture(autouse=True)
def _tables():
    grow("a", 1), grow("b", 2)


def given(name="q"):
    return sum(each.given for each in files.checkpoint(name).operators if each.kind == "table")


@pytest.mark.parametrize("scheme", ["random", "histogram"])
def test_a_restart_reads_only_the_new_rows_under_any_scheme(monkeypatch, scheme):
    monkeypatch.setattr(joining, "_LEAST_WORK", 0)
    monkeypatch.setattr(choosing, "_TO_MOVE", 100)
    queries.add("q", QUERY, Options(4, scheme))
    for turn in range(3):
        grow("ab"[turn % 2], 10 + turn)
        Keeper("q", LocalEngine()).turn()
        assert_is_current("q", QUERY)
    found = files.checkpoint("q")
    [sharing] = [each.sharing for each in found.operators if each.sharing]
    assert (given(), found.state["fields"]["steps"], sharing.scheme, sharing.moves) == (1_500, 3, scheme, 2)


def test_merged_and_dropped_segments_are_followed():
    queries.add("q", QUERY, Options(2))
    keeping = Keeper("q", LocalEngine())
    grow("a", 3, 2_000)
    for turn in range(9):
        keeping.turn()
        now = grow("a", 20 + turn, 20)
    keeping.turn()
    assert (len(now.segments) < 9, given()) == (True, 2_780)
    with writing.locked(now.folder):
        writing.commit(writing.head(now, 1))
    keeping.turn()
    assert_is_current("q", QUERY)
    assert len(list((folder_of("q") / "read").iterdir())) == 2


@pytest.mark.slow
@pytest.mark.parametrize("place", ["Saver.saved", "files.write", "shutil.rmtree"])
def test_a_death_while_saving_loses_and_doubles_nothing(place):
    queries.add("q", QUERY, Options(3))
    now = grow("a", 3)
    Keeper("q", LocalEngine()).turn()
    with writing.locked(now.folder):
        writing.commit(writing.head(now, 1))
    grow("a", 4)
    script = f"""import os; from vastream.tasks.standing.keeper import *; from vastream.engines.local import *
{place} = lambda *_: os.kill(os.getpid(), 9)
Keeper("q", LocalEngine()).turn()"""
    assert subprocess.run([sys.executable, "-c", script], env=os.environ, check=False).returncode == -9
    grow("b", 5)
    Keeper("q", LocalEngine()).turn()
    assert_is_current("q", QUERY)


@pytest.mark.parametrize("harm", ["run", "bytes", "hashes"])
def test_a_state_that_cannot_be_used_is_made_anew(monkeypatch, harm):
    queries.add("q", QUERY, Options())
    queries.catch_up("q")
    if harm == "run":
        for each in (folder_of("q") / "runs").iterdir():
            each.unlink()
    elif harm == "bytes":
        largest = max((folder_of("q") / "runs").iterdir(), key=lambda each: each.stat().st_size)
        half = len(data := largest.read_bytes()) // 2
        largest.write_bytes(data[:half] + b"\x01" * 64 + data[half + 64 :])
        Run._saved.clear()
    else:
        monkeypatch.setattr(keeper, "hashing", lambda: "others")
    grow("a", 3)
    assert queries.catch_up("q").state["fields"]["steps"] == 1
    assert_is_current("q", QUERY)


def test_the_answer_is_a_table_that_is_fresh_with_no_worker():
    queries.add("q", "SELECT k, sum(n) AS n FROM a GROUP BY 1", Options())
    for seed in (3, 4):
        grow("a", seed)
        found = vastream.sql('SELECT sum(n) FROM "query.q"').exact().item()
        assert found == vastream.sql("SELECT sum(n) FROM a").exact().item()
    queries.drop("q")
    assert not folder_of("q").exists()


def test_a_query_past_its_budget_is_paused_and_keeps_its_last_answer():
    queries.add("big", "SELECT a.x, a.t, b.x, b.t FROM a, b WHERE a.n = b.n", Options(state_mb=1))
    queries.add("q", QUERY, Options())
    rows = queries.catch_up("big").answer_rows
    grow("a", 3, 9_000)
    queries.catch_up("big"), queries.catch_up("q")
    listed = queries.listed()
    assert (listed["state"].to_list(), listed["rows"][0]) == (["paused", "running"], rows)
    assert "1 MB" in listed["message"][0]
    assert_is_current("q", QUERY)


def test_a_missing_table_is_a_trouble_that_passes(caplog):
    queries.add("q", QUERY, Options())
    queries.catch_up("q")
    (home() / "tables/b/table.json").unlink()
    assert 'no table "b"' in queries.catch_up("q").trouble
    assert 'The query "q" is failing, so this answer is of 20' in caplog.text
    grow("b", 9)
    assert not queries.catch_up("q").trouble
    assert_is_current("q", QUERY)


def test_rows_on_which_an_expression_fails_are_set_aside_and_counted():
    queries.add("q", "SELECT sum(12 // n) AS total FROM a", Options())
    [remark] = queries.catch_up("q").remarks
    assert remark.startswith(
        f"Set aside {(table(1, 300)['n'] == 0).sum()} rows on which an expression fails: Div"
    )
    assert_is_current("q", "SELECT sum(12 // n) AS total FROM a WHERE n <> 0")


def test_what_cannot_stand_is_refused_when_it_is_added():
    queries.add("q", QUERY, Options())
    for name, text, message in [
        ("q", QUERY, "already"),
        ("../r", QUERY, "cannot name"),
        ("r", "FROM a ORDER BY k", "ORDER BY"),
        ("r", 'FROM "query.q"', "another's answer"),
    ]:
        with pytest.raises(InputError, match=message):
            queries.add(name, text, Options())
    assert queries.listed()["query"].to_list() == ["q"]


def test_a_newer_format_is_refused_untouched():
    queries.add("q", QUERY, Options())
    (file := folder_of("q") / "checkpoint.json").write_text('{"format": 2}')
    with pytest.raises(VastreamError, match="Upgrade vastream"):
        queries.catch_up("q")
    assert file.read_text() == '{"format": 2}'


def test_a_query_built_in_python_has_the_plan_of_its_sql():
    a, b = vastream.table("a").recent("t", timedelta(hours=2)), vastream.table("b")
    built = a.join(b, (a["k"] == b["k"]) & (abs(a["x"] - b["x"]) <= 2)).where(b["n"] > 0).group_by(a["name"])
    built = built.select(a["name"], n=a.count(), most=b["x"].apply("max"))
    written = """SELECT a.name, count(*) AS n, max(b.x) AS most FROM recent(a, t, INTERVAL 2 HOUR)
        JOIN b ON a.k = b.k AND abs(a.x - b.x) <= 2 WHERE b.n > 0 GROUP BY 1"""
    ours, theirs = (vastream.sql(each).continuous(batch=100) for each in (built, written))
    assert_frame_equal(pl.concat(ours), pl.concat(theirs), check_row_order=False)
    assert [(it.kind, it.given, it.kept) for it in ours.operators] == [
        (it.kind, it.given, it.kept) for it in theirs.operators
    ]


def test_a_window_in_a_query_that_runs_once_says_where_it_belongs():
    with pytest.raises(InputError, match="Keep live"):
        vastream.sql("FROM recent(a, t, INTERVAL 1 HOUR)").exact()


def test_in_python_a_name_stands_for_a_column_and_a_filter_sees_what_was_selected():
    a, b = vastream.table("a"), vastream.table("b")
    built = (
        a.join(b, "k").group_by("k").select("k", low=(-b["x"]).apply("min"), n=a.count()).where(a["n"] > 500)
    )
    written = (
        "SELECT k, min(-b.x) AS low, count(*) AS n FROM a JOIN b USING (k) GROUP BY 1 HAVING count(*) > 500"
    )
    [found] = vastream.sql(built).continuous(lateness="5m")
    assert_frame_equal(found.drop("_step", "_diff"), vastream.sql(written).exact(), check_row_order=False)
    with pytest.raises(InputError, match="made of columns"):
        a.where("n > 3")


def test_what_a_query_has_read_does_not_stay_in_the_stores_memory():
    before = [layer.used for layer in memory()]
    queries.add("q", QUERY, Options())
    Keeper("q", LocalEngine()).turn()
    assert given() > 0
    assert all(layer.used <= used for layer, used in zip(memory(), before, strict=True))
