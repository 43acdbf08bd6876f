import pytest

NIGHT = ["00:30", "01:00", "01:30", "01:00", "01:30", "02:00"]
NIGHT_UTC = [f"2023-11-05 {each}" for each in ("04:30", "05:00", "05:30", "06:00", "06:30", "07:00")]


def night(rows):
    return "time,stage (m)\n" + "".join(f"2023-11-05 {clock},{value}\n" for value, clock in rows)


@pytest.mark.parametrize(
    "table",
    [
        "date,time,ph\n2024-03-14,1:05 PM,7",
        "time,date,ph\n13:05,14/03/2024 00:00,7",
        "date,time,ph\n20240314,1305,7",
        "date,time,ph\n45365,0.545138889,7",
        "year,month,day,hour,minute,ph\n2024,3,14,13,5,7",
        "date,time,ph\n2024-03-14,2024-03-14 13:05,7",
        ",ph\n2024-03-14 13:05:00,7",
        "timestamp,ph\n1710421500000,7",
        "Date-Time (MST/MDT),ph\n03/14/2024 07:05,7",
        "time,ph\nEST,\n2024-03-14 08:05,7",
        "# Time zone: Europe/Paris\ntime,ph\n2024-03-14 14:05,7",
        "time,tz_cd,ph\n2024-03-14 09:05,AST,7",
    ],
)
def test_times_are_found_however_they_are_laid_out(read, table):
    assert read(table + "\n").rows("time", "attribute") == [("2024-03-14 13:05", "ph")]


@pytest.mark.parametrize(
    "order", [list, lambda rows: list(rows)[::-1], lambda rows: sorted(rows, key=lambda row: row[1])]
)
def test_both_passes_of_the_autumn_hour_are_kept(read, order):
    got = read(night(order(enumerate(NIGHT))), timezone="America/New_York")
    assert got.rows("value", "time") == list(enumerate(NIGHT_UTC))
    assert got.reasons == []


def test_the_second_pass_is_known_when_the_first_has_gaps(read):
    got = read(night([(1, "01:30"), (2, "01:00"), (3, "01:45")]), timezone="America/New_York")
    assert got["time"] == ["2023-11-05 05:30", "2023-11-05 06:00", "2023-11-05 06:45"]
    assert read(night([("NaN", "01:00"), (2, "01:00")]), timezone="America/New_York")["time"] == [
        NIGHT_UTC[3]
    ]


def test_a_time_with_an_offset_is_never_moved(read):
    got = read(night([(1, "01:00-04:00"), (1, "01:00-04:00")]), timezone="America/New_York")
    assert (got["time"], got.reasons) == ([NIGHT_UTC[1]], [(2, "repeated")])


def test_a_time_that_spring_skips_is_set_aside(read):
    got = read(
        "time,ph\n2024-03-10 01:30,7\n2024-03-10 02:30,7\n2024-03-10 03:30,7\n", timezone="America/Denver"
    )
    assert got["time"] == ["2024-03-10 08:30", "2024-03-10 09:30"]
    assert got.reasons == [(3, "in the hour that daylight saving skips")]


def test_a_date_in_a_later_block_settles_the_order(read, small_blocks):
    got = read(
        "time,ph\n" + "".join(f"{day:02}/03/2024 {hour}:00,7\n" for day in range(2, 15) for hour in (1, 2))
    )
    assert (len(got["time"]), got["time"][0]) == (26, "2024-03-02 01:00")


def test_overlapping_files_keep_the_last_reading_and_count_the_rest(read):
    old, new = (
        night([(1, "03:00"), (2, "04:00"), (3, "05:00")]),
        night([(2, "04:00"), (4, "05:00"), (0, "02:00")]),
    )
    got = read(old, new, station="A")
    assert got["value"] == [0, 1, 2, 4]
    assert got.reasons == [(3, "repeated"), (4, "revised")]
    assert got.rejected["raw"][1] == "A,2023-11-05T05:00:00Z,stage (m),3.0"
