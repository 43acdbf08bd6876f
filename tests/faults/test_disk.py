"""On a full or read-only disk, a command says so, keeps what was there, and works once it is mended."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.faults.disks import contents, read_only, room
from tests.releases import answers
from tests.releases.answers import RELEASES, assert_agrees, recorded
from tests.releases.write import records
from vastream.tasks.backups.restoring import restore
from vastream.tasks.system.integrity import damage

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")]

# Each with a command that shows what it stored.
WRITERS = {
    "events detect posts.csv --save --stream new": 'SELECT count(*) FROM "new.records"',
    "rivers check gauges.csv --save --stream new": 'SELECT count(*) FROM "new.readings"',
    "table import posts.csv --name towns": "SELECT count(*) FROM towns",
}


@pytest.fixture(autouse=True)
def _files(tmp_path):
    records("posts", 0).records.drop("source").write_csv(tmp_path / "posts.csv")
    readings = records("gauges", 0).records.filter(attribute="discharge")
    readings.select("station", "time", discharge="value").write_csv(tmp_path / "gauges.csv")


def refused(ran, *words):
    assert (ran.code, all(each in ran.err for each in words)) == (1, True), ran.err
    assert "lab up" not in ran.err


def until_there_is_room(attempt):
    """So that the disk fills up at ever later moments. Gives the refusals."""
    refusals = []
    for size in (0, 200, 5_000, 40_000, 60_000, 90_000, 150_000, 10**9):
        with room(size):
            ran = attempt()
        if not ran.code:
            return refusals
        refusals.append(ran)
    raise AssertionError(ran.err)


@pytest.mark.parametrize("line", WRITERS)
def test_full_disk_is_told_and_the_same_command_then_finishes(run, kept, monkeypatch, tmp_path, line):
    with monkeypatch.context() as patch:
        patch.setenv("VASTREAM_HOME", str(tmp_path / "calm"))
        assert run(line).code == 0
        expected = run("sql --format jsonl", WRITERS[line]).rows

    def attempt():
        ran = run(line)
        assert not ran.code or run("sql --format jsonl", "SELECT sum(people) AS n FROM towns").rows == [
            {"n": 12}
        ]
        return ran

    refusals = until_there_is_room(attempt)
    assert len(refusals) >= 2
    for ran in refusals:
        refused(ran, str(kept), "Make room")
    assert (run("sql --format jsonl", WRITERS[line]).rows, damage()) == (expected, [])


@pytest.mark.parametrize("line", [*WRITERS, "streams delete posts --yes", "workflow run maintenance"])
def test_read_only_home_is_told_and_stays_as_it_is(run, kept, line):
    before = contents(kept)
    with read_only(kept):
        refused(run(line), f"cannot write to {kept}", "VASTREAM_HOME")
    assert contents(kept) == before


@pytest.mark.parametrize("fault", [read_only, lambda _: room(0)], ids=["read-only", "full"])
def test_home_that_takes_no_write_can_still_be_read(run, kept, fault):
    with fault(kept):
        assert {each["stream"] for each in run("streams list --format jsonl").rows} >= set(answers.STREAMS)
        assert_agrees(answers.of_stream("gauges"), recorded(RELEASES[-1])["home"]["streams"]["gauges"])


def test_full_disk_can_be_relieved_by_deleting(run, kept):
    with room(0):
        assert [run(each).code for each in ("streams delete posts --yes", "table drop towns")] == [0, 0]
    assert not any((kept / each).exists() for each in ("streams/posts", "tables/towns"))


def test_backup_without_room_keeps_the_earlier_one(run, kept, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    (folder / "b.zip").write_text("earlier")

    def attempt():
        ran = run("backup backups/b.zip --replace")
        assert not ran.code or contents(folder) == {folder / "b.zip": b"earlier"}
        return ran

    refusals = until_there_is_room(attempt)
    assert len(refusals) >= 2
    for ran in refusals:
        refused(ran, "cannot write to backups", "another disk")
    shutil.rmtree(kept)
    restore(Path("backups/b.zip"))
    assert damage() == []


def test_restore_that_cannot_write_leaves_no_data(run, home):
    def attempt():
        ran = run("restore", RELEASES[-1] / "backup.zip")
        assert not ran.code or list(home.iterdir()) == []
        return ran

    home.mkdir()
    with read_only(home):
        refused(attempt(), f"cannot write to {home}")
    for ran in until_there_is_room(attempt):
        refused(ran, f"cannot write to {home}", "Make room")
    assert damage() == []
