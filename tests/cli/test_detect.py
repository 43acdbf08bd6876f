import csv
import io
import random

import pytest

from vastream.cli.work import intake
from vastream.engines import head_start
from vastream.sources.files import decoding

DETECT = "events detect --window 1m --format jsonl"
FIELDS = {"window_start", "window_end", "event_id", "keywords", "post_ids", "lat", "lon", "place", "change"}


def test_events_have_the_promised_fields_and_nothing_is_stored(run, posts, home):
    ran = run(DETECT, posts)
    ids = {post["id"] for post in run("events read --format jsonl", posts).rows}
    for event in ran.rows:
        assert set(event) >= FIELDS
        assert len(event["post_ids"]) == event["posts"]
        assert set(event["post_ids"]) <= ids
        assert event["change"] in ("birth", "continue", "merge", "split")
    last = ran.rows[-1]
    assert (last["window_start"], last["window_end"]) == ("2024-03-04T12:01:00Z", "2024-03-04T12:02:00Z")
    assert ran.err == ""
    assert not home.exists()


def test_unknown_place_is_null(run):
    extras = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "juliett", "kilo"]
    texts = [f"zorblat quexil vundra {each}ish {each}ful {each}ly" for each in extras]
    texts += [f"{one}{other} {other}x{one}" for one in extras for other in extras]
    content = "time,text\n" + "".join(f"2024-03-04,{text}\n" for text in texts)
    (event,) = run(DETECT, "-", stdin=content.encode()).rows
    assert (event["lat"], event["lon"], event["place"]) == (None, None, None)


def test_csv_and_table_show_the_same_events(run, posts):
    rows = list(csv.DictReader(io.StringIO(run("events detect --window 1m --format csv", posts).out)))
    assert set(rows[0]) >= FIELDS
    lines = run("events detect --window 1m", posts).out.splitlines()[1:]
    for row, line in zip(rows, lines, strict=True):
        assert line.endswith(row["event_id"])
        # An 80-column terminal must not cut the keywords off.
        assert " ".join(row["keywords"].split()[:2]) in line[:80]


def test_posts_out_of_order_or_repeated_give_the_same_events(run, posts):
    lines = posts.read_bytes().splitlines(keepends=True)
    lines += lines[::3]
    random.Random(1).shuffle(lines)
    assert run(DETECT, "-", stdin=b"".join(lines)).rows == run(DETECT, posts).rows != []


def test_a_file_out_of_order_is_read_again_unless_it_has_changed(run, posts, tmp_path, monkeypatch):
    lines, expected = posts.read_bytes().splitlines(keepends=True), run(DETECT, posts).rows
    (file := tmp_path / "turned.jsonl").write_bytes(b"".join(lines[50:] + lines[:50]))
    monkeypatch.setattr(decoding, "CHUNK_BYTES", file.stat().st_size // 5)
    monkeypatch.setattr(head_start, "SLACK_BYTES", 0)
    assert run(DETECT, file).rows == expected

    def replaced(_):
        (new := tmp_path / "new").write_bytes(b"".join(lines[:5]))
        new.replace(file)

    monkeypatch.setattr(intake, "progress", replaced)
    ran = run(DETECT, file)
    assert (ran.code, ran.out, "turned.jsonl: changed while it was read" in ran.err) == (2, "", True)


def test_engine_and_partitions_do_not_change_events(run, posts):
    assert run(f"{DETECT} --engine local --partitions 7", posts).rows == run(DETECT, posts).rows


def test_set_changes_the_analysis_and_no_event_is_explained(run, posts):
    ran = run(f"{DETECT} --set event.min_posts=1000", posts)
    assert ran.rows == []
    assert "No event in" in ran.err


def test_settings_lists_values_that_set_accepts(run):
    listed = run("events settings --format jsonl").rows
    flags = [part for each in listed for part in ("--set", f"{each['key']}={each['value']}")]
    assert listed[0]["key"] == "window"
    assert run("events detect -", *flags).code == 0


@pytest.mark.slow
def test_saving_gives_the_same_events_and_saving_again_adds_nothing(run, posts):
    events = run(DETECT, posts).rows
    assert run(f"{DETECT} --save", posts).rows == events
    once = run("streams list --format jsonl").rows
    assert run(f"{DETECT} --save", posts).rows == events
    assert run("streams list --format jsonl").rows == once


@pytest.mark.parametrize("content", [b"", b"time,other\n2024-03-04,x\n"], ids=["empty", "no text"])
def test_refused_save_stores_nothing(run, home, content):
    assert run("events detect - --save", stdin=content).code == 2
    assert not home.exists()


def test_settings_of_a_failed_save_do_not_linger(run, posts):
    assert run("events detect --save --window 1m", posts, "-", stdin=bytes(100)).code == 2
    assert run("streams list --format jsonl").rows == []
    assert run("events detect --save", posts).code == 0
    assert [each["settings"] for each in run("streams versions posts --format jsonl").rows] == [[]]
