"""Small files that would unfold into gigabytes, or hours, are refused at once."""

import gzip
import io
import json
import sys
import zipfile

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet as pq

from vastream.core.errors import InputError
from vastream.sources.files import delimited, opening, parquet, table
from vastream.sources.posts import read_posts
from vastream.sources.readings import gauge_file, rdb, read_readings, room, waterml
from vastream.sources.tables.cells import TableFormat
from vastream.sources.tables.reader import open_files

ISO = "2024-03-14T12:00:00Z"


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        (file := tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return [file]

    return saved


def records(batches):
    return pl.concat(each.records for each in batches)


def as_table(files):
    with open_files(files, TableFormat(), lambda _: None) as read:
        return pl.concat(map(pl.DataFrame, read.parts(list(read.columns))))


def as_parquet(columns):
    pq.write_table(
        pa.table(columns), out := io.BytesIO(), compression="zstd", store_schema=False, write_statistics=False
    )
    return out.getvalue()


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(np.zeros(times, np.int32), [text])


def as_workbook(*cells):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([["time", "text"], [ISO, "a"]]):
            sheet.write_row(row, 0, values)
        for row, column, value in cells:
            sheet.write(row, column, value, book.add_format({"bold": True}))
    return out.getvalue()


def padded(book):
    with zipfile.ZipFile(out := io.BytesIO(book), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", " " * 8_000_000)
    return out.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: padded(as_workbook()),
        lambda: as_workbook(*((row, 1, "a" * 30_000) for row in range(2, 200))),
        lambda: as_parquet({"time": [ISO], "text": ["a" * 2_000_000]}),
        lambda: as_parquet({"time": repeated(ISO, 3_000_000)}),
    ],
    ids=["sheet", "shared text", "parquet cell", "parquet rows"],
)
def test_file_that_unpacks_too_far_is_refused(saved, make, monkeypatch):
    monkeypatch.setattr(opening, "FREELY_UNPACKED", 1 << 20)
    with pytest.raises(InputError, match="unpacks past the limit of 100 times"):
        next(read_posts(saved(make())))


def test_gzip_is_refused_before_its_first_block_and_a_small_one_is_read(saved):
    header, rows = gzip.compress(b"time,text\n"), gzip.compress(f"{ISO},a\n".encode() * 50_000)
    with pytest.raises(InputError, match="unpacks past"):
        next(read_posts(saved(header + rows * 4_000)))
    assert records(read_posts(saved(header + rows))).height == 50_000


def test_ordinary_gzip_may_have_any_size(saved, monkeypatch):
    monkeypatch.setattr(opening, "FREELY_UNPACKED", 0)
    text = "time,text\n" + "".join(f"{ISO},post {n}\n" for n in range(20_000))
    assert records(read_posts(saved(gzip.compress(text.encode())))).height == 20_000


def test_parquet_that_repeats_a_long_text_is_refused(saved):
    content = as_parquet({"time": repeated(ISO, 50_000), "text": repeated("a" * 100_000, 50_000)})
    with pytest.raises(InputError, match="limit of 256 MB of text"):
        next(read_posts(saved(content)))


def test_long_rows_of_parquet_come_in_smaller_blocks(saved, monkeypatch):
    monkeypatch.setattr(parquet, "_BLOCK_BYTES", 10_000)
    texts = [f"{n} " * 300 for n in range(50)]
    blocks = [each.read(["text"]) for each in table.read_table(*saved(as_parquet({"text": texts})))]
    assert len(blocks) > 3
    assert pl.concat(blocks)["text"].to_list() == texts


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")
def test_a_far_cell_of_a_sheet_counts_only_if_it_has_a_value(saved):
    assert records(read_posts(saved(as_workbook((1_048_575, 16_383, None))))).height == 1
    with pytest.raises(InputError, match="stray cell"):
        next(read_posts(saved(as_workbook((1_048_575, 16_383, 1)))))


@pytest.mark.parametrize(
    "make",
    [
        lambda names: json.dumps(dict.fromkeys(names, 1)),
        lambda names: "agency_cd\tsite_no\tdatetime\t" + "\t".join(names),
        lambda names: as_parquet({name: [1] for name in names}),
    ],
    ids=["json", "rdb", "parquet"],
)
def test_no_column_past_the_limit_is_silently_left_out(saved, make):
    files = saved(make([f"c{n}" for n in range(10_001)]))
    for read in (as_table, lambda files: list(read_readings(files))):
        with pytest.raises(InputError, match="limit of 10,000 columns"):
            read(files)


def test_nearly_empty_records_cannot_add_up_to_a_vast_table(saved):
    with pytest.raises(InputError, match="nearly all empty"):
        as_table(saved("".join(f'{{"c{n % 9_000}": 1}}\n' for n in range(20_000))))


def test_a_record_of_a_million_empty_lists_is_refused(saved):
    with pytest.raises(InputError, match=r"line 2: .* 1,000,000 lists"):
        next(read_posts(saved('{}\n{"a": [' + "[]," * 1_000_000 + "[]]}\n")))


def test_quotes_that_open_on_every_line_are_gone_through_once(saved):
    with pytest.raises(InputError, match="line 2"):
        next(read_posts(saved("time,text\n" + 'a",b,"c\n' * 200_000)))


def test_a_rare_sensor_and_a_deep_object_are_not_left_out(saved):
    rows = [
        {"time": 1_710_417_600 + n, "ph": 7} | ({"oxygen": 9} if n == 1_501 else {}) for n in range(2_000)
    ]
    readings = records(read_readings(saved("\n".join(map(json.dumps, rows)))))
    assert readings.filter(attribute="oxygen")["value"].to_list() == [9]
    deep = as_table(saved('{"n": 1, "a": {"b": {"c": {"d": {"e": {"f": 2}}}}}}'))
    assert json.loads(deep["a.b.c.d.e"][0]) == {"f": 2}


ROWS = [("USGS", "01", f"2024-03-14 12:{n:02}", n) for n in range(40)]
NAMES = ["agency_cd", "site_no", "datetime", "1_00060"]


@pytest.mark.parametrize(
    "content",
    [
        *("\n".join(between.join(map(str, row)) for row in [NAMES, *ROWS]) for between in ",\t"),
        "\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in ROWS),
        as_parquet(dict(zip(NAMES, zip(*ROWS, strict=True), strict=True))),
    ],
    ids=["csv", "rdb", "json", "parquet"],
)
def test_a_block_in_parts_gives_what_it_gives_whole(saved, content, monkeypatch):
    whole = records(read_readings(saved(content)))
    for module in (table, delimited):
        monkeypatch.setattr(module, "BLOCK_RECORDS", 25)
    for module in (gauge_file, rdb):
        monkeypatch.setattr(module, "_PART_CELLS", 60)
    assert whole.height == 40
    assert records(read_readings(saved(content))).equals(whole)


def test_readings_that_would_not_fit_in_memory_are_refused(saved, monkeypatch):
    monkeypatch.setattr(room, "usable_memory", lambda: 1 << 20)
    with pytest.raises(InputError, match="limit of 25% of the 1 MB"):
        next(read_readings(saved("time,ph\n" + f"{ISO},7\n" * 10_000)))


def test_mostly_bad_gauge_file_is_refused_before_its_end(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_RECORDS", 1_000)
    with pytest.raises(InputError, match="1,000 of the 1,000 records"):
        next(read_readings(saved("time,ph\n" + "soon,7\n" * 5_000)))


def test_waterml_is_limited_by_the_memory_that_there_is(saved, monkeypatch):
    monkeypatch.setattr(room, "usable_memory", lambda: 40 << 20)
    with pytest.raises(InputError, match="WaterML is past the limit of 1 MB"):
        next(read_readings(saved('{"value": {"timeSeries": []}}' + " " * 2**20)))


def test_endless_answers_of_waterml_are_refused(saved):
    with pytest.raises(InputError, match="10,000 answers"):
        next(read_readings(saved('{"value": {"timeSeries": []}}' + "{}" * waterml.MAX_ANSWERS)))
