"""Excel workbooks. Each sheet is written out as CSV, so that its header is found as in any other table."""

import io
import re
import zipfile
import zlib
from collections.abc import Container, Iterator

import polars as pl

from vastream.core.errors import InputError
from vastream.sources.files.block import Block
from vastream.sources.files.decoding import Chunk
from vastream.sources.files.delimited import read_delimited
from vastream.sources.files.header import MAX_PREAMBLE_ROWS, count_expected
from vastream.sources.files.opening import EXPORT, ByteStream

# A workbook is held whole, and a sheet as a full grid however few of its cells are filled.
MAX_BYTES, MAX_CELLS = 1 << 30, 30_000_000
_BLOCK_ROWS = 50_000


def read_workbook(stream: ByteStream, expected: Container[str], numeric: bool) -> Iterator[Block]:
    """Every visible sheet that has `expected` names, or else the first. A record's line is its row."""
    sheets = _sheets(stream)
    # Beside a column of dates, columns of numbers may have any name.
    enough = 1 if numeric else 2
    chosen = [
        name
        for name, cells in sheets.items()
        if any(
            count_expected(row, expected) >= enough
            for row in cells.head(MAX_PREAMBLE_ROWS).fill_null("").rows()
        )
    ] or list(sheets)[:1]
    for name in chosen:
        cells = sheets[name].with_columns(_as_typed(column) for column in sheets[name])
        breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
        last_lines = (breaks.cast(pl.Int64) + 1).cum_sum()
        for block in read_delimited(stream.name, _as_csv(cells), expected, numeric):
            block.lines = last_lines.search_sorted(block.lines).cast(pl.Int64) + 1
            block.sheet = name if len(chosen) > 1 else None
            yield block


def _sheets(stream: ByteStream) -> dict[str, pl.DataFrame]:
    import fastexcel

    data = stream.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES or _is_too_large(data):
            limits = f"{MAX_BYTES >> 30} GB unpacked, or {MAX_CELLS:,} cells in a sheet"
            raise InputError(f"the workbook is past the limit of {limits}. Save it as CSV.", file=stream.name)
        book = fastexcel.read_excel(data)
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        )
        return {each.name: each.to_polars() for each in sheets if each.visible == "visible" and each.width}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError):
        problem = f"is a damaged Excel workbook, or another Office file. {EXPORT}"
        raise InputError(problem, file=stream.name) from None


def _is_too_large(data: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for part in archive.namelist():
            with archive.open(part) as content:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', content.read(4096))
            if corner:
                width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > MAX_CELLS:
                    return True
        return sum(part.file_size for part in archive.infolist()) > MAX_BYTES


def _as_typed(cells: pl.Series) -> pl.Series:
    """Undoes what keeping every time and number as a float does to them."""
    # Adding fifteen minutes row by row drifts by milliseconds.
    drifted = cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.(9[5-9]|0[0-4])\d*$").arg_true()
    if len(drifted):
        times = cells.gather(drifted).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        cells = cells.clone().scatter(drifted, times.dt.round("1s").dt.to_string("%Y-%m-%d %H:%M:%S"))
    # Ids that all fit a float exactly were rounded to one, and must not pass for whole.
    long = cells.str.contains(r"^[0-9]{17,30}$").arg_true()
    digits = cells.gather(long).cast(pl.Int128)
    if len(long) and (digits.cast(pl.Float64).cast(pl.Int128) == digits).all():
        cells = cells.clone().scatter(long, digits.cast(pl.Float64).cast(pl.String))
    # A time of day is kept as one on day zero.
    return cells.str.replace(r"^(?:1899-12-3[01]|1904-01-01) (\d\d:\d\d:[\d.]+)$", "${1}")


def _as_csv(cells: pl.DataFrame) -> Iterator[Chunk]:
    for start in range(0, cells.height, _BLOCK_ROWS):
        text = cells.slice(start, _BLOCK_ROWS).write_csv(include_header=False, quote_style="non_numeric")
        yield Chunk(text.encode(), damaged=False, last=start + _BLOCK_ROWS >= cells.height)
