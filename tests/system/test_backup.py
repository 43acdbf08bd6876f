import json
import shutil
import sqlite3
import stat
from contextlib import closing
from datetime import timedelta
from hashlib import sha256
from threading import Event, Thread
from zipfile import ZipFile

import polars as pl
import pytest
from filelock import Timeout

from tests.lab.runs import assert_same_records, assert_same_results
from tests.toy.pipelines.toy import batch
from tests.toy.streams import stored, until, work
from vastream.core.errors import VastreamError
from vastream.core.records import Batch
from vastream.engines.stream import About
from vastream.engines.worker import Worker
from vastream.sources.simulator import gauges
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.alerts import running as alerts
from vastream.tasks.alerts.outbox import add_channel
from vastream.tasks.backups import restoring, taking
from vastream.tasks.backups.manifest import MANIFEST
from vastream.tasks.backups.taking import back_up
from vastream.tasks.deleted import deletions, note_deleted
from vastream.tasks.feeds import listing
from vastream.tasks.feeds import running as feeds
from vastream.tasks.feeds.erasing import erasing
from vastream.tasks.feeds.gate import Gate
from vastream.tasks.ingest import append
from vastream.tasks.revisions import keep_revisions, revisions
from vastream.tasks.runners.queue import Queue
from vastream.tasks.sql import library
from vastream.tasks.streams import create_stream, open_stream, stream_in
from vastream.tasks.team.audit import trail
from vastream.tasks.transfer import copy_stream


@pytest.fixture
def move(tmp_path, monkeypatch):
    """To another home."""

    def move(name="restored"):
        monkeypatch.setenv("VASTREAM_HOME", str(tmp_path / name))
        return tmp_path / name

    return move


@pytest.fixture
def backup(stream, tmp_path):
    append(stream, [batch(range(200))])
    work(stream)
    back_up(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def posts():
    window = timedelta(minutes=10)
    made = PostSimulator(rate=30, beat=window).batches(START, START + 7 * window)
    records = pl.concat(each.posts for each in made).sort("time", "id")
    return {"window": "10m"}, None, list(records.iter_slices(records.height // 12))


def readings():
    simulator = gauges.GaugeSimulator(20, seed=4)
    records = pl.concat(simulator.batches(gauges.START, gauges.START + timedelta(hours=12))).sort("time")
    hours = records.group_by(pl.col("time").dt.truncate("1h").alias("hour"), maintain_order=True)
    return {"window": "2h"}, {"stations": simulator.stations()}, [each for _, each in hours]


@pytest.mark.slow
@pytest.mark.parametrize(("pipeline", "source"), [("events", posts), ("rivers", readings)])
def test_backup_taken_while_streaming_restores_whole(pipeline, source, move, tmp_path):
    settings, given, parts = source()
    live, stop, sent = create_stream("live", pipeline, settings | {"idle": "1d"}, given), Event(), []

    def feed():
        """As a feed does: first its records, then its place."""
        append(live, [Batch(parts[len(sent)])])
        sent.append(None)
        live.archive.write("place", str(len(sent)))

    def between_the_steps(_):
        if len(sent) < len(parts):
            feed()
            # The worker goes on while the snapshots are copied.
            until(lambda: not live.log.waiting(live.cursor().position))

    (worker := Thread(target=Worker(live, stop).run, daemon=True)).start()
    try:
        for _ in range(6):
            feed()
        until(lambda: live.archive.windows(1, DAWN, DUSK))
        (feeder := Thread(target=lambda: [feed() for _ in range(2)], daemon=True)).start()
        back_up(tmp_path / "racing.zip")
        feeder.join(60)
        back_up(tmp_path / "stepped.zip", between_the_steps)
    finally:
        stop.set()
        worker.join(60)

    move("undisturbed")
    expected = create_stream("live", pipeline, settings | {"idle": "1d"}, given)
    append(expected, map(Batch, parts))
    work(expected)
    assert len(expected.archive.windows(1, DAWN, DUSK)) >= 5
    for name in ("racing", "stepped"):
        move(name)
        restoring.restore(tmp_path / f"{name}.zip")
        restored = open_stream("live")
        place = int(restored.archive.document("place"))
        assert 6 <= place < len(parts)
        for part in parts[place:]:
            Gate(restored, repeats=True).let_in(Batch(part))
        work(restored)
        assert_same_records(restored, expected)
        assert_same_results(restored, expected)


def test_feed_that_moves_between_two_snapshots_loses_nothing(stream, move, tmp_path, monkeypatch):
    sent, real = [], taking.snapshot

    def snapshot(file):
        append(stream, [batch([len(sent)])])
        sent.append(None)
        stream.archive.write("place", str(len(sent)))
        return real(file)

    append(stream, [batch([100])])
    monkeypatch.setattr(taking, "snapshot", snapshot)
    back_up(tmp_path / "backup.zip")
    move()
    restoring.restore(tmp_path / "backup.zip")
    work(restored := open_stream("toy"))
    assert restored.cursor().records - 1 >= int(restored.archive.document("place")) >= 1


def test_nothing_is_erased_during_a_backup_and_a_deletion_noted_meanwhile_is_in_it(stream, move, tmp_path):
    def meanwhile(step):
        with pytest.raises(Timeout):
            erasing().acquire(0)
        if step == "Packing streams/toy/archive.sqlite":
            note_deleted("toy", ["7"])

    back_up(tmp_path / "backup.zip", meanwhile)
    move()
    restoring.restore(tmp_path / "backup.zip")
    assert [each.ids for each in deletions("toy")] == [("7",)]


@pytest.mark.slow
def test_commands_carry_tables_queries_the_queue_and_the_team(stream, run, home, move, tmp_path):
    append(stream, [batch(range(200))])
    work(stream)
    (tmp_path / "t.csv").write_text("a,b\n1,x\n2,y\n")
    assert run("table import --name t", tmp_path / "t.csv").code == 0
    assert run("query add sums", "SELECT sum(a) AS s FROM t").code == 0
    library.save("mine", "SELECT 1")
    queue = Queue()
    with queue._db.writing() as db:
        db.execute("INSERT INTO crew VALUES ('token', 99999999, 0, '', '')")
    for name in (
        "streams/.workflows/logs/w/1/task.txt",
        "team/frames/a.jpg",
        "lab/kafka/data",
        "queries/sums/runs/1",
    ):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(name)

    file = tmp_path / "all.zip"
    assert "Saved 1 stream and 1 table" in run("backup", file).err
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    names = ZipFile(file).namelist()
    assert [it for it in names if any(map(it.__contains__, ("lock", "hot.", "lab/", "runs/", "-wal")))] == []
    assert {"streams/.workflows/logs/w/1/task.txt", "team/frames/a.jpg", "queries/sums/query.json"} < {*names}

    restored = move()
    assert "Restored 1 stream and 1 table" in run("restore", file).err
    assert sorted(each.name for each in restored.iterdir()) == ["queries", "sql", "streams", "tables", "team"]
    assert stat.S_IMODE((restored / "team").stat().st_mode) == 0o700
    assert stored(open_stream("toy")) == stored(stream)
    assert run("sql --format jsonl", "SELECT sum(a) AS s FROM t").rows == [{"s": 3}]
    assert [each["query"] for each in run("query list --format jsonl").rows] == ["sums"]
    assert list(library.library().saved) == ["mine"]
    with closing(sqlite3.connect(Queue().folder / "queue.sqlite")) as db:
        assert db.execute("SELECT token, pid = 99999999 FROM crew").fetchall() == [("token", 0)]
    assert trail()["action"][0] == "restore"


def test_backup_refuses_what_would_lose_or_save_nothing(backup, run, home, move, tmp_path):
    before = backup.read_bytes()
    for target, said in (
        (backup, "pass --replace"),
        (tmp_path, "no plain file"),
        (tmp_path / "no/such.zip", "no folder that you can write to"),
        (home / "team/b.zip", "among what it backs up"),
    ):
        ran = run("backup", target)
        assert (ran.code, said in ran.err) == (2, True), ran.err
    assert backup.read_bytes() == before
    assert run("backup --replace", backup).code == 0
    move()
    assert "nothing to back up" in run("backup", tmp_path / "other.zip").err


def test_failed_backup_leaves_the_earlier_file_and_nothing_else(backup, stream, home, tmp_path):
    before, files = backup.read_bytes(), set(tmp_path.iterdir())
    (home / "streams/toy/series.sqlite").write_bytes(b"rubbish" * 1_000)
    with pytest.raises(VastreamError, match=r"series\.sqlite is damaged"):
        back_up(backup, replace=True)
    assert (backup.read_bytes(), set(tmp_path.iterdir())) == (before, files)


def repacked(file, change):
    with ZipFile(file) as zipped:
        members = {name: zipped.read(name) for name in zipped.namelist()}
    manifest = json.loads(members.pop(MANIFEST))
    change(members, manifest)
    with ZipFile(file, "w") as zipped:
        for name, data in ({MANIFEST: json.dumps(manifest)} | members).items():
            zipped.writestr(name, data)


def adding(name):
    def change(members, manifest):
        members[name] = b"x"
        manifest["files"][name] = {"bytes": 1, "sha256": sha256(b"x").hexdigest()}

    return change


LOG = "streams/toy/log.sqlite"
STRAYS = ["../out", "streams/../../out", "/out", "lab/addresses.toml", "streams/a\\b", "team", f"{LOG}/x"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            lambda _, manifest: manifest.update(format=2, files="other"),
            "has format 2, and this vastream reads",
        ),
        (lambda _, manifest: manifest.pop("files"), "manifest cannot be read"),
        (lambda members, _: members.update({LOG: members[LOG][::-1]}), "does not match its checksum"),
        (lambda members, _: members.pop(LOG), "not those of its manifest"),
        (lambda members, _: members.update({"team/more": b""}), "not those of its manifest"),
        *((adding(each), "is no file of a home") for each in STRAYS),
    ],
)
def test_changed_backup_is_refused_and_nothing_appears(backup, run, move, change, said):
    repacked(backup, change)
    restored = move("deep/restored")
    ran = run("restore", backup)
    assert (ran.code, said in ran.err) == (2, True), ran.err
    assert [each for each in restored.parent.rglob("*") if each != restored] == []


def test_cut_foreign_or_spoilt_file_gets_a_message(backup, run, move, tmp_path):
    whole, restored = backup.read_bytes(), move()
    with ZipFile(tmp_path / "foreign.zip", "w") as foreign:
        foreign.writestr("a.txt", "a")
    for data, said in (
        (b"", "no backup of vastream"),
        (whole[:-30], "cut short"),
        ((tmp_path / "foreign.zip").read_bytes(), "this zip is no backup"),
        (whole[:200] + bytes(50) + whole[250:], "damaged"),
        (whole[100:], "damaged"),
    ):
        backup.write_bytes(data)
        ran = run("restore", backup)
        assert (ran.code, said in ran.err) == (2, True), ran.err
    assert list(restored.glob("*")) == []
    assert "No such file" in run("restore", tmp_path / "none.zip").err


def test_restore_refuses_a_home_with_data_or_without_room(backup, run, move, monkeypatch):
    assert "has data already" in run("restore", backup).err
    restored = move()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _, real=shutil.disk_usage: real("/")._replace(free=1_000))
        assert "has 1 kB free" in run("restore", backup).err
    assert not restored.exists()
    with erasing():
        pass
    assert run("restore", backup).code == 0


def test_copy_between_forms_carries_revisions_and_what_waits(stream, move):
    append(stream, [batch(range(200))])
    work(stream)
    keep_revisions(stream, batch([5], "revised").records)
    append(stream, [batch(range(200, 330))])
    move()
    copy = stream_in(None, "toy", About(pipeline="toy", simulated=False))
    copy_stream(stream, copy, lambda _: None)
    for each in (stream, copy):
        work(each)
    assert stored(copy) == stored(stream)
    assert revisions(copy, DAWN, DUSK, {})["word"].to_list() == ["revised"]


def test_restored_home_calls_nobody_until_it_is_resumed(run, move, tmp_path, monkeypatch):
    listing.add(listing.draft("folder", {"address": str(tmp_path)}, pipeline="events"))
    add_channel({"name": "desk", "kind": "webhook", "address": "http://127.0.0.1:1/"})
    back_up(tmp_path / "a.zip")
    move("restored")
    restoring.restore(tmp_path / "a.zip")

    def duties():
        found = []
        for module, keep in ((feeds, feeds.keep_feeds), (alerts, alerts.keep_alerts)):
            monkeypatch.setattr(module, "keep_threads", lambda wanted, _: found.extend(wanted()))
            keep(Event())
        return [each.split()[0] for each in found]

    assert duties() == ["erasing"]
    run("resume")
    assert duties() == ["erasing", "feed", "alerts"]
