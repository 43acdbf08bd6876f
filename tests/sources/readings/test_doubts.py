"""What could be read in two ways is refused or told, never guessed in silence."""

import pytest

from vastream.core.errors import InputError


def flows(*values, column="Flow (m3/s)"):
    return f"time,{column}\n" + "".join(f"2024-06-01T0{at}:00Z,{each}\n" for at, each in enumerate(values))


def dated(*dates):
    return "date,temp (C)\n" + "".join(f"{each} 00:00,5\n" for each in dates)


@pytest.mark.parametrize(
    "dates", [("24/06/13", "24/06/14"), ("09-06-30", "09-07-01"), ("23.12.30", "23.12.31", "24.01.01")]
)
def test_dates_that_may_begin_with_a_short_year_are_refused(read, dates):
    with pytest.raises(InputError, match=r"line 2.*may begin with its year"):
        read(dated(*dates))


def test_short_years_that_come_last_are_read(read):
    assert read(dated("31/12/23", "01/01/24"))["time"] == ["2023-12-31 00:00", "2024-01-01 00:00"]
    yearly = read(dated("24/06/13", "24/06/14"), day_first=True)
    assert yearly["time"] == ["2013-06-24 00:00", "2014-06-24 00:00"]


def test_a_negative_mark_is_a_flow_only_where_the_river_runs_backwards(read):
    creek, estuary = read(flows(3, -999, 4)), read(flows(800, -999, -400))
    assert (creek["value"], creek.notes) == ([3, 4], [])
    assert estuary["value"] == [800, -999, -400]
    assert "--no-data -999" in estuary.notes[0]


@pytest.mark.parametrize("mark", [6999, 7999, 9999])
def test_the_end_of_a_loggers_range_is_kept_with_a_warning(read, mark):
    found = read(flows(3, mark))
    assert found["value"] == [3, mark]
    assert f"--no-data {mark}" in found.notes[0]
    assert read(flows(3, mark), no_data=[mark]).notes == []


def test_a_unit_that_only_some_rows_leave_out_is_asked_for(read):
    table = "time,parameter,value,unit\n2024-06-01T00:00Z,Flow,5,L/s\n2024-06-01T01:00Z,Flow,{},\n"
    with pytest.raises(InputError, match=r'line 3.*no unit here.*--unit "discharge=UNIT"'):
        read(table.format(5))
    assert read(table.format(5), units={"discharge": "L/s"})["value"] == [0.005, 0.005]
    assert read(table.format(""))["value"] == [0.005]


def test_unknown_columns_are_named_when_none_could_show_a_flood(read):
    assert '"Level mAOD"' in read(flows(33, column="Level mAOD")).notes[0]
    assert read(flows("3,12", column="Flow (m3/s),Battery")).notes == []
