import csv
import io
import re
from pathlib import Path

import pytest

GOOD = b"id,time,text\n1,2024-03-14,one\n2,2024-03-14,two\n"
LINE = b'{"time": "2024-03-14", "text": "one"}\n'
OBEYED = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
HOSTILE = "[bold]a[/] <script>b</script> \x1b[31mc\x1b]0;title\x07 \x9b2J"


@pytest.mark.parametrize("command", ["read", "detect"])
@pytest.mark.parametrize(
    ("content", "where", "cure"),
    [
        (None, "in: no such file", "Check the path"),
        (b"# title\nid,time,other\n1,2024-03-14,x\n", "in, line 2: no text column", "--text-column"),
        (
            b'\n{"time": "2024-03-14"}\n{"time": "2024-03-15"}\n',
            "in, line 2: no text column",
            "--text-column",
        ),
        (b"time,text\nyesterday,x\n", "in, line 2: unreadable time", "--time-column"),
        (b"time,text\n03/04/2024,x\n", 'in, line 2: "03/04/2024" could be', "--day-first"),
        (LINE[:-9], "in, line 1: broken JSON", "export it again"),
        (bytes(range(256)) * 9, "in: is a binary file", "Pass JSON, CSV or Parquet"),
    ],
    ids=["missing", "no text in CSV", "no text in JSON", "time", "day order", "cut off", "binary"],
)
def test_bad_file_exits_2_with_file_line_and_cure(run, command, content, where, cure):
    if content:
        Path("in").write_bytes(content)
    ran = run(f"events {command} in --format csv")
    assert (ran.code, ran.out) == (2, "")
    assert ran.err.startswith(f"Error: {where}")
    assert cure in ran.err


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("events detect - --set burst.min_raito=6", "Did you mean burst.min_ratio?"),
        ("events detect - --set burst.min_ratio=0", "from 1 to 1000"),
        ("events detect - --set burst.min_ratio", "KEY=VALUE"),
        ("events detect - --window 5", "such as 90s"),
        ("events detect - --engine other", "--engine"),
        ("events detect - --stream mine", "Add --save"),
        ("events detect - --save --stream ../up", "cannot name a stream"),
        ("events detect - --save --stream=", "cannot name a stream"),
        ("events detect - --save --set nothing=1", "unknown setting"),
        ("events read - --timezone Mars", "Europe/Paris"),
        ("events read - --format xml", "--format"),
        ("events read - --rejected nowhere/bad.csv", "Check its path"),
        ("events read .", "is a folder"),
        ("events read", "Missing argument"),
        ("events simulate --rate 0", "more than 0"),
        ("events simulate --beat soon", "--beat"),
        ("events simulate --truth nowhere/truth", "Check its path"),
        ("events why nothing word", 'no stream "nothing"'),
        ("streams versions nothing", 'no stream "nothing"'),
        ("streams replay nothing --start 03/04/2024", "2024-03-04 17:30"),
        ("streams replay nothing --end 0001-01-01T00:00+05:00", "1800 to 2999"),
    ],
)
def test_bad_usage_exits_2_with_the_cure_and_stores_nothing(run, home, line, said):
    ran = run(line, stdin=GOOD)
    assert (ran.code, ran.out) == (2, "")
    assert said in re.sub(r"\x1b\[[\d;]*m", "", ran.err)
    assert not home.exists()


def test_closed_standard_input_is_bad_usage(run):
    assert run("events read -", stdin=None).code == 2


@pytest.mark.parametrize(
    ("content", "said"),
    [(GOOD + b"3,soon,three\n", "line 4: unreadable time"), (LINE * 2 + LINE[:-9], "line 3: broken JSON")],
)
def test_few_bad_records_are_set_aside_counted_and_kept_on_request(run, content, said):
    ran = run("events read - --format jsonl --rejected bad.csv", stdin=content)
    assert len(ran.rows) == 2
    assert f"stdin, {said}" in ran.err
    assert "1 of 3 records were set aside" in ran.err
    (kept,) = csv.DictReader(io.StringIO(Path("bad.csv").read_text()))
    assert content.strip().endswith(kept["raw"].encode())


def test_rejected_never_overwrites_an_input(run):
    Path("in").write_bytes(GOOD)
    assert run("events read in --rejected ./in").code == 2
    assert Path("in").read_bytes() == GOOD


@pytest.mark.parametrize("format", ["table", "csv", "jsonl"])
def test_markup_stays_text_and_no_escape_code_reaches_the_terminal(run, format):
    content = f"time,text\n2024-03-14,{HOSTILE}\n".encode()
    ran = run("events read - --format", format, stdin=content)
    assert "[bold]a[/] <script>b</script>" in ran.out
    assert not OBEYED.search(ran.out)
    assert format != "jsonl" or ran.rows[0]["text"] == HOSTILE


@pytest.mark.parametrize("good", [b"id,time,text\n", GOOD], ids=["refused", "set aside"])
def test_no_escape_code_reaches_messages_or_rejected_records(run, good):
    Path("\x1b[2J").write_bytes(good + f"3,soon,{HOSTILE}\n".encode())
    ran = run("events read --rejected bad.csv", "\x1b[2J")
    assert "unreadable time" in ran.err
    assert not OBEYED.search(ran.err + Path("bad.csv").read_text(encoding="utf-8"))


@pytest.mark.parametrize("formula", ["=SUM(A1)", "+1+1", "-1+1", "@SUM(A1)"])
def test_formula_is_text_in_csv_and_unchanged_in_a_table(run, formula):
    content = f"time,text,author\n2024-03-14,{formula},{formula}\n".encode()
    (row,) = csv.DictReader(io.StringIO(run("events read - --format csv", stdin=content).out))
    assert row["text"] == row["author"] == f"'{formula}"
    assert run("events read -", stdin=content).out.endswith(f"  {formula}\n")
