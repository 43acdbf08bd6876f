import gzip
import io
from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter

from vastream.core.errors import InputError
from vastream.sources.readings import read_readings

T = "2024-03-01T12:00Z"
TOA5 = """"TOA5","Weir","CR1000","1","CR1000.Std.32","CPU:a.CR1","2","Table15"
"TIMESTAMP","RECORD","BattV_Min","Lvl_Avg","Temp_Max"
"TS","RN","Volts","ft","Deg F"
"","","Min","Avg","Max"
"2024-06-01 00:00:00",0,12.5,10,"NAN"
"2024-06-01 00:15:00",1,"INF",-7999,50
"""


def column(*cells, name="stage (m)", separator=","):
    rows = (f'2024-03-01T12:{minute:02}Z{separator}"{cell}"\n' for minute, cell in enumerate(cells))
    return f"time{separator}{name}\n" + "".join(rows)


def test_toa5_gives_its_station_and_units_and_not_its_counter(read):
    got = read(TOA5, timezone="-07:00", station="other")
    assert got.rows("station", "time", "attribute", "value") == [
        ("Weir", "2024-06-01 07:00", "BattV_Min", 12.5),
        ("Weir", "2024-06-01 07:00", "gage_height", 3.048),
        ("Weir", "2024-06-01 07:15", "water_temperature", 10),
    ]
    assert got.reasons == []


def test_a_logger_that_was_never_named_names_no_station(read):
    assert set(read(TOA5.replace("Weir", "CR1000"), station="Ford")["station"]) == {"Ford"}


def test_hobo_gives_its_title_zone_and_unit(read):
    text = """"Plot Title: Mouth"
"#","Date Time, GMT-07:00","Temp, °F (LGR S/N: 1, SEN S/N: 1)","Stopped (LGR S/N: 1)"
1,11/23/23 02:30:00 PM,50,
2,11/23/23 02:41:00 PM,,Logged
"""
    got = read(text.encode("cp1252"), timezone="Asia/Tokyo")
    assert got.rows("station", "time", "value") == [("Mouth", "2023-11-23 21:30", 10)]
    assert got.reasons == []


def test_a_ysi_export_keeps_apart_what_shares_a_name(read):
    text = """sep=,
KOR Export File
Sonde,EXO2

Date (MM/DD/YYYY),Time (HH:mm:ss),Time (Fr.),Site,Cond µS/cm,SpCond µS/cm,ODO % sat,ODO mg/L,pH,pH mV
03/04/2024,13:00:00,0,Dock,300,400,95,9,7.5,-30
"""
    got = read(text.encode("utf-16"))
    assert set(got.rows("station", "time")) == {("Dock", "2024-03-04 13:00")}
    assert got["attribute"] == [
        "conductivity",
        "conductance",
        "oxygen_saturation",
        "oxygen",
        "ph",
        "ph_voltage",
    ]


def test_a_european_spreadsheet_has_two_time_columns_and_decimal_commas(read):
    text = "Messung;;;\n\nDatum;Uhrzeit;Temp;Q\n;;°C;l/s\n13.03.2024;13:00;8,4;1.250\n;;;\n"
    assert read(text, timezone="Europe/Berlin").rows("time", "value") == [
        ("2024-03-13 12:00", 8.4),
        ("2024-03-13 12:00", 1.25),
    ]


def test_a_long_table_has_codes_or_names_and_a_unit_on_each_row(read):
    got = read(
        f"site_no,time,parameter,value,unit,sensor\n007,{T},60,0,,\n007,{T},Temp,50,F,a\n007,{T},Temp,9,C,b\n"
        f"007,{T},DO,95,%,\n007,{T},chl,2,ug/L,\n"
    )
    assert got.rows("station", "attribute", "value", "source_column") == [
        ("007", "discharge", 0, "00060"),
        ("007", "water_temperature", 10, "Temp:a"),
        ("007", "water_temperature", 9, "Temp:b"),
        ("007", "oxygen_saturation", 95, "DO"),
        ("007", "chl", 2, "chl"),
    ]


def test_columns_with_unusual_names_can_be_named(read):
    format = {"station_column": "wo", "time_column": "wann", "attribute_column": "was", "value_column": "x"}
    got = read("wo,wann,was,x\nA,1709294400,ph,7\n", **format)
    assert got.rows("station", "time", "attribute", "value") == [("A", "2024-03-01 12:00", "ph", 7)]


def test_a_file_that_names_no_station_is_known_by_the_flag_or_its_name(read, tmp_path):
    assert read(column(1))["station"] == ["creek"]
    assert read(column(1), station="USGS-0123")["station"] == ["0123"]
    files = [tmp_path / folder / "data.csv.gz" for folder in "ab"]
    for file in files:
        file.parent.mkdir()
        file.write_bytes(gzip.compress(column(1).encode()))
    [batch] = read_readings(files)
    assert batch.records["station"].to_list() == [str(tmp_path / folder / "data") for folder in "ab"]


def test_parquet_and_json_lines_read_as_csv_does(read):
    frame = pl.DataFrame(
        {"site": ["07"], "time": [datetime.fromisoformat(T)], "ph": [7.1], "do": [float("nan")]}
    )
    frame.write_parquet(parquet := io.BytesIO())
    for content in (parquet.getvalue(), frame.write_ndjson(), f'{{"data": {frame.write_json()}}}'):
        assert read(content).rows("station", "time", "value") == [("07", "2024-03-01 12:00", 7.1)]


def test_each_sheet_of_a_workbook_is_a_station(read):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        book.add_worksheet("About").write_column(0, 0, ["Station", "Ask Ann"])
        for name in ("Upper", "Lower"):
            sheet = book.add_worksheet(name)
            sheet.write_row(2, 1, ["Date", "Time", "Stage (ft)"])
            sheet.write_datetime(3, 1, date(2024, 3, 4), book.add_format({"num_format": "dd/mm/yy"}))
            sheet.write_datetime(3, 2, time(13, 20), book.add_format({"num_format": "hh:mm"}))
            sheet.write(3, 3, 10)
    assert read(content.getvalue()).rows("station", "time", "value") == [
        ("Upper", "2024-03-04 13:20", 3.048),
        ("Lower", "2024-03-04 13:20", 3.048),
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (f"Time,Upper,,Lower,\n,Temp,pH,Temp,pH\n{T},10,6,20,5\n", "several columns are named Temp, pH"),
        (f"Time,Temperature,,pH\n,°F,°C,\n{T},50,10,6\n", "the numbers in column 3 have no name"),
        (f",Time,Temp,Temp 2,\n0,{T},10,11,\n", None),
    ],
)
def test_a_header_of_merged_cells_is_pointed_out(read, content, said):
    notes = [each for each in read(content).notes if "named" in each or "no name" in each]
    assert [said in each for each in notes] == [True] * bool(said)


@pytest.mark.parametrize("rows", [f"A,{T},7\n,{T},7\n,{T},7\n", f"A,{T},7\nB,,7\nC,,7\n"])
def test_cells_merged_downwards_are_named_as_a_cause(read, rows):
    with pytest.raises(InputError, match="merged over several rows"):
        read(f"station,time,pH\n{rows}")


def test_no_data_marks_are_never_values(read):
    marks = [
        "-999999",
        "-9999.00",
        "-999",
        "Ice",
        "Eqp",
        "NAN",
        "inf",
        "NULL",
        "",
        " ",
        "***",
        "#DIV/0!",
        "99",
    ]
    got = read(column(0, *marks), no_data=[99])
    assert (got["value"], got.reasons) == ([0], [])


def test_a_tidal_river_may_flow_at_minus_999(read):
    assert read(column(-999, -999999, name="flow (m3/s)"))["value"] == [-999]


def test_a_value_beyond_a_limit_is_that_limit_and_says_so(read):
    assert read(column("<0.01", 2)).rows("value", "qualifier") == [(0.01, "<"), (2, None)]


@pytest.mark.parametrize(
    ("cells", "format", "values"),
    [
        (["1,234", "12.5"], {}, [1234, 12.5]),
        (["1,234", "12,5", "1.234"], {}, [1.234, 12.5, 1234]),
        (["1.234", "1 234", " +5 ", "−1e2"], {}, [1.234, 1234, 5, -100]),
        (["1,234", "1.234"], {"decimal_comma": True}, [1.234, 1234]),
        (["1,234", "-9999,0"], {"decimal_comma": False}, [1234]),
    ],
)
def test_the_decimal_mark_is_settled_by_the_other_numbers_or_the_flag(read, cells, format, values):
    assert read(column(*cells), **format)["value"] == values


def test_a_bad_row_or_cell_is_set_aside_and_the_rest_is_kept(read):
    got = read(f"site,time,ph,do\nA,{T},7,9\nA,soon,7,9\nB,{T},7.1.2,9\n,{T},7,9\nC,{T},7,9\n")
    assert len(got["value"]) == 5
    assert got.reasons == [(3, "unreadable time"), (4, 'unreadable number in "ph"'), (5, "no station")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("time,ph\n", "line 1: no rows with a time"),
        ("ph,temp\n7,5\n", "line 1: no time column among ph, temp.*--time-column"),
        (f"time,colour\n{T},red\n", "line 1: no numbers among time, colour.*--value-column"),
        (column("NaN", -9999), "no numbers"),
        (column(1, "high", "low"), 'line 3: unreadable number in "stage .m.".*2 of the 3 values'),
        (column(987, "1,234"), 'line 3: the comma in "1,234".*--decimal-comma'),
        ("time,ph\nsoon,7\n", "line 2: unreadable time.*--time-column"),
        ("time,ph\n03/04/2024 12:00,7\n", "line 2: .*March or April.*--day-first"),
        ("time (IST),ph\n2024-03-01 12:00,7\n", '"IST" is not a known time zone.*--timezone'),
        (f"time,ph,do\n{T},7,9\ntime,do,ph\n{T},9,7\n", "line 3: a second header"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_place_and_the_cure(read, content, message):
    with pytest.raises(InputError, match=f"creek.csv.*{message}"):
        read(content)
