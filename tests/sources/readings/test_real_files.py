"""The real files, against a plain reading of each with the standard library."""

import csv
import gzip
import json
from datetime import UTC, datetime

import polars as pl
import pytest

from vastream.sources.readings import read_readings, read_stations

SAME = float
BY_CODE = {
    "00010": ("water_temperature", SAME),
    "00060": ("discharge", lambda cfs: cfs * 0.028316846592),
    "00065": ("gage_height", lambda feet: feet * 0.3048),
    "63680": ("turbidity", SAME),
    "WaterTemp_Avg": ("water_temperature", lambda f: (f - 32) / 1.8),
    "DO_Avg": ("oxygen", SAME),
    "pH": ("ph", SAME),
    "temp (deg C)": ("water_temperature", SAME),
    "cond (uS/cm)": ("conductance", SAME),
    "ph": ("ph", SAME),
    "do (mg/L)": ("oxygen", SAME),
    "turb (NTU)": ("turbidity", SAME),
    "stage (cm)": ("gage_height", lambda cm: cm / 100),
}
OFFSETS = {"EDT": "-04:00", "EST": "-05:00", "CST": "-06:00"}


def plain_json(text):
    answer = json.loads(text)
    for each in (feature["properties"] for feature in answer.get("features", [])):
        yield each["monitoring_location_id"][5:], each["time"], each["parameter_code"], each["value"]
    for series in answer.get("value", {}).get("timeSeries", []):
        _, station, code, _ = series["name"].split(":")
        yield from (
            (station, v["dateTime"], code, v["value"]) for each in series["values"] for v in each["value"]
        )


def plain_rdb(text):
    for cells in (line.split("\t") for line in text.splitlines()):
        if cells[0] == "agency_cd":
            names = cells
        elif cells[0] == "USGS":
            for name, value in zip(names[4::2], cells[4::2], strict=True):
                yield cells[1], cells[2] + OFFSETS[cells[3]], name[-5:], value


def plain_toa5(text):
    logger, names, _, _, *rows = csv.reader(text.splitlines())
    return ((logger[1], row[0], *pair) for row in rows for pair in zip(names[2:], row[2:], strict=True))


def plain_csv(text):
    names, *rows = csv.reader(text.splitlines())
    return ((*row[:2], *pair) for row in rows for pair in zip(names[2:], row[2:], strict=True))


def assert_same(file, plain):
    expected = []
    for station, when, code, text in plain:
        if text not in ("", "Ice", "Eqp", "NAN") and float(text) not in (-9999, -999999):
            time, (attribute, convert) = datetime.fromisoformat(when), BY_CODE[code]
            expected.append(
                (
                    station,
                    time.replace(tzinfo=time.tzinfo or UTC),
                    attribute,
                    float(text),
                    convert(float(text)),
                )
            )
    batches = list(read_readings([file]))
    fields = pl.col("station", "time", "attribute", "source_value", "value")
    got = sorted(row for batch in batches for row in batch.records.select(fields).rows())
    expected.sort()
    assert [row[:4] for row in got] == [row[:4] for row in expected], file.name
    assert all(abs(a[4] - b[4]) < 1e-8 for a, b in zip(got, expected, strict=True)), file.name
    assert not any(batch.rejected.height for batch in batches)


def test_every_gauge_file_reads_to_the_values_that_it_holds(shared):
    files = list((shared / "data/gauges").iterdir())
    assert files
    for file in files:
        plain = {".json": plain_json, ".rdb": plain_rdb, ".dat": plain_toa5}[file.suffix]
        assert_same(file, plain(file.read_text(encoding="utf-8")))


@pytest.mark.slow
def test_a_year_of_each_logan_station_reads_to_the_values_that_it_holds(shared):
    for file in (shared / "data/logan").glob("*.csv.gz"):
        assert_same(file, plain_csv(gzip.decompress(file.read_bytes()).decode()))


def test_the_real_station_lists_are_read_whole(shared):
    file = shared / "data/stations/usgs-sites.rdb"
    rows = [line.split("\t") for line in file.read_text().splitlines() if line.startswith("USGS")]
    assert read_stations(file).rows() == [(r[1], r[2].strip(), float(r[4]), float(r[5]), None) for r in rows]
    logan = read_stations(shared / "data/stations/logan.csv")
    assert logan["downstream"].to_list() == [*logan["station"][1:], None]
