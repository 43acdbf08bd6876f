"""Whatever a parser is given, it gives a result or one of the project's own errors.

For a longer search: VASTREAM_TEST_EXAMPLES=2000 pytest tests/sources/test_fuzz.py
"""

import csv
import html
import io
import json
import os
from contextlib import nullcontext, suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from types import SimpleNamespace
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vastream.core.errors import InputError
from vastream.core.records import POSTS, READINGS, STATIONS
from vastream.core.windows import format_duration, parse_duration
from vastream.rivers.attributes import ATTRIBUTES
from vastream.sources import camera
from vastream.sources.calling import CallFailed, Reply
from vastream.sources.feeds import KINDS, Line, syndication
from vastream.sources.feeds.messages import decoded
from vastream.sources.feeds.posted import Posted
from vastream.sources.files.numbers import NumberReader, parse_degrees
from vastream.sources.files.table import read_table
from vastream.sources.files.times import EARLIEST, LATEST, TimeReader
from vastream.sources.posts import read_posts
from vastream.sources.posts.markup import html_to_text
from vastream.sources.readings import read_readings, read_stations
from vastream.sources.readings.parameters import identify
from vastream.sources.readings.titles import known_zone, zone_of_column
from vastream.sources.readings.units import conversion
from vastream.sources.tables.cells import TableFormat
from vastream.sources.tables.reader import open_files
from vastream.tasks.workspace import load_pipeline

fuzzed = settings(max_examples=int(os.environ.get("VASTREAM_TEST_EXAMPLES", 12)))

ISO = "2024-03-14T12:00:00Z"
POST = {"id": "1", "created_at": ISO, "text": "café", "geo": {"place_id": "p"}, "coordinates": [1.5, 2]}
PAGE = {
    "data": [POST] * 2,
    "includes": {"users": [{"id": "1"}], "places": [{"id": "p", "geo": {"bbox": [1, 2, 1, 2]}}]},
}
FEATURE = {
    "geometry": {"coordinates": [-90.1, 30]},
    "properties": {"monitoring_location_id": "USGS-01", "time": ISO, "parameter_code": "00060", "value": "5"},
}
SERIES = {
    "sourceInfo": {"siteCode": [{"value": "01"}]},
    "variable": {
        "variableCode": [{"value": "00060"}],
        "unit": {"unitCode": "ft3/s"},
        "noDataValue": -999999.0,
    },
    "values": [
        {"value": [{"value": "5", "qualifiers": ["P"], "dateTime": ISO}], "method": [{"methodID": 7}]}
    ],
}
READING = {"station": "a", "time": ISO, "attribute": "ph", "value": 7, "unit": "pH"}
JSON_FEED = {
    "items": [
        {
            "id": "1",
            "title": "a",
            "content_html": "<p>b</p>",
            "date_published": ISO,
            "authors": [{"name": "c"}],
        }
    ]
}
RSS = '<rss version="2.0"><channel><item><title>a &amp; b</title>'
RSS += "<pubDate>Thu, 14 Mar 2024 12:00:00 GMT</pubDate></item></channel></rss>"
RDB = "# USGS\nagency_cd\tsite_no\tdatetime\ttz_cd\t1_00060\t1_00060_cd\n5s\t15s\t20d\t6s\t14n\t10s\n"
RDB += "USGS\t01\t2024-11-03 01:30\tCDT\t5\tP\nUSGS\t01\t2024-11-03 01:30\tCST\tIce\tP\n"
TOA5 = '"TOA5","Mill","CR1000"\n"TIMESTAMP","RECORD","Temp_Avg","Lvl"\n'
TOA5 += '"TS","RN","Deg C","ft"\n"","","Avg","Smp"\n'
TOA5 += '"2024-03-14 12:00:00",1,8.5,"NAN"\n"2024-03-14 12:15:00",2,8.6,1.2\n'
WIDE = "Time Zone: MST/MDT\nDate;Time;Flow (cfs);Flow_cd;pH\n"
WIDE += "14.03.2024;12:00;1.234,5;A;<7\n15.03.2024;1215;2,5;;7,1\n"
LONG = "station,time,parameter,value,unit,last_modified\n"
LONG += f"a,{ISO},discharge,1,cfs,{ISO}\nb,{ISO},temp,50,F,\n"
PARTS = "year,month,day,hour,minute,tz,ph\n"
PARTS += "2024,3,10,2,30,America/Denver,7\n2024,3,10,3,30,MST,7\n2024,3,10,4,0,,7\n"
TABLE = 'Title\n\nid,when,n,x,ok\n,,kg,,\n007,14/03/2024,"1,200",1.5,true\n8,15/03/2024 12:00,3,"a\nb",\n'
SITES = "station,name,lat,lon,downstream\na,Weir,41°30'N,-111.5,b\nb,Mouth,,,\n"

TOKENS = [
    *'"\\{}[](),;:|.\r\n\t#-+*^$%<>&=/ 0\x00\ufeff\ufdd0٣²İ',
    *(
        "",
        "null",
        "NaN",
        "inf",
        "1e999",
        "9" * 20,
        "-1",
        '""',
        "line",
        "raw",
        "time",
        "value",
        "row",
        "\\ud800",
    ),
    *("0000", "31", "24:00", "pm", "+23:59", "GMT", "Feb", "1800-01-01", "2999-12-31", "&#0;", "&#x110000;"),
]
tokens = st.sampled_from(TOKENS)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | tokens | st.text(max_size=8)
values = st.recursive(
    scalars, lambda it: st.lists(it, max_size=2) | st.dictionaries(tokens, it, max_size=2), max_leaves=4
)


@st.composite
def edited(draw, *seeds):
    text = draw(st.sampled_from(seeds))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.sampled_from(range(len(text) + 1)))
        put = draw(tokens | st.just(text[at // 2 : at]))
        text = text[:at] + put + text[at + draw(st.sampled_from([0, 0, 1, 2, 5, 20])) :]
    return text


@st.composite
def reshaped(draw, value):
    """With one value, at any depth, replaced."""
    if not isinstance(value, dict | list) or not draw(st.sampled_from([1, 1, 1, 1, 0])):
        return draw(values)
    key, copy = (
        draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))),
        value.copy(),
    )
    copy[key] = draw(reshaped(value[key]))
    return copy


def json_like(*seeds):
    texts = [text for each in seeds for text in (json.dumps(each, indent=1), (json.dumps(each) + "\n") * 2)]
    return edited(*texts) | st.sampled_from(seeds).flatmap(reshaped).map(json.dumps)


def read(text, reader):
    """None if it is refused."""
    with TemporaryDirectory() as folder, suppress(InputError):
        (file := Path(folder, "fuzzed")).write_bytes(text.encode())
        return reader(file)
    return None


def column(cells):
    return pl.Series(cells, dtype=pl.String), pl.int_range(len(cells), eager=True)


def line(pipeline):
    return Line("feed", load_pipeline(pipeline), Event())


@fuzzed
@given(
    st.lists(st.tuples(st.text(',;|\t"\n a#'), st.text(',;|\t"\n a')), min_size=1), st.sampled_from(",;\t|")
)
def test_delimited_text_gives_back_the_cells_that_were_written(rows, separator):
    rows = [(str(at), *cells) for at, cells in enumerate(rows)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("id", "a", "b"), *rows])

    def cells(file):
        blocks = read_table(file, expected={"id", "a", "b"})
        return pl.concat(each.read(["id", "a", "b"]) for each in blocks).fill_null("")

    assert read(text.getvalue(), cells).rows() == [(*each, "") for each in rows]


@fuzzed
@given(st.lists(st.tuples(st.text('{}[]"\\,\n é'), values), min_size=1), st.sampled_from([None, 0, 2]))
def test_json_records_are_cut_where_they_end(records, indent):
    text = json.dumps([{"more": more, "text": text} for text, more in records], indent=indent)
    found = read(text, lambda file: pl.concat(each.read(["text"]) for each in read_table(file)))
    assert found.rows() == [(text, None) for text, _ in records]


@fuzzed
@given(
    json_like(POST, PAGE, [POST] * 2) | edited('date;time;text;lat;lon\n14/03/2024;1:00 pm;"a\nb";1,5;2\n')
)
def test_posts_are_whole_or_refused(text):
    for batch in read(text, lambda file: list(read_posts([file]))) or ():
        assert batch.records.schema == POSTS
        assert batch.records.select("id", "time", "text").null_count().row(0) == (0, 0, 0)


GAUGES = {
    "rdb": edited(RDB, RDB * 2),
    "toa5": edited(TOA5),
    "tables": edited(WIDE, LONG, PARTS),
    "waterml": json_like({"value": {"timeSeries": [SERIES]}}),
    "json": json_like({"features": [FEATURE] * 2}, READING),
}


@pytest.mark.parametrize("kind", GAUGES)
@fuzzed
@given(st.data())
def test_readings_are_whole_or_refused(kind, data):
    for batch in read(data.draw(GAUGES[kind]), lambda file: list(read_readings([file]))) or ():
        assert batch.records.schema == READINGS
        assert batch.records.select("station", "time", "value").null_count().row(0) == (0, 0, 0)
        assert batch.records["value"].is_finite().all()


@fuzzed
@given(edited(SITES) | json_like({"features": [FEATURE]}))
def test_stations_are_on_the_globe_or_refused(text):
    if (stations := read(text, read_stations)) is not None:
        assert stations.schema == STATIONS
        assert (stations["lat"].abs() <= 90).all()


@fuzzed
@given(edited(TABLE) | json_like(POST))
def test_a_table_has_the_rows_and_types_that_it_states(text):
    def check(file):
        with open_files([file], TableFormat(), lambda _: None) as table:
            parts = list(table.parts(list(table.columns)))
        assert sum(map(len, parts)) == table.rows
        assert all(each.schema == table.schema for each in parts)

    read(text, check)


SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S%z",
    "%a %b %d %H:%M:%S %z %Y",
    "%d.%m.%Y %H:%M:%S %z",
    "%d %B %Y, %I:%M:%S %p %z",
]
zones = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
times = st.datetimes(datetime(1801, 1, 1), datetime(2998, 1, 1), timezones=zones)  # noqa: DTZ001


@fuzzed
@given(st.lists(st.tuples(times, st.sampled_from(SPELLINGS))))
def test_times_in_any_mix_of_spellings_come_back(written):
    found = TimeReader("", day_first=True).read(*column([time.strftime(how) for time, how in written]))
    assert found.to_list() == [time.replace(microsecond=0).astimezone(UTC) for time, _ in written]


@fuzzed
@given(
    st.lists(
        edited(
            ISO,
            "2024-03-14 12:00:00",
            "3/14/24 1:05 PM EST",
            "Thu Mar 14 13:05:00 +0000 2024",
            "1710417600",
            "45365.5",
        )
    ),
    st.sampled_from([None, "America/Denver", "+14:00"]),
)
def test_any_other_time_is_plausible_or_unread(cells, zone):
    with suppress(InputError):
        assert TimeReader("").read(*column(cells), zone).is_between(EARLIEST, LATEST).all()


@fuzzed
@given(
    st.lists(st.integers(-(10**12), 10**12)),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.lists(edited("-1.234,5", "33°9'S")),
)
def test_numbers_come_back_whatever_stands_beside_them(cents, marks, junk):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents] + junk
    found = NumberReader("", decimal_comma=marks[1] == ",").read(*column(cells))
    assert found.head(len(cents)).to_list() == [each / 100 for each in cents]
    assert len(parse_degrees(column(junk)[0])) == len(junk)


@fuzzed
@given(
    edited("Temp, °F (LGR S/N: 1)", "1001_00060_00003", "flow_m3 s-1", "Time (GMT-07:00)"), st.lists(tokens)
)
def test_any_name_gives_an_attribute_a_unit_and_a_zone_or_none(name, stated):
    attribute, unit = identify(name, stated)
    if attribute in ATTRIBUTES and (how := conversion(attribute, unit or "")):
        assert how.scale > 0
    if zone := known_zone(zone_of_column(name) or name):
        assert TimeReader("").read(*column(["2024-03-14 12:00"]), zone).count()


@fuzzed
@given(st.text("<>&;#ap/\"' é1").map(str.strip), edited("<p>a&amp;<br/>&#233;</p>"))
def test_markup_gives_back_the_text_that_was_typed(typed, junk):
    found = pl.select(html_to_text(pl.lit(pl.Series([f"<p>{html.escape(typed)}</p>", junk])))).to_series()
    assert found[0] == typed
    assert found[1] is not None


@fuzzed
@given(edited(RSS) | json_like(JSON_FEED))
def test_a_news_feed_gives_posts_or_a_reason(text):
    with suppress(CallFailed):
        batch, _ = syndication._page(Reply("http://127.0.0.1", 200, {}, {}, text.encode()), line("events"))
        assert batch.records.schema == POSTS


@fuzzed
@given(
    st.sampled_from(["events", "rivers"]),
    st.lists(json_like(READING, {"time": ISO, "text": "a", "lat": 1}), max_size=4),
)
def test_each_message_is_a_record_or_set_aside(pipeline, messages):
    batch = decoded([each.encode() for each in messages], line(pipeline))
    assert batch.records.height + batch.rejected.height == len(messages)


@fuzzed
@given(
    st.sampled_from(["events", "rivers"]),
    edited("time=meta.date,text=q", "time=meta.date,discharge=q"),
    edited("q=cfs") | st.just(""),
)
def test_any_map_of_fields_is_used_or_refused(pipeline, fields, units):
    to, body = line(pipeline), json.dumps({"meta": {"date": ISO}, "q": 1}).encode()
    with suppress(InputError):
        (feed := Posted().changed({"map": fields, "units": units})).check(to.pipeline)
        assert feed.batch_in(body, to, as_file=True).records.schema == to.pipeline.schema


@fuzzed
@given(
    edited("--b\r\nContent-Length: 4\r\n\r\nJPEG\r\n--b", "--b\n\nJPEG\n--b"),
    edited("multipart/x; boundary=b"),
    st.integers(1, 9),
)
def test_a_camera_gives_a_picture_or_a_reason(text, kind, step):
    body = text.encode().replace(b"JPE", b"\xff\xd8\xff")
    reply = SimpleNamespace(is_success=True, headers={"content-type": kind})
    chunks = (body[at : at + step] for at in range(0, len(body), step))
    with patch.object(camera, "opened", lambda *_, **__: nullcontext((reply, chunks))), suppress(CallFailed):
        assert camera.fetch("http://127.0.0.1").data.startswith(b"\xff\xd8\xff")


@fuzzed
@given(edited("1h30m", "2.5 days", "99999999w"))
def test_a_duration_is_refused_or_can_be_written_again(text):
    try:
        duration = parse_duration(text)
    except ValueError:
        return
    if duration < timedelta(days=1_000):
        assert parse_duration(format_duration(duration)) == duration


@fuzzed
@given(st.data(), tokens | edited("30m", "0.5", "a,b", "http://127.0.0.1:80/a", "-92,29,-90,31"))
def test_any_setting_is_refused_or_can_be_stored(data, value):
    given = data.draw(
        st.sampled_from(
            [*(load_pipeline(it).settings for it in ("events", "rivers")), *(it() for it in KINDS.values())]
        )
    )
    with suppress(InputError):
        changed = given.changed({data.draw(st.sampled_from([each.key for each in given.describe()])): value})
        assert type(given).model_validate_json(changed.model_dump_json()) == changed
