import pytest

from tests.gates import PATIENCE, Gate
from vastream.core.errors import InputError, VastreamError
from vastream.tasks.sql import jobs
from vastream.tasks.sql.jobs import job_of, start
from vastream.tasks.sql.library import library

LONG = "SELECT max(hash(range)) FROM range(5_000_000_000)"


@pytest.fixture(autouse=True)
def gate(monkeypatch):
    monkeypatch.setattr(jobs, "_WATCH_SECONDS", 0.01)
    yield (gate := Gate(monkeypatch))
    gate.close()


def ended(job):
    assert job.done.wait(PATIENCE)
    return job.state


def finished(gate, text, screen="a"):
    job = start(screen, text)
    gate.let()
    ended(job)
    return job


def test_a_screens_new_run_cancels_its_old_one_and_no_other(gate):
    old, other, new = start("a", LONG), start("b", "SELECT 2"), start("a", "SELECT 3")
    gate.let()
    assert (ended(old), ended(new), other.state) == ("stopped", "exact", "running")
    assert (old.steps, job_of("a").steps[-1].rows.rows()) == ((), [(3,)])
    assert [each.text for each in library().history] == ["SELECT 3", "SELECT 2", LONG]


@pytest.mark.parametrize(("limit", "state"), [("SILENCE_SECONDS", "abandoned"), ("MAX_SECONDS", "overdue")])
def test_a_run_that_nobody_asks_after_or_that_takes_too_long_is_cancelled(monkeypatch, limit, state):
    monkeypatch.setattr(jobs, limit, 0.02)
    assert ended(start("a", LONG)) == state


def test_only_so_many_run_at_once():
    running = [start(str(screen), "SELECT 1") for screen in range(jobs.MAX_RUNNING)]
    with pytest.raises(VastreamError, match="4 queries are running"):
        start("late", "SELECT 1")
    start("0", "SELECT 2")
    running[1].stop()
    ended(running[1])
    assert start("late", "SELECT 1").state == "running"


def test_the_answers_that_were_asked_after_longest_ago_are_dropped(gate, monkeypatch):
    monkeypatch.setattr(jobs, "KEPT_ANSWERS", 1)
    first, _ = finished(gate, "SELECT 1", "a"), finished(gate, "SELECT 2", "b")
    job_of("a")
    start("c", "SELECT 3")
    assert (job_of("a"), job_of("b")) == (first, None)


@pytest.mark.parametrize("limits", [(0, None), (1, None), (float("nan"), None), (None, -1), (None, 601)])
def test_limits_that_make_no_sense_are_refused(limits):
    with pytest.raises(InputError, match="must be above 0"):
        start("a", "SELECT 1", *limits)


def test_stop_also_ends_the_copy_of_a_streams_table(gate, news_home, monkeypatch):
    copying = jobs.Job._copying
    monkeypatch.setattr(jobs.Job, "_copying", lambda job, share: (job.stop(), copying(job, share)))
    assert finished(gate, 'SELECT count(*) FROM "news.records"').state == "stopped"
    assert not list(news_home.rglob("table.json"))


def test_a_bad_query_fails_with_its_place(gate):
    job = finished(gate, "SELECT nope")
    assert (job.state, "^" in str(job.problem)) == ("failed", True)


def test_an_answer_is_cut_at_the_most_rows(gate, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_ROWS", 5)
    [step] = finished(gate, "FROM range(9)").steps
    assert (step.rows.height, step.is_cut) == (5, True)


def test_a_history_that_cannot_be_written_stops_no_query(gate, home):
    home.mkdir()
    (home / "sql").write_text("")
    assert finished(gate, "SELECT 1").state == "exact"
