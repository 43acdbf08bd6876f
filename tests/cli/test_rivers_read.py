from pathlib import Path

import pytest


def test_a_reading_has_the_products_unit_and_the_files_own(run):
    Path("a.csv").write_text("station,datetime,stage (cm)\n007,2019-01-01T00:00:00-07:00,50\n")
    assert run("rivers read a.csv --format jsonl").rows == [
        {
            "station": "007",
            "time": "2019-01-01T07:00:00Z",
            "attribute": "gage_height",
            "value": 0.5,
            "unit": "m",
            "source_column": "stage (cm)",
            "source_value": 50,
            "source_unit": "cm",
            "qualifier": None,
        }
    ]


def test_the_flags_settle_what_the_file_does_not(run):
    flags = (
        "--station 01 --timezone +01:00 --day-first --column Pegel=gage_height --unit Pegel=cm --no-data 0"
    )
    table = b'Zeit,Pegel\n03/04/2024 12:00,"1,250"\n03/04/2024 13:00,0\n'
    [row] = run(f"rivers read - --format jsonl --decimal-point {flags}", stdin=table).rows
    assert (row["station"], row["time"], row["value"]) == ("01", "2024-04-03T11:00:00Z", 12.5)


def test_what_is_printed_reads_back_the_same(run):
    table = b"time,temp (F),Temp 2 (F),Battery (V)\n2024-03-01T12:00Z,50,59,12\n"
    first = run("rivers read - --format jsonl", stdin=table).rows
    for format in ("csv", "jsonl"):
        printed = run(f"rivers read - --format {format}", stdin=table).out
        again = run("rivers read - --format jsonl", stdin=printed.encode()).rows
        assert again == [row | {"source_value": row["value"], "source_unit": row["unit"]} for row in first]


def test_repeats_are_counted_and_can_be_kept(run):
    ran = run(
        "rivers read - --format jsonl --rejected r.csv", stdin=b"time,ph\n" + b"2024-03-01T12:00Z,7\n" * 3
    )
    assert len(ran.rows) == 1
    assert "2 of 3 records were set aside" in ran.err
    assert Path("r.csv").read_text().count("repeated") == 2


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ("", '--unit "flow (pails)=UNIT"'),
        ("--unit cfs", "COLUMN=UNIT"),
        ("--timezone Mars", "not a time zone"),
    ],
)
def test_bad_input_exits_with_2_and_prints_no_readings(run, flags, cure):
    ran = run(f"rivers read - --format csv {flags}", stdin=b"time,flow (pails)\n2024-03-01T12:00Z,7\n")
    assert (ran.code, ran.out) == (2, "")
    assert cure in ran.err
