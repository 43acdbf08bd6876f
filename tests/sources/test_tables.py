import pytest

from vastream.sources.tables.cells import TableFormat
from vastream.sources.tables.reader import open_files


@pytest.fixture
def read(tmp_path):
    """Gives the columns' types, and the warnings."""

    def read(text):
        (file := tmp_path / "t.csv").write_text(text)
        with open_files([file], TableFormat(), (warnings := []).append) as table:
            return table.columns, warnings

    return read


def test_a_separator_at_the_end_of_each_row_adds_no_column(read):
    assert read("a,b,\n1,,\n2,,\n") == ({"a": "integer", "b": "text"}, [])
    assert list(read("a,b,\n1,2,\n3,4,x\n")[0]) == ["a", "b", "column 3"]


def test_a_table_without_rows_says_why_its_columns_are_text(read):
    columns, [warning] = read("a,b\n")
    assert columns == {"a": "text", "b": "text"}
    assert "no rows" in warning
