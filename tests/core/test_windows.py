from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vastream.core.records import TIME
from vastream.core.windows import EPOCH, Window, format_duration, parse_duration, window_start

lengths = st.integers(1, 366 * 86_400).map(lambda seconds: timedelta(seconds=seconds))
times = st.integers(-(2**52), 2**53).map(lambda micros: EPOCH + timedelta(microseconds=micros))


@given(times, lengths)
def test_window_holds_its_time_and_is_aligned_to_the_epoch(time, length):
    window = Window.containing(time, length)
    assert window.start <= time < window.end == window.start + length
    assert not (window.start - EPOCH) % length
    assert Window.containing(window.end, length).start == window.end


@given(times, lengths)
def test_column_and_single_time_agree_on_the_window(time, length):
    starts = pl.DataFrame({"time": [time]}, {"time": TIME}).select(window_start(length))
    assert starts.item() == Window.containing(time, length).start


def test_day_starts_at_midnight_utc_in_any_zone():
    time = datetime(2024, 3, 4, 1, tzinfo=timezone(timedelta(hours=9)))
    assert Window.containing(time, timedelta(days=1)).start == datetime(2024, 3, 3, tzinfo=UTC)


@given(lengths)
def test_formatted_duration_reads_back(length):
    assert parse_duration(format_duration(length)) == length


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0s", 0),
        (" 6H ", 21_600),
        ("1.5h", 5_400),
        ("1.1h", 3_960),
        ("2 weeks", 1_209_600),
        ("1d 1sec", 86_401),
    ],
)
def test_durations_are_read_as_people_write_them(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "30", "m", "-5m", "500ms", "1 month", "1e3s", "9" * 30 + "d"])
def test_other_text_is_no_duration(text):
    with pytest.raises(ValueError, match="a number and a unit"):
        parse_duration(text)
