import gzip
import io
import json
import random
import zipfile
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vastream.core.errors import InputError
from vastream.sources.posts import read_posts

ISO = "2024-03-14T12:00:00Z"
POST = {"id": "1", "time": ISO, "text": "café"}
LINE = json.dumps(POST, ensure_ascii=False).encode() + b"\n"
ROW = f'1,{ISO},"café\nouvert"\n'.encode()


def zipped(name):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(name, "x")
    return out.getvalue()


def parquet():
    out = io.BytesIO()
    pl.DataFrame([POST] * 3).write_parquet(out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b'{"time": "soon", "text": "a"}', "unreadable time"),
        (b'{"text": "a"}', "no time"),
        (b'{"time": 1710417600, "text": " "}', "no text"),
        (b'{"time": , "text": "a"}', "broken JSON"),
        (b'{"time": "20', "broken JSON: the line is cut off"),
        (b"Connection lost", "not a JSON object"),
        (b'{"time": 1710417600, "text": "\xe9"}', "invalid bytes"),
        (b'{"a":' + b"[" * 5000 + b"]" * 5000 + b"}", "JSON nested over 500 levels deep"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
@pytest.mark.parametrize("before", [0, 1500])
def test_bad_line_is_set_aside_with_its_number(read, bad, reason, before):
    posts, rejected = read(LINE * before + b"\n" + bad + b"\n" + LINE * 9)
    assert posts["text"].to_list() == ["café"] * (before + 9)
    assert rejected.rows() == [("posts", before + 2, reason, bad.decode(errors="replace")[:300])]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("2,soon,a\n", "unreadable time"),
        (f"2,{ISO},\n", "no text"),
        (f"2,{ISO},a,b\n", "more cells than the header has"),
        (f'2,{ISO},"never closed\n', "a quote is never closed"),
    ],
)
def test_bad_row_is_set_aside_with_its_line(read, bad, reason):
    posts, rejected = read(b"Title\n\nid,time,text\n" + ROW * 2 + bad.encode() + ROW)
    assert posts["text"].to_list() == ["café\nouvert"] * 3
    assert rejected.rows() == [("posts", 8, reason, bad.strip())]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (LINE * 3 + LINE[:-4], 4),
        (b"id,time,text\n" + ROW * 3 + ROW[:27], 8),
        (json.dumps([POST] * 4, indent=1)[:-20], 17),
        (json.dumps({"data": [POST] * 4}, indent=1)[:-20], 18),
    ],
)
def test_cut_off_file_keeps_its_whole_records(read, content, line):
    posts, rejected = read(content)
    assert posts.height == 3
    assert rejected["line"].to_list() == [line]


def test_object_left_open_does_not_swallow_the_rest_of_an_array(read):
    posts, rejected = read(json.dumps([POST] * 4, indent=1).replace("\n },", "\n ,", 1))
    assert posts.height == 3
    assert rejected.select("line", "reason").rows() == [(2, "broken JSON")]


def test_cut_off_gzip_keeps_its_whole_rows_and_says_so(read):
    texts = [f"{n**7} end" for n in range(500)]
    packed = gzip.compress(("time,text\n" + "".join(f"{ISO},{text}\n" for text in texts)).encode())
    posts, rejected = read(packed[:-300])
    assert 400 < posts.height < 500
    assert posts["text"].to_list() == texts[: posts.height]
    assert rejected.select("line", "reason").rows() == [
        (posts.height + 2, "cut off: the gzip data ends early")
    ]


@pytest.mark.parametrize(
    ("content", "format", "message"),
    [
        (random.Random(1).randbytes(3000), {}, "binary file"),
        (zipped("xl/workbook.xml"), {}, "Excel workbook.*CSV"),
        (zipped("posts.csv"), {}, "zip archive. Unpack"),
        ("<!DOCTYPE html><html>", {}, "HTML"),
        (parquet()[:-20], {}, "Parquet data is damaged"),
        (gzip.compress(LINE)[:10] + b"\xff" * 50, {}, "gzip data is damaged"),
        ("id,time,words\n1,2,3\n", {}, "no text column among id, time, words.*--text-column"),
        ([{"text": "a", "n": 1}], {}, "no time column among text, n.*--time-column"),
        (json.dumps({"data": [{"time": ISO, "words": "a"}]}), {}, "no text column among time, words"),
        (LINE, {"lat_column": "y"}, 'no column "y" among id, time, text.*--lat-column'),
        ("time,text\n01/01/2024,a\n03/04/2024,b\n", {}, 'line 3: "03/04/2024".*March or April.*--day-first'),
        ("time,text\n13/01/2024,a\n01/13/2024,b\n", {}, "line 2: .*day first.*line 3.*month first"),
        (
            f"time,text\n{ISO},a\nsoon,b\nlater,c\n",
            {},
            "line 3: unreadable time: soon,b. 2 of the 3.*--time-column",
        ),
        (f"time,text\n{ISO},Привет всем\n".encode("cp1251"), {}, "line 2: invalid bytes.*--encoding"),
        ("[" * 1000, {}, "limit of 500 levels"),
        ("[1, 2, 3]", {}, "not a JSON object"),
        (LINE, {"timezone": "Mars/Base"}, "not a time zone"),
        (LINE, {"encoding": "zip"}, "not an encoding"),
        ("a," * 20_000 + "\n", {}, "limit of 10,000 columns"),
    ],
    ids=lambda each: each[:30] if isinstance(each, str) else "",
)
def test_unreadable_file_is_refused_with_the_cure(read, content, format, message):
    with pytest.raises(InputError, match=message):
        read(content, **format)


@pytest.mark.parametrize("start", [b"", b"time,text\n", b'time,text\n"', LINE * 2, b'[{"text": "', b"["])
@pytest.mark.slow
def test_endless_line_is_refused(read, start):
    with pytest.raises(InputError, match="limit of"):
        read(gzip.compress(start) + gzip.compress(b"a" * 2**20) * 2000)


def test_every_file_is_checked_before_the_first_is_read(tmp_path):
    (tmp_path / "good").write_bytes(LINE)
    with pytest.raises(InputError, match="absent: no such file"):
        read_posts([tmp_path / "good", tmp_path / "absent"])
    with pytest.raises(InputError, match="is a folder"):
        read_posts([tmp_path])


PAGE = {
    "data": [POST | {"created_at": ISO, "geo": {"place_id": "p"}}] * 2,
    "includes": {"users": [{"id": "1"}]},
}
SEEDS = [
    LINE * 3,
    b"id,time,text\n" + ROW * 3,
    b'date;time;text;lat;lon\n14/03/2024;1:00 pm;"a";1,5;2\n' * 2,
    json.dumps([POST] * 3, indent=1).encode(),
    json.dumps(PAGE, indent=1).encode(),
    (json.dumps(PAGE) + "\n").encode() * 2,
    gzip.compress(LINE * 3, mtime=0),
]
SPLICES = st.binary(max_size=3) | st.sampled_from([bytes([byte]) for byte in b'"\\{}[],;:.\r\n\t#\x00 '])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(
    st.sampled_from(SEEDS), st.lists(st.tuples(st.integers(0, 500), st.integers(0, 9), SPLICES), max_size=5)
)
@pytest.mark.slow
def test_damaged_file_is_read_or_refused_but_never_crashes(read, content, edits):
    for position, length, splice in edits:
        at = position % (len(content) + 1)
        content = content[:at] + splice + content[at + length :]
    with suppress(InputError):
        posts, _ = read(content)
        assert posts.select("id", "time", "text").null_count().row(0) == (0, 0, 0)
