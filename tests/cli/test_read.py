import csv
import gzip
import io
import re
import sys
from pathlib import Path

import polars as pl
import pytest

CSV = "id,time,text\n007,2024-03-14 14:05:00+01:00,Séisme à Lima\n".encode()
POST = {"id": "007", "time": "2024-03-14T13:05:00Z", "text": "Séisme à Lima"}
SIMULATE = "events simulate --rate 200 --minutes 2 --format jsonl"


@pytest.mark.parametrize("content", [CSV, gzip.compress(CSV)], ids=["plain", "gzip"])
@pytest.mark.parametrize("file", ["posts.csv", "-"])
def test_files_and_standard_input_give_text_ids_and_utc_times(run, home, file, content):
    Path("posts.csv").write_bytes(content)
    ran = run("events read --format jsonl", file, stdin=content)
    assert (ran.rows, ran.err) == ([POST], "")
    assert not home.exists()


def test_table_is_the_default_and_csv_has_every_field(run):
    assert run("events read -", stdin=CSV).out.splitlines() == [
        "id   time                  text",
        "007  2024-03-14T13:05:00Z  Séisme à Lima",
    ]
    rows = csv.DictReader(io.StringIO(run("events read - --format csv", stdin=CSV).out))
    assert list(rows) == [POST | {"author": "", "lat": "", "lon": ""}]


def test_several_files_share_one_header(run):
    Path("a.csv").write_bytes(CSV)
    assert len(run("events read a.csv a.csv --format csv").out.splitlines()) == 3


def test_flags_name_columns_zone_day_order_and_encoding(run):
    flags = (
        "--id-column a --time-column b --text-column c --author-column d --lat-column e --lon-column f "
        "--timezone Europe/Paris --day-first --encoding cp1251"
    )
    content = "a,b,c,d,e,f\n1,03/04/2024 12:00,привет,ana,1.5,2.5\n".encode("cp1251")
    assert run(f"events read - --format jsonl {flags}", stdin=content).rows == [
        {"id": "1", "time": "2024-04-03T10:00:00Z", "text": "привет", "author": "ana", "lat": 1.5, "lon": 2.5}
    ]


def test_empty_input_succeeds_and_says_so(run):
    ran = run("events read - --format csv")
    assert (ran.code, ran.out, ran.err) == (0, "id,time,text,author,lat,lon\n", "There are no posts.\n")


def test_text_that_looks_like_a_null_field_is_kept(run):
    content = b'time,text\n2024-03-14,"a,""lat"":null"\n'
    assert run("events read - --format jsonl", stdin=content).rows[0]["text"] == 'a,"lat":null'


def test_only_a_terminal_gets_progress_and_clipped_lines(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "32")
    assert run("events read -", stdin=CSV).out.endswith("Lima\n")
    for each in (sys.stdout, sys.stderr):
        monkeypatch.setattr(each, "isatty", lambda: True)
    ran = run("events read -", stdin=CSV)
    assert ran.out.endswith("Z  Séis…\n")
    assert re.search(r"Read 1 records(\r\x1b\[K)+\Z", ran.err)


def test_simulated_posts_depend_on_the_seed_alone(run):
    first, again, other = (run(SIMULATE, "--seed", seed).out for seed in (1, 1, 2))
    assert first == again != other


def test_simulated_posts_open_in_plain_polars_and_read_back_unchanged(run):
    written = run(SIMULATE).out
    assert ":null" not in written
    assert '"lat":' in written
    assert pl.read_ndjson(written.encode()).columns[:3] == ["id", "time", "text"]
    assert run("events read - --format jsonl", stdin=written.encode()).out == written


def test_truth_names_the_posts_of_each_planted_story(run):
    ids = {post["id"] for post in run(SIMULATE, "--truth", "truth.jsonl").rows}
    planted = set(pl.read_ndjson("truth.jsonl")["post_ids"].drop_nulls().explode())
    assert set() < planted < ids
