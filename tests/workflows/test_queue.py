"""The embedded queue, with its crew as real processes."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from tests.faults.disks import room
from tests.toy import streams
from tests.toy.pipelines.toy import START, batch
from tests.toy.streams import analysed, stored, until, work
from vastream.core.errors import InputError
from vastream.tasks import refine, runs
from vastream.tasks.ingest import append
from vastream.tasks.runners import crew, queue
from vastream.tasks.runners.hiring import Member
from vastream.tasks.workflows.catalog import catalog

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def ten_windows(stream):
    append(stream, [batch(range(630))])
    work(stream)


def refining(**given):
    return runs.launch("toy_refine", {"stream": "toy", **given}).id


def replaying(stream):
    """A run of 600 windows, once it has stored the first."""
    id = refining(window="1s")
    until(lambda: len(refine.versions(stream)) > 1 and stored(stream, 2)["summary"])
    return id


def test_equal_requests_are_one_run_and_it_promotes_only_when_approved(stream):
    id = refining(weight=2)
    assert id == refining(weight="2") != refining(weight=3)
    assert (runs.follow(id).state, stream.live()) == ("waiting", 1)
    runs.decide(id, approve=True, who="Ada")
    assert (runs.follow(id).state, stream.live()) == ("done", 2)
    assert "Replayed version 2" in runs.log(id, "replay.0")
    assert "Weight: 1 → 2" in runs.report(id)
    for late in (lambda: runs.cancel(id), lambda: runs.decide(id, approve=False, who="Bo")):
        with pytest.raises(InputError, match="it is done"):
            late()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_without_room_a_run_can_be_looked_at_and_waits_with_no_crew(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(queue, "CREW", {False: 0, True: 0})
        id = refining(weight=2)
    with monkeypatch.context() as patch, room(0):
        patch.setattr(queue, "hire", lambda *_: pytest.fail("a process was started"))
        assert runs.run(id).state == "queued"
    assert runs.follow(id).state == "waiting"


def test_a_process_whose_place_was_never_written_starts_no_other(monkeypatch):
    monkeypatch.setattr(queue, "hire", lambda *_: pytest.fail("a process was started"))
    with monkeypatch.context() as patch:
        patch.setattr(queue, "CREW", {False: 0, True: 0})
        id = refining(weight=2)
    crew.work(Member("unwritten", heavy=False))
    monkeypatch.setattr(queue, "CREW", {False: 0, True: 0})
    assert runs.run(id).state == "queued"


def test_failed_cancelled_and_rejected_runs_leave_the_live_version_as_it_was(stream):
    before, cancelled = stored(stream), replaying(stream)
    failed, rejected, unstarted = refining(poison="w1"), refining(weight=2), refining(weight=3)
    runs.cancel(unstarted)
    runs.cancel(cancelled)
    runs.follow(rejected)
    runs.decide(rejected, approve=False, who="Ada")
    ended = [runs.follow(each) for each in (cancelled, unstarted, failed, rejected)]
    assert [each.state for each in ended] == ["cancelled", "cancelled", "failed", "rejected"]
    assert "toy.py, line" in ended[2].said
    assert ended[2].task("replay.0").tries == 1
    assert (stream.live(), stored(stream), stored(stream, 2)["words"]) == (1, before, [])


def test_of_two_promotions_at_once_one_wins_and_the_other_is_told(stream):
    ids = [runs.follow(refining(weight=each)).id for each in (2, 3)]
    for id in ids:
        runs.decide(id, approve=True, who="Ada")
    won, lost = sorted(map(runs.follow, ids), key=lambda each: each.state)
    assert (won.state, lost.state, stream.live()) == ("done", "failed", won.ids["candidate"])
    assert f"version {stream.live()} was made live meanwhile" in lost.said


def test_task_killed_midway_succeeds_on_retry_with_no_double_result(stream):
    id = replaying(stream)
    for pid in queue.Queue().crew():
        os.kill(pid, signal.SIGKILL)
    run = runs.follow(id)
    assert (run.state, run.task("replay.0").tries, len(refine.versions(stream))) == ("waiting", 2, 2)
    closed = round((stream.version(2).recipe.until - START).total_seconds())
    assert closed >= 600
    assert stored(stream, 2) == analysed(stream, [batch(range(closed))], window="1s")


def test_schedule_starts_what_is_due_and_inspect_starts_explain(stream):
    assert {each.workflow for each in runs.start_due()} >= {"toy_inspect", "maintenance"}
    assert runs.start_due() == []
    until(lambda: runs.runs("toy_explain"))
    assert [(each.state, each.cause) for each in map(runs.follow, [runs.runs("toy_explain")[0].id])] == [
        ("done", "asset")
    ]
    assert {runs.follow(each.id).state for each in runs.runs()} == {"done"}


def test_full_queue_refuses_and_old_runs_are_forgotten(stream, monkeypatch):
    monkeypatch.setattr(queue, "MAX_BUSY", 1)
    monkeypatch.setattr(queue, "KEPT_RUNS", 1)
    runs.cancel(first := refining(weight=2))
    runs.follow(first)
    second = refining(weight=3)
    with pytest.raises(InputError, match="are queued"):
        refining(weight=4)
    assert [each.id for each in runs.runs()] == [second]


def test_broken_pipeline_is_told_with_file_and_line_and_the_others_go_on(stream, tmp_path, monkeypatch):
    folder = shutil.copytree(Path(streams.__file__).with_name("pipelines"), tmp_path / "mine/pipelines")
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(folder.parent))
    (folder / "bad.py").write_text("import polars\n\npolars.nothing\n")
    (folder / "worse.py").write_text("def (\n")
    broken = catalog().broken
    assert [each.partition(": ")[0] for each in broken.values()] == [
        f"{folder}/bad.py, line 3",
        f"{folder}/worse.py, line 1",
    ]
    assert runs.follow(runs.launch("toy_explain").id).state == "done"

    # The crew that is there has loaded the old code.
    with (folder / "toy.py").open("a") as file:
        file.write("\nprint('edited')\n")
    assert "edited" in runs.log(runs.follow(runs.launch("toy_explain").id).id, "find")


def test_run_goes_on_in_its_own_workspace_wherever_it_is_approved(stream, monkeypatch):
    id = runs.follow(refining(weight=2)).id
    monkeypatch.delenv("VASTREAM_WORKSPACE")
    runs.decide(id, approve=True, who="Ada")
    assert (runs.follow(id).state, stream.live()) == ("done", 2)


def test_step_that_never_ends_can_be_cancelled_and_the_queue_goes_on(stream, tmp_path, monkeypatch):
    folder = shutil.copytree(Path(streams.__file__).with_name("pipelines"), tmp_path / "mine/pipelines")
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(folder.parent))
    (folder / "toy.py").write_text(
        (folder / "toy.py")
        .read_text()
        .replace('raise ValueError("poisoned")', '__import__("time").sleep(600)')
    )
    stuck, behind = refining(poison="w1"), refining(weight=2)
    until(lambda: refine.versions(stream)[-1].state == "replaying")
    runs.cancel(stuck)
    assert [runs.follow(each).state for each in (stuck, behind)] == ["cancelled", "waiting"]
