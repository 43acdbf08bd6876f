import io
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter

from vastream.core.errors import InputError
from vastream.sources.posts import read_posts
from vastream.sources.tables.cells import TableFormat
from vastream.sources.tables.reader import open_files

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
HEADER = ["id", "time", "text"]


@pytest.fixture
def read(tmp_path):
    """Saves sheets of rows as a workbook, and gives its posts and rejected records."""

    def read(cut=None, **sheets):
        options = {"default_date_format": "dd/mm/yy hh:mm", "remove_timezone": True}
        with xlsxwriter.Workbook(content := io.BytesIO(), options) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                if name == "hidden":
                    sheet.hide()
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        (tmp_path / "posts").write_bytes(content.getvalue()[:cut])
        batches = list(read_posts([tmp_path / "posts"]))
        return pl.concat(each.records for each in batches), pl.concat(each.rejected for each in batches)

    return read


def test_the_visible_sheets_that_hold_posts_are_read_below_their_titles(read):
    posts, _ = read(
        about=[["Collected in March"]],
        first=[["Posts"], [], HEADER, [1, NOON, 'a, "b"\nc']],
        hidden=[HEADER, [2, NOON, "old"]],
        empty=[],
        second=[HEADER, [3, NOON.replace(microsecond=4000), "NA"]],
    )
    assert posts.select(HEADER).rows() == [("1", NOON, 'a, "b"\nc'), ("3", NOON, "NA")]


def test_a_records_line_is_its_row(read):
    _, rejected = read(posts=[[], HEADER, [1, NOON, "a\nb\nc"], [2, "soon", "d"], [3, NOON, "e"]])
    assert rejected["line"].to_list() == [4]


def test_an_id_that_excel_rounded_is_not_taken_for_whole(read):
    whole = "1234567890123456789"
    assert read(posts=[HEADER, [whole, NOON, "a"]])[0]["id"][0] == whole
    assert not read(posts=[HEADER, [int(whole), NOON, "a"]])[0]["id"][0].startswith("123456789")


def test_a_workbook_that_is_cut_off_is_refused(read):
    with pytest.raises(InputError, match="damaged Excel workbook"):
        read(cut=-100, posts=[HEADER])


def test_a_table_names_the_sheets_that_it_leaves_out(tmp_path):
    with xlsxwriter.Workbook(file := tmp_path / "book.xlsx") as book:
        for name in ("Cover", "Upper", "Lower"):
            book.add_worksheet(name).write_column(0, 0, ["n", 1])
    with open_files([file], TableFormat(), (said := []).append):
        assert said == [f"{file}: read only the first sheet, and left out: Upper, Lower."]
