"""Every kind of file in a home is cut short, zeroed, overwritten, lost, or written by a later release."""

import json
import random
import shlex
import sqlite3
from contextlib import closing

import pytest

from tests.faults.disks import contents
from tests.releases import answers
from tests.releases.answers import RELEASES, recorded
from tests.releases.write import FIRST, records
from tests.toy.streams import work
from vastream.core.errors import VastreamError
from vastream.tasks.history import results
from vastream.tasks.ingest import append
from vastream.tasks.streams import open_stream
from vastream.tasks.system.integrity import damage

pytestmark = pytest.mark.slow


def overwritten(file, fill):
    """From a third on, so that it begins as it should."""
    data = file.read_bytes()
    file.write_bytes(data[: (kept := len(data) // 3)] + fill(len(data) - kept))


HARMS = {
    "cut": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "empty": lambda file: file.write_bytes(b""),
    "zeroed": lambda file: overwritten(file, bytes),
    "garbage": lambda file: overwritten(file, random.Random(1).randbytes),
    "missing": lambda file: file.unlink(),
}
# What cannot be made again, with what doctor advises and a command that reads all of it.
PRECIOUS = {
    "streams/gauges/archive.sqlite": ("vastream restore", "streams results gauges statuses"),
    "streams/gauges/series.sqlite": ("replay", "rivers export gauges"),
    "streams/gauges/log.sqlite": ("Move it away", "backup b.zip"),
    "streams/.workflows/queue.sqlite": ("Move it away", "workflow status"),
    "team/team.sqlite": ("vastream restore", "audit"),
    "tables/towns/table.json": ("Import the table again", "table info towns"),
    "tables/towns/*/0.values": ("Import the table again", "sql 'FROM towns'"),
    "tables/towns/*/1.codes": ("Import the table again", "sql 'FROM towns'"),
    "queries/busiest/query.json": ("query", "backup b.zip"),
    "sql/queries.json": ("delete it", "backup b.zip"),
}
# Nothing tells that there ever was one.
OPTIONAL = ("log.sqlite", "queue.sqlite", "team.sqlite", "queries.json")
DERIVED = (
    "streams/posts/hot.sqlite",
    "streams/posts/tables/records/table.json",
    "streams/posts/tables/records/*/*.values",
    "queries/busiest/checkpoint.json",
    "queries/busiest/runs/*",
    "queries/busiest/answer/*/*.codes",
)


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("pattern", PRECIOUS)
def test_damage_is_named_with_its_cure_and_nothing_more_is_lost(run, kept, pattern, harm):
    [file], (cure, line) = kept.glob(pattern), PRECIOUS[pattern]
    HARMS[harm](file)
    harmed = file.exists() and file.read_bytes()
    found = damage()
    if harm == "missing" and file.name in OPTIONAL:
        assert found == []
    else:
        assert any(str(file) in each and cure in each for each in found), found
    ran = run("", *shlex.split(line))
    assert harm == "missing" or (ran.code, f"{file} is damaged" in ran.err) == (1, True), ran.err
    assert harm == "missing" or file.read_bytes() == harmed
    assert results(open_stream("posts"), 1, "summary").height == 3


@pytest.mark.parametrize("harm", ["cut", "garbage", "missing"])
@pytest.mark.parametrize("pattern", DERIVED)
def test_what_is_derived_is_made_again(run, kept, pattern, harm):
    def ask():
        lines = ('SELECT count(DISTINCT id) AS n FROM "posts.records"', answers.QUERIES["standing"])
        return [run("sql --format jsonl", each) for each in lines] + [run("streams results posts summary")]

    files = list(kept.glob(pattern))
    assert files
    for file in files:
        HARMS[harm](file)
    for ran in ask():
        assert ran.code == 0 or "It will be rebuilt" in ran.err, ran.err
    posts, standing, summary = ask()
    expected = recorded(RELEASES[-1])["home"]["sql"]
    assert [[list(row.values()) for row in each.rows] for each in (posts, standing)] == [
        expected["copy"],
        expected["standing"],
    ]
    assert (len(summary.out.splitlines()), damage()) == (4, [])


def test_the_advice_for_a_log_and_a_series_works(run, kept):
    before = run("rivers export gauges").out
    for name in ("series", "hot"):
        (kept / f"streams/gauges/{name}.sqlite").unlink()
    version = run("streams replay gauges").out.strip()
    assert run("streams promote gauges", version).code == 0
    assert (run("rivers export gauges").out, damage()) == (before, [])
    (kept / "streams/posts/log.sqlite").unlink()
    had, coming = (stream := open_stream("posts")).cursor().records, records("posts", FIRST)
    append(stream, [coming])
    work(stream)
    assert stream.cursor().records == had + coming.records.height


def test_damaged_stream_is_told_of_and_hides_no_other(run, kept, caplog):
    with closing(sqlite3.connect(file := kept / "streams/posts/archive.sqlite")) as db, db:
        db.execute("UPDATE documents SET document = '{\"records\": \"x\"}' WHERE key = 'cursor'")
    assert "gauges" in run("streams list").out
    assert 'The stream "posts" cannot be opened' in caplog.text
    assert "vastream doctor" in run("streams age posts").err
    assert [str(file) in each for each in damage()] == [True]


@pytest.mark.parametrize("text", [b"profile = ", bytes(40), b"\xff\xfe\x80"])
def test_damaged_toml_is_named(run, kept, text):
    (file := kept / "lab/addresses.toml").parent.mkdir()
    file.write_bytes(text)
    ran = run("streams list")
    assert (ran.code, f"{file}: cannot be read as TOML" in ran.err) == (2, True), ran.err


@pytest.mark.parametrize(
    "name",
    [
        *(f"streams/gauges/{each}.sqlite" for each in ("archive", "log", "series")),
        "streams/.workflows/queue.sqlite",
        "team/team.sqlite",
        "tables/towns/table.json",
        "streams/posts/tables/records/table.json",
        "queries/busiest/query.json",
        "queries/busiest/checkpoint.json",
        "sql/queries.json",
    ],
)
def test_newer_format_is_refused_untouched(run, kept, tmp_path, name):
    if (file := kept / name).suffix == ".json":
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    else:
        # As a later release leaves it when it is killed: its last write is still in the write-ahead log.
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA user_version = 2")
            left = contents(file.parent)
        for each in (file, file.with_name(f"{file.name}-wal")):
            each.write_bytes(left[each])

    def own():
        return {
            path: data
            for path, data in contents(file.parent).items()
            if path.name in (file.name, f"{file.name}-wal")
        }

    before = own()
    with pytest.raises(VastreamError, match=r"has format 2.*Upgrade"):
        answers.of_home()
    (tmp_path / "t.csv").write_text("a\n1\n")
    for line in ("table import t.csv --name towns", "streams age gauges", "backup b.zip"):
        assert run(line).code in (0, 1)
    assert own() == before
