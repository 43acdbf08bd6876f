"""Writes what this release leaves for all later ones to open: a home, a backup of it, and a dump of a lab.

Once for each release, with a test lab running:

    VASTREAM_TEST_LAB=DIR python -m tests.releases.write

All records are simulated, and the labels are made up. Never write an earlier release's folder again.
"""

import json
import lzma
import os
import sqlite3
import tarfile
from contextlib import closing
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import psutil

from tests.lab.servers import Lab
from tests.releases import answers, dump
from tests.toy.streams import work
from vastream.core.records import REJECTED, Batch
from vastream.core.roles import Role
from vastream.engines.runs import warm_hot
from vastream.rivers.network import given_stations
from vastream.sources.simulator import gauges, posts
from vastream.sources.tables.cells import TableFormat
from vastream.sql.continuous.flow import Options
from vastream.tasks import refine, runs
from vastream.tasks.alerts import rules, watch
from vastream.tasks.alerts.outbox import add_channel
from vastream.tasks.alerts.rule import RULES
from vastream.tasks.backups.manifest import data_in
from vastream.tasks.backups.taking import back_up
from vastream.tasks.feeds import listing
from vastream.tasks.ingest import append
from vastream.tasks.labels import add_label
from vastream.tasks.migrate import migrate
from vastream.tasks.rivers.training import label_stations, train
from vastream.tasks.runners.queue import Queue
from vastream.tasks.sql import library
from vastream.tasks.standing import queries
from vastream.tasks.streams import open_stream
from vastream.tasks.tables import import_table
from vastream.tasks.team import audit, notes, passes, users, views

WINDOWS = {"posts": timedelta(minutes=5), "gauges": timedelta(hours=2)}
# Of each stream, so many windows go in. The last still waits in the log.
FIRST = 4
GAUGES = gauges.GaugeSimulator(gauges.simulator.MIN_STATIONS, seed=4)


def records(name, window):
    """Those of one window, by its number."""
    start = (posts if name == "posts" else gauges).START + window * WINDOWS[name]
    if name == "gauges":
        return Batch(pl.concat(GAUGES.batches(start, start + WINDOWS[name])).sort("time"))
    made = posts.PostSimulator(rate=8, beat=WINDOWS[name]).batches(start, start + WINDOWS[name])
    return Batch(pl.concat(each.posts for each in made).sort("time"))


def write_streams():
    for name, pipeline in (("posts", "events"), ("gauges", "rivers")):
        changes = {"window": WINDOWS[name], "lateness": "1s"}
        stream = open_stream(name, pipeline, create=True, simulated=True, changes=changes)
        if name == "gauges":
            stream.update_version(1, given=stream.giving(given_stations(GAUGES.stations())))
        garbage = pl.DataFrame([("simulator", 1, "its time is unreadable", "?")], REJECTED, orient="row")
        append(
            stream,
            [Batch(records(name, 0).records, garbage), *(records(name, it) for it in range(1, FIRST - 1))],
        )
        work(stream)

    stream, end = open_stream("gauges"), gauges.START + 2 * WINDOWS["gauges"]
    for station, status in zip(GAUGES.stations()["station"], ("normal", "faulty"), strict=False):
        label_stations(stream, [station], gauges.START, end, status, "ada")
    trained = refine.replay(stream, {}, given=train(stream))
    refine.promote(stream, trained, decision=refine.Decision(kind="promotion", who="ada", why="Trained"))
    stream = open_stream("posts")
    add_label(
        stream,
        records("posts", 0).records["id"][:2],
        posts.START,
        posts.START + WINDOWS["posts"],
        "noise",
        "ada",
    )


def write_the_rest(scratch):
    (scratch / "towns.csv").write_text("town,people\nAsh,3\nElm,5\nAsh,4\n")
    import_table("towns", [scratch / "towns.csv"], TableFormat(), warn=print)
    queries.add("busiest", 'SELECT station, count(*) AS n FROM "gauges.records" GROUP BY station', Options())
    library.save("People", answers.QUERIES["table"])
    for name, role in (("ada", Role.admin), ("bo", Role.viewer)):
        passes.add_token(users.add(name, role, answers.PASSWORD), "a script")
        audit.record("add a user", name, who="ada")
    listing.add(listing.draft("http", {}, name="door", stream="posted", pipeline="events"))
    add_channel({"name": "desk", "kind": "webhook", "address": "http://127.0.0.1:9/"})
    rules.add(rules.draft({"name": "busy", "kind": "query", "source": "busiest"}), "ada")
    queries.catch_up("busiest")
    watch.step(RULES.get("busy"))
    notes.add_note(open_stream("posts"), posts.START, "It begins here.", "ada")
    views.save_view("Morning", "/events?stream=posts", "ada")
    audit.record("save a view", "Morning", who="ada")
    for name, given in (("events_inspect", {"stream": "posts"}), ("maintenance", {})):
        assert runs.follow(runs.launch(name, given, "ada").id).state == "done"
    dismiss_the_crew()
    for name in answers.STREAMS:
        append(open_stream(name), [records(name, FIRST - 1)])


def dismiss_the_crew():
    """And forget where the workspace was, which only a run that goes on would need."""
    queue = Queue()
    crew = [psutil.Process(each) for each in queue.crew()]
    for each in crew:
        each.kill()
    psutil.wait_procs(crew, 60)
    (queue.folder / "crew.txt").unlink()
    with closing(sqlite3.connect(queue.folder / "queue.sqlite")) as db:
        db.executescript("UPDATE runs SET workspace = 'workspace'; DELETE FROM crew; VACUUM")


def pack(home, file):
    """As it lies, with the hot stores, the copies and the standing query's state."""
    for database in home.rglob("*.sqlite"):
        with closing(sqlite3.connect(database)) as db:
            db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    with tarfile.open(file, "w:xz", format=tarfile.GNU_FORMAT) as packed:
        for each in (it for it in data_in(home) if it.parent.name != "locks"):
            (member := tarfile.TarInfo(each.relative_to(home).as_posix())).size = each.stat().st_size
            with each.open("rb") as content:
                packed.addfile(member, content)


def write_lab(lab, file):
    os.environ |= lab.variables | {"VASTREAM_NAMESPACE": dump.NAMESPACE}
    dump.clear()
    list(migrate(answers.STREAMS))
    for name in answers.STREAMS:
        # So that the cursor has a position in Kafka, and both topics hold something.
        stream = open_stream(name)
        garbage = pl.DataFrame([("simulator", 2, "it is no JSON", "{")], REJECTED, orient="row")
        append(stream, [Batch(stream.pipeline.schema.to_frame(), garbage)])
        work(stream)
        warm_hot(stream, stream.live())
        append(stream, [records(name, FIRST)])
    file.write_bytes(lzma.compress(json.dumps(dump.take()).encode()))
    found = {name: answers.of_stream(name) for name in answers.STREAMS}
    dump.clear()
    return found


def main():
    (folder := Path(__file__).with_name(version("vastream"))).mkdir()
    with TemporaryDirectory() as scratch:
        os.environ |= {"VASTREAM_HOME": str(home := Path(scratch, "home")), "LOGNAME": "ada"}
        write_streams()
        write_the_rest(Path(scratch))
        found = {"home": answers.of_home()}
        pack(home, folder / "home.tar.xz")
        back_up(folder / "backup.zip")
        found["lab"] = write_lab(
            Lab(Path(os.environ["VASTREAM_TEST_LAB"]).absolute()), folder / "lab.json.xz"
        )
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in found.items())
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
