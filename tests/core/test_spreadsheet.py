import csv
import io
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vastream.core.spreadsheet import to_csv


def cells(frame):
    return list(csv.reader(io.StringIO(to_csv(frame), newline="")))


@pytest.mark.parametrize("text", ["=SUM(A1)", "+1", "-1+1", "@SUM(A1)", "  =1", "\n=1", "\tx", "\rx"])
def test_formula_stays_text_in_any_kind_of_column(text):
    frame = pl.DataFrame(
        {"text": [text], "list": [[text]], "category": pl.Series([text], dtype=pl.Categorical)}
    )
    assert cells(frame)[1] == [f"'{text}"] * 3


def test_formula_in_a_header_stays_text():
    assert cells(pl.DataFrame({"=A1": [1], "b": [2]})) == [["'=A1", "b"], ["1", "2"]]


@given(st.text(st.sampled_from("ab=-'\",;\n\r <>é東"), min_size=1))
def test_text_reads_back_with_at_most_an_apostrophe_added(text):
    assert cells(pl.DataFrame({"text": [text]}))[1:] in ([[text]], [[f"'{text}"]])


def test_numbers_times_and_nulls_are_left_alone():
    row = {"n": -3, "time": datetime(2024, 3, 4, tzinfo=UTC), "none": None, "text": "<script>a=1"}
    assert to_csv(pl.DataFrame([row]), header=False) == "-3,2024-03-04T00:00:00Z,,<script>a=1\n"
