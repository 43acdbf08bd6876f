import json
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from pipelines import events, rivers
from vastream.core.records import POSTS, READINGS, RECEIVED, TIME, Batch
from vastream.sources.messages import JsonMessages

NOON = datetime(2024, 3, 4, 12, tzinfo=UTC)
FOR_POSTS, FOR_READINGS = (JsonMessages.of(each.pipeline) for each in (events, rivers))
POST = {"id": "1", "time": "2024-03-04T12:00:00Z", "text": "hello"}
READING = {"station": "06904500", "time": "2024-03-04T12:00:00Z", "attribute": "gage_height", "value": 2}


def decode(codec, *messages):
    values = [json.dumps(each).encode() if isinstance(each, dict) else each for each in messages]
    return codec.decode(pl.Series(values, dtype=pl.Binary), pl.Series([NOON] * len(values), dtype=TIME))


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-04T13:00:00+01:00",
        "2024-03-04 12:00",
        "2024-03-04T12:00:00.000",
        1709553600,
        1709553600000,
        "1709553600.0",
    ],
)
def test_time_is_iso_8601_or_a_count_from_the_epoch(time):
    assert decode(FOR_POSTS, POST, POST | {"time": time}).records["time"].to_list() == [NOON] * 2


@pytest.mark.parametrize(
    "message",
    [
        b"\xef\xbb\xbf" + json.dumps(POST).encode() + b"\r\n",
        json.dumps(POST, indent=2).encode(),
        POST | {"id": 1, "lat": None, "lon": "", "other": [{"a": 1}]},
        POST | {"lat": 0, "lon": 0},
    ],
)
def test_post_as_producers_write_it(message):
    assert_frame_equal(decode(FOR_POSTS, message).records, decode(FOR_POSTS, POST).records)


def test_post_without_an_id_gets_the_same_one_each_time():
    first, again, other = decode(FOR_POSTS, *({"time": 1709553600, "text": text} for text in "aab")).records[
        "id"
    ]
    assert first == again != other


def test_reading_is_converted_and_keeps_what_was_sent():
    (row,) = decode(FOR_READINGS, READING | {"unit": "ft"}).records.to_dicts()
    assert (row["value"], row["unit"], row["source_value"], row["source_unit"]) == (0.6096, "m", 2, "ft")
    assert (row["station"], row["source_column"], row[RECEIVED]) == ("06904500", "gage_height", NOON)


def test_later_of_two_revisions_is_received_later():
    assert decode(FOR_READINGS, READING, READING | {"value": 1}).records[RECEIVED].diff()[1].microseconds == 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"unit": "furlong"}, "not a known unit of gage_height"),
        ({"value": "high"}, "unreadable value"),
        ({"value": None}, "no value"),
        ({"station": " "}, "no station"),
        ({"station": "L" * 70_000}, "station is longer than 1,000 characters"),
        ({"attribute": None}, "no attribute"),
        ({"time": "yesterday"}, "unreadable time"),
    ],
)
def test_bad_reading_is_set_aside_alone(change, reason):
    batch = decode(FOR_READINGS, READING, READING | change, READING)
    assert (batch.records["row"].to_list(), batch.rejected.select("row", "reason").rows()) == (
        [0, 2],
        [(1, reason)],
    )


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5) | st.just(POST["time"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["reason", "line"]), inner),
    max_leaves=3,
)
PIECES = st.lists(
    st.sampled_from([b"{", b"}", b"[", b",", b'"', b"\n", b"\r", b"\\", b"\xff", b"\x00", b'"a":1'])
)
FIELDS = st.dictionaries(st.sampled_from([*POSTS, *READINGS, "rejected", RECEIVED]), JSON, max_size=3)


@pytest.mark.parametrize(("codec", "good"), [(FOR_POSTS, POST), (FOR_READINGS, READING)])
@given(data=st.data())
def test_every_message_is_a_record_or_rejected_and_harms_no_other(codec, good, data):
    odd = (
        st.none() | st.binary() | PIECES.map(lambda each: b"{%s}" % b"".join(each)) | FIELDS.map(good.__or__)
    )
    messages = [*data.draw(st.lists(odd, max_size=5)), good]
    batch = decode(codec, *messages)
    assert sorted([*batch.records["row"], *batch.rejected["row"]]) == list(range(len(messages)))
    assert batch.records.drop("row", RECEIVED, strict=False)[-1].equals(
        decode(codec, good).records.drop("row", RECEIVED, strict=False)
    )


@given(st.lists(st.floats(), min_size=1, max_size=5))
def test_readings_come_back_exactly(values):
    sent = decode(FOR_READINGS, *[READING] * len(values)).records.drop("row")
    sent = sent.with_columns(value=pl.Series(values), source_value=pl.Series(values))
    back = decode(FOR_READINGS, *FOR_READINGS.encode(Batch(sent))["value"])
    assert_frame_equal(back.records.drop("row"), sent, check_exact=True)


def test_flood_of_garbage_is_kept_small():
    rejected = decode(FOR_POSTS, *[b"x" * 2_000] * 20_000).rejected
    assert rejected["raw"].str.len_chars().sum() == 4_000_000
    assert set(rejected["reason"]) == {"not a JSON object"}
