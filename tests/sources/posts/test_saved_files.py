import csv
import gzip
import io
import json
import sys
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vastream.sources.posts import read_posts

ISO = "2024-03-14T12:00:00Z"
TIME = datetime(2024, 3, 14, 12, tzinfo=UTC)
RECORDS = [
    {"id": "007", "time": ISO, "text": 'café, "open"\nagain; {[', "author": "ann", "lat": 48.85, "lon": 2.35},
    {"id": "1234567890123456789", "time": ISO, "text": "NA", "author": None, "lat": None, "lon": None},
    {"id": "3", "time": ISO, "text": "=SUM(<script>&amp; \\", "author": "bob", "lat": -1.5, "lon": 30.0},
]
EXPECTED = [tuple((record | {"time": TIME}).values()) for record in RECORDS]


def as_csv(records=RECORDS, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(records[0]), **dialect)
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue()


def as_lines(records=RECORDS):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def as_parquet(records=RECORDS):
    out = io.BytesIO()
    pl.DataFrame(records).write_parquet(out)
    return out.getvalue()


HEADER, BODY = as_csv().split("\r\n", 1)
SAVED = {
    "lines": as_lines(),
    "lines, CRLF and blanks": as_lines().replace("\n", "\r\n\r\n"),
    "lines under a comment": "# export\n" + as_lines(),
    "lines with commas": as_lines().replace("}\n", "},\n"),
    "array": json.dumps(RECORDS),
    "pretty array": json.dumps(RECORDS, indent=2),
    "code fence": f"```json\n{json.dumps(RECORDS, indent=2)}\n```\n",
    "pretty objects": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped": json.dumps({"count": 3, "message": "ok", "data": RECORDS}, indent=2),
    "wrapped twice": json.dumps({"response": {"docs": RECORDS}}),
    "enveloped": as_lines([{"_index": "i", "_source": record} for record in RECORDS]),
    "csv": as_csv(),
    "tabs": as_csv(delimiter="\t"),
    "semicolons and decimal commas": as_csv(delimiter=";").replace(".", ","),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "old Mac": as_csv(lineterminator="\r").replace("\n", "\r"),
    "titles": "Posts, March\n# by: me\n,,,,,\n\n" + as_csv() + ",,,,,\n\n",
    "units": f"Post ID,Created At (UTC),TEXT, User Name ,Latitude [deg],Lng\n,UTC,,,deg,deg\n{BODY}",
    "header repeated": as_csv(RECORDS[:1]) + as_csv(RECORDS[1:]),
    "mark": as_csv().encode("utf-8-sig"),
    "utf-16": as_csv(delimiter="\t").encode("utf-16"),
    "utf-16 unmarked": as_lines().encode("utf-16-be"),
    "windows-1252": as_csv().encode("cp1252"),
    "gzip": gzip.compress(as_csv().encode()),
    "parquet": as_parquet(),
    "parquet with times": as_parquet([record | {"time": TIME} for record in RECORDS]),
    "parquet in gzip": gzip.compress(as_parquet()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_posts(read, form):
    posts, rejected = read(SAVED[form], "misnamed.txt")
    assert posts.rows() == [(*post, "misnamed.txt") for post in EXPECTED]
    assert rejected.is_empty()


@pytest.mark.parametrize("form", ["gzip", "parquet"])
def test_dash_is_standard_input(monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED[form])))
    assert next(read_posts(["-"])).records.rows() == [(*post, "stdin") for post in EXPECTED]


@pytest.mark.parametrize("content", ["", " \n\n", "[]", "id,time,text\n", gzip.compress(b"", mtime=0)])
def test_empty_file_has_no_posts(read, content):
    assert [frame.height for frame in read(content)] == [0, 0]


@pytest.mark.parametrize(
    "save",
    [as_lines, as_csv, json.dumps, lambda records: json.dumps({"data": records, "meta": {"n": 1}}, indent=1)],
)
def test_blocks_may_end_anywhere(read, small_blocks, save, tmp_path):
    records = [RECORDS[0] | {"id": str(n), "text": "é😀\n" * (n % 9) + f'"{n}"'} for n in range(120)]
    records[100]["time"] = "soon"
    content = save(records)
    posts, rejected = read(content)
    assert posts["text"].to_list() == [record["text"] for record in records if record["time"] == ISO]
    start = content.index("100,soon") if save is as_csv else content.rindex("{", 0, content.index("soon"))
    assert rejected["line"].to_list() == [content.count("\n", 0, start) + 1]
    assert len(list(read_posts([tmp_path / "posts"]))) > 5


def test_other_encodings_are_read_when_named(read):
    content = f"time,text\n{ISO},Привет мир\n".encode("cp1251")
    assert read(content, encoding="cp1251")[0]["text"].to_list() == ["Привет мир"]


def test_loose_quotes_are_kept(read):
    rows = ['a 5" nail', '"Run" he said', '"say \\"hi\\", then go"', "#flood"]
    posts, _ = read("text,time\n" + "".join(f"{row},{ISO}\n" for row in rows))
    assert posts["text"].to_list() == ['a 5" nail', '"Run" he said', 'say "hi", then go', "#flood"]


def test_columns_can_be_named(read):
    record = {"k": 1, "at": {"when": ISO}, "words": "hi", "text": "no", "by": "ann", "y": 1, "x": 2}
    names = {"id": "k", "time": "at.when", "text": "Words", "author": "by", "lat": "y", "lon": "x"}
    posts, _ = read([record], **{f"{role}_column": name for role, name in names.items()})
    assert posts.rows() == [("1", TIME, "hi", "ann", 1, 2, "posts")]


def test_date_and_time_may_be_two_columns(read):
    posts, _ = read("Date;Time;Text\n14.03.2024;13:00;hi\n", timezone="Europe/Paris")
    assert posts["time"].to_list() == [TIME]


def test_header_may_name_the_zone(read):
    assert read("time (EST),text\n2024-03-14 07:00,hi\n")[0]["time"].to_list() == [TIME]


def test_day_order_is_settled_by_a_later_block(read, small_blocks):
    posts, _ = read("time,text\n" + "01/03/2024 12:00,hi\n" * 200 + "14/03/2024 12:00,hi\n")
    assert posts["time"].unique().sort().to_list() == [TIME.replace(day=1), TIME]


def test_ids_keep_their_digits(read):
    ids = [1234567890123456789, "0042", 2**64 + 1, 10**50]
    assert read([{"id": id, "time": ISO, "text": "hi"} for id in ids])[0]["id"].to_list() == list(
        map(str, ids)
    )


@pytest.mark.parametrize("id", ["1.0E+18", "1,23457E+18", "1234567890123450000", "", "NULL"])
def test_lost_ids_do_not_make_distinct_posts_one(read, id):
    rows = [f"{id};{ISO};{text}\n" for text in ("a", "b", "a")]
    ids = read("id;time;text\n" + "".join(rows))[0]["id"].to_list()
    assert ids[0] == ids[2] != ids[1]
    assert read("id;time;text\n" + rows[1] + rows[0])[0]["id"].to_list() == [ids[1], ids[0]]


@pytest.mark.parametrize("save", [as_lines, as_parquet])
def test_ids_saved_as_floats_do_not_make_distinct_posts_one(read, save):
    assert read(save([{"id": 1.2e18, "time": ISO, "text": text} for text in "ab"]))[0]["id"].n_unique() == 2


@pytest.mark.parametrize(
    "late",
    [
        {"lat": 48.85, "lon": 2.35},
        {"Latitude": "48,85", "Longitude": "2.35 E"},
        {"geo": {"lat": 48.85, "lng": 2.35}},
        {"coordinates": [2.35, 48.85]},
        {"geometry": {"type": "Point", "coordinates": [2.35, 48.85]}},
    ],
)
def test_position_of_one_post_among_many_is_found(read, late):
    plain = {"id": 1, "time": ISO, "text": "hi"}
    posts, _ = read([plain] * 777 + [plain | late] + [plain] * 222)
    assert posts.select("lat", "lon").drop_nulls().rows() == [(48.85, 2.35)]


@pytest.mark.parametrize("position", ["91,10", "10,-9999", "here,10", "10,", "NaN,NaN", "0,0"])
def test_junk_position_is_dropped_and_the_post_kept(read, position):
    posts, _ = read(f"time,text,lat,lon\n{ISO},hi,{position}\n")
    assert posts.select("text", "lat", "lon").rows() == [("hi", None, None)]


def test_what_python_and_cut_emoji_leave_in_json_is_read(read):
    posts, rejected = read(
        [{"time": ISO, "text": text, "lat": float("nan")} for text in ("a\ud83d", "\ude00b")]
    )
    assert posts["text"].to_list() == ["a\ufffd", "\ufffdb"]
    assert rejected.is_empty()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 10**19).map(lambda number: f"0{number}7"),
            st.datetimes(datetime(1980, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
            st.text(
                st.characters(codec="utf-8", exclude_characters="\x00") | st.sampled_from('",;\t\r\n\\{}[]#')
            ).filter(str.strip),
        ),
        min_size=1,
    ),
    st.sampled_from(
        [as_lines, as_csv, as_parquet, json.dumps, lambda records: json.dumps({"posts": records}, indent=1)]
    ),
)
@pytest.mark.slow
def test_what_is_saved_is_read_back(read, posts, save):
    records = [{"id": id, "time": time.isoformat(), "text": text} for id, time, text in posts]
    assert read(save(records))[0].select("id", "time", "text").rows() == posts


def test_real_posts_are_all_read(shared):
    file = shared / "data/posts/crises.jsonl.gz"
    posts = pl.concat(batch.records for batch in read_posts([file]))
    assert posts.select("id", "text").equals(pl.read_ndjson(file).select("id", "text"))


def test_ids_lose_what_spreadsheets_add(read):
    rows = "".join(f"{id};{ISO};hi\n" for id in ("1234567890123456789.0", "'007", '="008"', " 9 "))
    assert read("id;time;text\n" + rows)[0]["id"].to_list() == ["1234567890123456789", "007", "008", "9"]


def test_authors_description_is_not_taken_for_a_missing_text(read):
    posts, rejected = read([*RECORDS, {"time": ISO, "user": {"description": "a bio"}}])
    assert (posts.height, rejected["reason"].to_list()) == (3, ["no text"])


@pytest.mark.parametrize("save", [as_lines, as_csv, as_parquet])
def test_column_named_like_a_pattern_is_harmless(read, save):
    posts, _ = read(save([{"^id$": "x", "*": "y", "time": ISO, "text": "hi"}]))
    assert posts["text"].to_list() == ["hi"]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("head", "blank", "tail"),
    [
        ("time,text\n2024-03-14,a\n", "\n", "2024-03-14,b\nsoon,c\n"),
        ("time,text\n2024-03-14,a\n", " ,\r\n", "2024-03-14,b\nsoon,c\n"),
        ('{"time": "2024-03-14", "text": "a"}\n' * 2, " \r\n", '{"time": "2024-03-14", "text": "b"}\n{"time'),
        ('[\n{"time": "2024-03-14", "text": "a"},\n', "\n", '{"time": "2024-03-14", "text": "b"},\n{"time'),
    ],
    ids=["CSV", "empty cells", "JSON Lines", "array"],
)
def test_run_of_blank_lines_longer_than_a_record_is_passed_over_and_counted(read, head, blank, tail):
    posts, rejected = read(head + blank * 5000 + tail)
    assert posts["text"][-2:].to_list() == ["a", "b"]
    assert rejected["line"].to_list() == [5004]


@pytest.mark.parametrize("lat", ["－１２．５", "12.5-"])
def test_position_may_have_full_width_digits_or_a_trailing_minus(read, lat):
    posts, _ = read(f"time,text,lat,lon\n2024-03-14,a,{lat},3\n")
    assert posts["lat"].to_list() == [-12.5]
