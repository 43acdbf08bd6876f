from datetime import UTC, datetime

import polars as pl
import pytest

from vastream.sources.files.times import TimeReader

TIME = datetime(2024, 3, 14, 13, 5, tzinfo=UTC)
SPELLINGS = [
    *(
        "2024-03-14T13:05:00Z",
        "2024-03-14T13:05:00.000Z",
        "2024-03-14 14:05:00+01:00",
        "2024-03-14T08:05-0500",
    ),
    *("2024-03-14 13:05", " 2024/3/14 1:05 PM ", "2024-03-14 13:05:00 UTC", "2024-03-14T13:05:00,000"),
    *("Thu Mar 14 13:05:00 +0000 2024", "Thu, 14 Mar 2024 09:05:00 EDT", "March 14th, 2024 at 1:05 p.m."),
    *("14-Mar-24 13:05", "14.03.2024 13:05", "14/3/24 13.05.00", "Thu Mar 14 2024 14:05:00 GMT+0100 (CET)"),
    *(
        "20240314T130500Z",
        "20240314130500",
        "202403141305",
        "2024年3月14日 13:05",
        "Thu Mar 14 13:05:00 2024",
    ),
    *("1710421500", "1710421500.0", "1710421500000", "1710421500000000", "1710421500000000000"),
    *("1.710421500e9", "45365.5451388889"),
]


def times(*cells, timezone=None, day_first=None):
    lines = pl.int_range(len(cells), eager=True)
    return TimeReader("file", day_first).read(pl.Series(cells, dtype=pl.String), lines, timezone).to_list()


@pytest.mark.parametrize("first", SPELLINGS)
def test_any_mix_of_spellings_is_read(first):
    assert dict(zip(SPELLINGS, times(first, *SPELLINGS)[1:], strict=True)) == dict.fromkeys(SPELLINGS, TIME)


@pytest.mark.parametrize(
    "cell",
    [
        "",
        "soon",
        "12:30",
        "0",
        "-9999",
        "2024-02-30",
        "2024-03-14 25:00",
        "0001-01-01T00:00:00Z",
        "1.71042E+12",
        "2024-03-14 13:05 IST",
        "NaN",
    ],
)
def test_what_is_no_time_is_null(cell):
    assert times(cell) == [None]


def test_zone_applies_only_to_times_that_name_none():
    cells = ("2024-03-14 09:05:00", "2024-03-14T13:05:00Z", "1710421500", "14 March 2024 9:05")
    assert times(*cells, timezone="America/New_York") == times(*cells, timezone="-04:00") == [TIME] * 4


def test_changes_of_the_clock_lose_no_time():
    assert times("2024-03-31 02:30", "2024-10-27 02:30", timezone="Europe/Paris") == [
        datetime(2024, 3, 31, 1, 30, tzinfo=UTC),
        datetime(2024, 10, 27, 0, 30, tzinfo=UTC),
    ]


def test_order_of_day_and_month_comes_from_the_column_or_the_caller():
    assert times("03/04/2024", "13/04/2024")[0].month == times("03/04/2024", day_first=True)[0].month == 4
    assert times("03/04/2024", "03/13/2024")[0].month == times("03/04/2024", day_first=False)[0].month == 3
