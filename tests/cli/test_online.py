import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

from tests.online.asking import visits

QUERY = "SELECT city, avg(wait) AS mean, max(hits) AS most FROM t WHERE city <> 'x' GROUP BY 1"
ASK = "sql --table t=t.parquet --online"


@pytest.fixture(autouse=True)
def rows(_in_an_empty_folder):
    (rows := pl.DataFrame(visits(1, 40_000))).write_parquet("t.parquet")
    return rows


def test_each_step_gives_the_columns_their_intervals_and_the_fraction(run, rows, home):
    found = run(f"{ASK} --format jsonl", QUERY).rows
    nyc = [each for each in found if each["city"] == "NYC"]
    assert " ".join(nyc[0]) == "city mean most mean_low mean_high most_low most_high _step _fraction"
    assert [each["_step"] for each in nyc] == list(range(1, len(nyc) + 1))
    widths = [each["mean_high"] - each["mean_low"] for each in nyc]
    assert widths[0] > widths[2] > widths[-1] == 0
    assert (nyc[0]["most_low"], nyc[0]["most_high"]) == (nyc[0]["most"], None)
    assert (nyc[-1]["_fraction"], nyc[-1]["mean"]) == (1, rows.filter(city="NYC")["wait"].mean())
    rare = next(each for each in found if each["city"] == "SF")
    assert (rare["mean_low"], rare["_note"]) == (None, "too few rows")
    assert not list(home.glob("tables/*"))


def test_it_stops_at_the_error_that_is_asked_for(run):
    ran = run(f"{ASK} --error 2% --format jsonl", "SELECT avg(wait) AS mean FROM t")
    *early, last = ((it["mean_high"] - it["mean"]) / it["mean"] for it in ran.rows)
    assert last <= 0.02 < min(early)
    assert "Stopped at the error limit" in ran.err


def test_a_time_limit_leaves_a_first_answer(run):
    ran = run(f"{ASK} --seconds 0.000001 --format jsonl", QUERY)
    assert {each["_step"] for each in ran.rows} == {1}
    assert "Stopped at the time limit" in ran.err


def test_a_seed_gives_the_same_steps_again_and_another_gives_others(run):
    one, again, other = (run(f"{ASK} --steps 3 --seed {seed} --format csv", QUERY).out for seed in (1, 1, 2))
    fractions = [
        pl.read_csv(each.encode())["_fraction"].unique().sort().to_list() for each in (one, again, other)
    ]
    assert fractions[0] == fractions[1] != fractions[2]
    assert fractions[0] == pytest.approx([1 / 3, 2 / 3, 1], abs=0.01)


def test_an_exact_run_says_why_and_has_the_same_fields(run):
    ran = run(f"{ASK} --format jsonl", "SELECT mode(city) AS m FROM t")
    assert ran.rows == [{"m": "NYC", "m_low": "NYC", "m_high": "NYC", "_step": 1, "_fraction": 1}]
    assert "Answered exactly instead, since MODE(city) cannot be estimated" in ran.err


@pytest.mark.parametrize(
    ("flags", "query", "message"),
    [
        ("--online", "SELECT avg(wait) FROM t WHERE GROUP BY 1", "WHERE GROUP BY 1\n" + " " * 38 + "^"),
        ("--online", "SELECT avg(wiat) FROM t", '"wait"'),
        ("--online", "SELECT count(*) FROM tt", 'there is no table "tt". Did you mean'),
        ("", "SELECT count(*) FROM tt", 'there is no table "tt". Did you mean'),
        ("--online", "DROP TABLE t", "give one SELECT"),
        ("--online --error 5", QUERY, "such as 1% or 0.01"),
        ("--online --seconds 0", QUERY, "above 0"),
        ("--online --steps 0", QUERY, "from 1 to 1,000"),
        ("--online --seed -1", QUERY, "from 0"),
        ("--error 1%", QUERY, "Add --online"),
    ],
)
def test_bad_input_is_named(run, flags, query, message):
    ran = run(f"sql --table t=t.parquet {flags}", query)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


@pytest.mark.slow
def test_a_terminal_gets_one_table_that_is_redrawn_and_a_workspace_its_own_aggregates():
    Path("vastream.toml").touch()
    Path("aggregates.py").write_text(
        "import vastream\n\n@vastream.aggregate\ndef rms(x, weights):\n"
        "    return ((x * x * weights).sum() / weights.sum()) ** 0.5\n"
    )
    query = "SELECT city || '[red]' AS city, rms(wait) FROM t WHERE city <> 'x' GROUP BY 1"
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "vastream", *ASK.split(), query]
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as screen:
            while more := screen.read(65_536):
                shown += more
    assert process.returncode == 0
    *redrawn, last = shown.decode().split("\x1b[1A\x1b[2K")
    assert sum("NYC[red]" in each and " ± " in each for each in redrawn) > 2
    assert "too few rows" in redrawn[0]
    assert (last.count("NYC[red]"), last.count("±")) == (1, 0)
