"""Made-up values in the layouts that instruments and agencies export."""

import pytest

T = "2024-03-01T12:00Z"


@pytest.mark.parametrize(
    "zone", ['"Time Offset = -06:00:00"', "Time Zone: Mountain Daylight Time", "# UTC offset: (UTC-06:00)"]
)
def test_the_lines_above_the_header_give_the_zone_and_the_station(read, zone):
    got = read(f'"Location Name = Mill"\n{zone}\n\nDate Time,Depth (ft) (333333)\n2024-06-14 13:00:00,10\n')
    assert (got.rows("station", "time", "value"), got.notes) == ([("Mill", "2024-06-14 19:00", 3.048)], [])


def test_solinst_gives_its_units_above_the_header(read):
    titles = "LEVEL\r\nUNIT: ft\r\nOffset: 0.0 ft\r\nTEMPERATURE\r\nUNIT: °F\r\n"
    text = titles + "Date,Time,ms,LEVEL,TEMPERATURE\r\n2024/06/14,01:00:00 pm,0,10,59\r\n"
    assert read(text.encode("cp1252"))["value"] == [3.048, 15]


def test_aquarius_says_above_the_header_what_its_values_are(read):
    got = read(f"# Value units: ft\n# Value parameter: Stage\nTimestamp,Value,Grade\n{T},10,-1\n")
    assert got.rows("attribute", "value") == [("gage_height", 3.048)]


def test_toa5_names_its_station_even_below_a_title(read):
    assert read(f"Spring visit\nTOA5,Weir,CR1000\nTIMESTAMP,RECORD,pH\n{T},0,7\n")["station"] == ["Weir"]


def test_a_minidots_quality_is_not_discharge(read):
    got = read("Unix Timestamp,Temperature,Q\n(Second),(deg C),(none)\n1709294400,15,0.98\n")
    assert got.rows("time", "attribute") == [
        ("2024-03-01 12:00", "water_temperature"),
        ("2024-03-01 12:00", "Q"),
    ]


def test_usgs_data_keeps_its_units_when_its_columns_are_renamed(read):
    assert read(f"agency_cd,site_no,dateTime,GH_Inst\nUSGS,01,{T},10\n")["value"] == [3.048]
    assert read(f"agency_cd,site_no,dateTime,GH (m)\nUSGS,01,{T},10\n")["value"] == [10]


@pytest.mark.parametrize(
    ("column", "attribute", "value"),
    [
        ("Wasserstand [cm]", "gage_height", 1),
        ("Débit (l/s)", "discharge", 0.1),
        ("Leitfähigkeit [mS/m]", "conductance", 1000),
        ("Water Level / Niveau d'eau (m)", "gage_height", 100),
        ("Discharge / Débit (cms)", "discharge", 100),
        ("Abs Pres Barom., kPa (LGR S/N: 2)", "air_pressure", 1000),
        ("1001 00065", "gage_height", 30.48),
    ],
)
def test_names_of_other_countries_and_makers_are_attributes(read, column, attribute, value):
    assert read(f"time;{column}\n{T};100\n").rows("attribute", "value") == [(attribute, value)]


def test_a_qualifier_may_stand_before_its_column(read):
    assert read(f"time,ph_cd,ph,temp_cd,temp\n{T},A,7,P,5\n")["qualifier"] == ["A", "P"]


def test_a_no_break_space_does_not_make_a_second_station(read):
    assert read(f"site,time,ph\nMill\u00a0Run,{T},7\n")["station"] == ["Mill Run"]


def test_stations_in_an_unusual_column_are_not_merged_without_a_word(read):
    table = f"ID,time,ph\nA,{T},7\nB,{T},8\n"
    [note] = read(table).notes
    assert "--station-column" in note
    got = read(table, station_column="ID")
    assert (got["station"], got.notes) == (["A", "B"], [])
