"""Excel workbooks. Each sheet is written out as CSV, so that its header is found as in any other table."""

import json
import subprocess
import sys
import zipfile
from collections.abc import Container, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from vastream.core.errors import InputError, VastreamError
from vastream.sources.files import sheets
from vastream.sources.files.block import Block, check_width
from vastream.sources.files.decoding import CHUNK_BYTES, Chunk
from vastream.sources.files.delimited import read_delimited
from vastream.sources.files.header import MAX_PREAMBLE_ROWS, count_expected
from vastream.sources.files.opening import EXPORT, ByteStream, check_unpacking

MAX_MEMORY_BYTES = 1_500 << 20
_AS_CSV = "Save the sheet as CSV (UTF-8), and pass that."


def read_workbook(stream: ByteStream, expected: Container[str], numeric: bool) -> Iterator[Block]:
    """Every visible sheet that has `expected` names, or else the first. A record's line is its row."""
    with TemporaryDirectory(prefix="vastream-") as folder:
        files = _sheets(stream, Path(folder))
        # Beside a column of dates, columns of numbers may have any name.
        enough = 1 if numeric else 2
        chosen = [name for name, file in files.items() if _has_names(file, expected, enough)] or [*files][:1]
        for name in chosen:
            for block in _blocks(stream.name, pl.scan_ipc(files[name]).collect(), expected, numeric):
                block.sheet = name if len(chosen) > 1 else None
                block.unread_sheets = [each for each in files if each not in chosen]
                yield block


def _has_names(sheet: Path, expected: Container[str], enough: int) -> bool:
    rows = pl.scan_ipc(sheet).head(MAX_PREAMBLE_ROWS if expected else 0).collect().iter_rows()
    return any(count_expected(filter(None, row), expected) >= enough for row in rows)


def _blocks(file: str, cells: pl.DataFrame, expected: Container[str], numeric: bool) -> Iterator[Block]:
    check_width(file, cells.width)
    cells = pl.DataFrame([_as_typed(column) for column in cells])
    breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
    last_lines = (breaks.cast(pl.Int64) + 1).cum_sum()
    for block in read_delimited(file, _as_csv(cells), expected, numeric):
        block.lines = last_lines.search_sorted(block.lines).cast(pl.Int64) + 1
        yield block


def _sheets(stream: ByteStream, folder: Path) -> dict[str, Path]:
    """The visible ones, each as an Arrow file of text."""
    damaged = InputError(f"is a damaged Excel workbook, or another Office file. {EXPORT}", file=stream.name)
    stream.copy_to(book := folder / "book")
    try:
        with zipfile.ZipFile(book) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise damaged from None
    check_unpacking(stream.name, book.stat().st_size, unpacked, _AS_CSV)
    command = [sys.executable, "-P", sheets.__file__, str(book), str(MAX_MEMORY_BYTES)]
    ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if ended.returncode == sheets.DAMAGED:
        raise damaged
    if ended.returncode == sheets.NO_ROOM:
        raise VastreamError(
            f"cannot unpack {stream.name} in {folder.parent}. Make room there, or set TMPDIR."
        )
    if ended.returncode:
        raise InputError(
            f"the workbook needs more than the limit of {MAX_MEMORY_BYTES >> 20:,} MB of memory. "
            f"Delete any stray cell far from the table. {_AS_CSV}",
            file=stream.name,
        )
    found = {name: folder / str(at) for at, name in enumerate(json.loads(ended.stdout))}
    # Many cells may refer to one text.
    check_unpacking(
        stream.name, book.stat().st_size, sum(it.stat().st_size for it in found.values()), _AS_CSV
    )
    return found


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
    size = int(cells.estimated_size()) + cells.width * cells.height
    step = max(cells.height * CHUNK_BYTES // size, 1)
    for start in range(0, cells.height, step):
        text = cells.slice(start, step).write_csv(include_header=False, quote_style="non_numeric")
        yield Chunk(text.encode(), damaged=False, last=start + step >= cells.height)
