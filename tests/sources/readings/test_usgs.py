import json

import pytest

from vastream.core.errors import InputError
from vastream.sources.readings import waterml

RDB = """# Comments, with commas
agency_cd	site_no	datetime	tz_cd	7_00065	7_00065_cd
5s	15s	20d	6s	14n	10s
USGS	0101	2022-11-06 01:15	PDT	10	A:e
USGS	0101	2022-11-06 01:15	PST	20	P
USGS	0101	2022-11-06 01:30	PST	Eqp	P
#
agency_cd	site_no	datetime	8_00010_00001	8_00010_00001_cd	9_72019_00003	9_72019_00003_cd
5s	15s	20d	14n	10s	14n	10s
USGS	0202	2022-11-07	4.5	A	31.2	P
USGS	0202	2022-11-08
"""
RDB_ROWS = [
    ("0101", "2022-11-06 08:15", "gage_height", 3.048, "7_00065", "A:e"),
    ("0101", "2022-11-06 09:15", "gage_height", 6.096, "7_00065", "P"),
    ("0202", "2022-11-07 00:00", "water_temperature", 4.5, "8_00010_00001", "A"),
    ("0202", "2022-11-07 00:00", "72019", 31.2, "9_72019_00003", "P"),
]
FIELDS = ("station", "time", "attribute", "value", "source_column", "qualifier")


def answer(*sensors, statistic="00000", when="2024-03-01T{:02}:00:00.000-05:00"):
    variable = {
        "variableCode": [{"value": "00065"}],
        "unit": {"unitCode": "ft"},
        "options": {"option": [{"name": "Statistic", "optionCode": statistic}]},
        "noDataValue": -5.0,
    }
    values = [
        {
            "value": [
                {"value": each, "qualifiers": ["P", "e"], "dateTime": when.format(at + 1)}
                for at, each in enumerate(sensor)
            ],
            "method": [{"methodID": number}],
        }
        for number, sensor in enumerate(sensors)
    ]
    series = {"sourceInfo": {"siteCode": [{"value": "0101"}]}, "variable": variable, "values": values}
    return {"value": {"timeSeries": [series] if sensors else []}}


def feature(value, modified="2025-01-01T00:00:00Z", hour=0, **more):
    properties = {
        "monitoring_location_id": "USGS-0101",
        "parameter_code": "00060",
        "statistic_id": "00011",
        "time_series_id": "ab",
        "time": f"2024-03-01T{hour:02}:00:00+00:00",
        "value": value,
        "unit_of_measure": "ft^3/s",
        "approval_status": "Provisional",
        "qualifier": None,
        "last_modified": modified,
    }
    return {"type": "Feature", "id": "x", "geometry": None, "properties": properties | more}


def page(*features):
    return {"type": "FeatureCollection", "features": features, "links": [{"rel": "self"}]}


@pytest.mark.parametrize("text", [RDB, RDB.replace("\n", "\r\n"), RDB.encode("utf-16")])
def test_each_block_of_rdb_has_its_own_columns_and_each_row_its_zone(read, text):
    got = read(text)
    assert (got.rows(*FIELDS), got.reasons) == (RDB_ROWS, [])


def test_rdb_reads_the_same_in_small_blocks(read, small_blocks):
    assert read(RDB).rows(*FIELDS) == RDB_ROWS


def test_a_cut_off_row_of_rdb_is_set_aside_once(read):
    got = read(RDB + "USGS\t0202\t2022-11-09\t4")
    assert (got.rows(*FIELDS), got.reasons) == (RDB_ROWS, [(12, "cut off")])


def test_the_sensors_of_one_parameter_are_kept_apart(read):
    assert read(answer(["10", "-5", "-999999"], [], ["20"])).rows(*FIELDS) == [
        ("0101", "2024-03-01 06:00", "gage_height", 3.048, "00065:0", "P:e"),
        ("0101", "2024-03-01 06:00", "gage_height", 6.096, "00065:2", "P:e"),
    ]


def test_a_daily_value_is_at_the_start_of_its_day_and_names_its_statistic(read):
    got = read(answer(["1"], statistic="00003", when="2024-03-{:02}T00:00:00.000"), timezone="EST")
    assert got.rows("time", "source_column") == [("2024-03-01 05:00", "00065:00003:0")]


def test_a_later_answer_revises_or_withdraws_a_value(read):
    got = read(json.dumps(answer(["1", "2"])) + "\n" + json.dumps(answer(["10", "-5"])))
    assert (got["source_value"], got.reasons) == ([10], [(1, "revised"), (1, "revised")])


def test_waterml_is_not_bound_by_the_limit_on_a_record(read, small_blocks):
    assert len(read(answer(*[["1"] * 20] * 5))["value"]) == 100


def test_waterml_that_is_cut_off_or_too_large_is_refused(read, monkeypatch):
    with pytest.raises(InputError, match="cut off"):
        read(json.dumps(answer(["1"]))[:-9])
    monkeypatch.setattr(waterml, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="past the limit"):
        read(answer(["1"]))


@pytest.mark.parametrize("content", [answer(), answer([]), answer(["-5"]), page(), "#  No sites found\n"])
def test_an_empty_answer_is_not_an_error(read, content):
    assert read(content).records.is_empty()


def test_a_geojson_feature_is_a_reading_of_the_bare_station(read):
    got = read(page(feature("1000", qualifier=["ESTIMATED", "ICE"]), feature(None, hour=1)))
    assert got.rows(*FIELDS) == [
        ("0101", "2024-03-01 00:00", "discharge", 28.316846592, "00060:ab", "Provisional:ESTIMATED:ICE")
    ]


def test_the_last_modified_value_is_kept_whatever_the_order(read):
    got = read(page(feature("2", "2025-06-01T00:00:00Z")), page(feature("1")))
    assert (got["source_value"], got.rejected["source"].to_list()) == ([2], ["creek2.csv"])


def test_a_long_page_of_geojson_is_read_in_parts(read, small_blocks):
    got = read(page(*(feature("1", hour=hour) for hour in range(24))))
    assert (len(got["value"]), got.reasons) == (24, [])


def test_waterml_is_known_below_a_comment(read):
    assert read("// Saved on Monday\n" + json.dumps(answer(["10"])))["value"] == [3.048]
