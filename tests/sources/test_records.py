from datetime import UTC, datetime

import polars as pl
import pytest

from vastream.core.errors import InputError
from vastream.core.records import TIME
from vastream.sources.records import read_records

SCHEMA = pl.Schema({"time": TIME, "bytes": pl.Int64(), "ms": pl.Float64(), "ok": pl.Boolean()})
NOON = datetime(2024, 3, 14, 12, tzinfo=UTC)


def read(tmp_path, *lines):
    (file := tmp_path / "visits.csv").write_text("\n".join(lines))
    batches = list(read_records(file, SCHEMA))
    return [row for each in batches for row in each.records.rows()], [
        row for each in batches for row in each.rejected["line", "reason"].rows()
    ]


def test_columns_are_found_by_name_however_the_file_was_saved(tmp_path):
    lines = "Visits", "", "OK;Other;Ms;Time;Bytes", "Yes;x;12,5;14.03.2024 12:00;9007199254740993"
    assert read(tmp_path, *lines) == ([(NOON, 2**53 + 1, 12.5, True)], [])


def test_wrong_values_set_their_rows_aside_and_missing_ones_do_not(tmp_path):
    rows = ["n/a,NaN,", "1.5,1,true", "1,inf,true", "1,1,perhaps"]
    found, rejected = read(
        tmp_path, "time,bytes,ms,ok", *(f"2024-03-14 12:00,{each}" for each in rows), ",1,1,true"
    )
    assert found == [(NOON, None, None, None)]
    assert rejected == [
        (3, "its bytes is unreadable"),
        (4, "its ms is unreadable"),
        (5, "its ok is unreadable"),
        (6, "it has no time"),
    ]


def test_missing_column_is_named_with_file_and_line(tmp_path):
    with pytest.raises(InputError, match=r'visits.csv, line 1: no column "ok"'):
        read(tmp_path, "time,bytes,ms", "2024-03-14 12:00,1,1")


def test_the_encoding_and_the_decimal_mark_can_be_named(tmp_path):
    (file := tmp_path / "visits").write_text("time\tms\tpage\n2024-03-14\t1,234\tпривет", encoding="cp1251")
    schema = pl.Schema({"time": TIME, "ms": pl.Float64(), "page": pl.String()})
    [batch] = read_records(file, schema, decimal_comma=True, encoding="cp1251")
    assert batch.records.row(0)[1:] == (1.234, "привет")
