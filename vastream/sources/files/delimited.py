"""CSV, TSV and their kin. Regular rows go to Polars whole; the odd ones are first mended or set aside."""

import re
from collections.abc import Collection, Container, Iterator, Sequence
from copy import copy
from itertools import chain

import polars as pl

from vastream.core.errors import InputError
from vastream.sources.files import decoding
from vastream.sources.files.block import BLOCK_RECORDS, FAULT, MAX_COLUMNS, Block
from vastream.sources.files.decoding import Chunk, as_bytes, as_text, damage, too_long
from vastream.sources.files.header import Header, cell_pattern, cell_text, find_header

MAX_HEAD_BYTES = 1 << 18
_QUOTED = r'"(?:[^"]|"")*"'


class DelimitedBlock(Block):
    def __init__(self, header: Header, rows: pl.DataFrame) -> None:
        self._header, self._rows, self.lines = header, rows, rows["line"]
        self.header_line, self.separator = header.line, header.separator
        self.titles, self.units = header.titles, header.units

    def columns(self, sought: Collection[str] = ()) -> list[str]:
        return self._header.names

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        names, separator, wanted = self._header.names, self._header.separator, set(columns)
        present = {name: at for at, name in enumerate(names) if name in wanted}
        # A first row of full width tells Polars the width, and is never taken for a compressed file.
        width = (separator.join("x" * len(names)) + "\n").encode()
        cells = pl.read_csv(
            width + as_bytes(self._rows["regular"]),
            has_header=False,
            separator=separator,
            infer_schema=False,
            columns=list(present.values()) or [0],
        ).slice(1, len(self.lines))
        found = dict(zip(present, cells, strict=False))
        if self._header.spaced:
            found = {name: column.str.strip_prefix(" ") for name, column in found.items()}
        absent = pl.Series(dtype=pl.String).extend_constant(None, len(self.lines))
        return pl.DataFrame(
            {name: found.get(name, absent) for name in columns} | {FAULT: self._rows["fault"]}
        )

    def raw(self, rows: pl.Series) -> pl.Series:
        return self._rows["raw"].gather(rows)

    def slice(self, start: int, length: int) -> Block:
        part = copy(self)
        part._rows, part.lines = self._rows.slice(start, length), self.lines.slice(start, length)
        return part


def read_delimited(
    name: str, chunks: Iterator[Chunk], expected: Container[str], numeric: bool = False
) -> Iterator[Block]:
    first = next(chunks)
    head = first.data[:MAX_HEAD_BYTES].decode(errors="ignore")
    header = find_header(head, expected, numeric)
    if header is None:
        if first.last and len(first.data) <= MAX_HEAD_BYTES:
            return
        raise InputError(
            f"no header in the first {MAX_HEAD_BYTES >> 10} KB. Remove what is above it.", file=name
        )
    above = head[: header.end].encode()
    line = above.count(b"\n") + 1
    if len(header.names) > MAX_COLUMNS or (header.end == len(head) and len(first.data) > MAX_HEAD_BYTES):
        raise InputError(
            f"the header is past the limit of {MAX_COLUMNS:,} columns or {MAX_HEAD_BYTES >> 10} KB. "
            "Check for missing line breaks, or keep only the columns needed.",
            file=name,
            line=head.rstrip().count("\n", 0, header.end - 1) + 1,
        )
    if decoding.CUT_OFF.encode() in above:
        raise InputError("the gzip data ends early. Copy or download the file again.", file=name)

    held, damaged = b"", False
    for chunk in chain([Chunk(first.data[len(above) :], first.damaged, first.last)], chunks):
        data, damaged = held + chunk.data, damaged or chunk.damaged
        unended = chunk.last and not data.endswith(b"\n")
        records, held = _split(data + b"\n" if unended else data, header.separator, chunk.last)
        heights = records.str.count_matches("\n", literal=True).cast(pl.Int64)
        rows = pl.DataFrame(
            {"raw": records.str.strip_chars_end("\r\n"), "line": line + heights.cum_sum() - heights}
        )
        line += int(heights.sum())
        overlong = rows.filter(pl.col("raw").str.len_bytes() > decoding.MAX_RECORD_BYTES)
        overlong_lines = overlong.filter(pl.col("raw").str.contains(rf"[^\s{header.separator}]"))["line"]
        if len(overlong_lines) or len(held) > decoding.MAX_RECORD_BYTES:
            raise too_long(name, overlong_lines[0] if len(overlong_lines) else line)
        unended_line = rows["line"][-1] if unended else None
        for start in range(0, max(rows.height, 1), BLOCK_RECORDS):
            part = _regularise(rows.slice(start, BLOCK_RECORDS), header, unended_line)
            if damaged:
                part = part.with_columns(fault=damage(part["raw"]).fill_null(part["fault"]))
            yield DelimitedBlock(header, part)


def _split(data: bytes, separator: str, last: bool) -> tuple[pl.Series, bytes]:
    """The whole records, and the bytes after them. A line whose quotes do not add up stands alone."""
    stop = re.escape(separator).replace("\\\t", "\t")
    cell = rf'(?: *{_QUOTED} *| *(?:[^{stop}"\n ][^{stop}\n]*)?)'
    unfinished = rf'(?:{cell}{stop})* *"(?:[^"]|"")*\z'
    whole = rf"{cell}(?:{stop}{cell})*\r*\n"
    end = data.rfind(b"\n") + 1
    # A run of empty rows is one record, so that millions of them cost no more than their bytes.
    empty = rf"[ \t\r\n{stop}]*\n"
    # So is a row that goes on through several lines' quotes in vain, or each of them would try that again.
    spanning = rf'(?:{cell}{stop})* *"(?:[^"\n]|"")*\n(?:[^"]|"")*" *{stop}'
    runaway = rf"{spanning}{spanning}(?:{cell}{stop})*[^\n]*\n"
    pattern = "|".join([empty, whole, *([] if last else [unfinished]), runaway, r"[^\n]*\n"])
    records = as_text(data[:end]).str.extract_all(pattern)[0]
    if not last and records.tail(1).str.contains(rf"\A{unfinished}").any():
        return records[:-1], records[-1].encode() + data[end:]
    return records, data[end:]


def _regularise(rows: pl.DataFrame, header: Header, unended_line: int | None) -> pl.DataFrame:
    """Drops what is not data. Adds `regular`, the row as strict CSV no wider than the header, and `fault`."""
    separator, width, raw = header.separator, len(header.names), pl.col("raw")
    stop = "\t" if separator == "\t" else re.escape(separator)
    cell = rf'(?:{_QUOTED}|[^{stop}"\r\n]*)'
    names = rf'"? *{stop} *"?'.join(pl.escape_regex(name) for name in header.names[:50])
    not_data = rf'\A(?:[\s{stop}]|"")*\z|\A\x{{feff}}?"?{names}"?(?:{stop}|\s*\z)'
    rows = rows.filter(~raw.str.contains(not_data)).with_row_index()
    # Counting cells apart from their shape keeps the pattern small however wide the table is.
    cells = raw.str.replace_all('"[^"]*"', "").str.count_matches(separator, literal=True) + 1
    odd = rows.filter(~raw.str.contains(rf"\A{cell}(?:{stop}{cell})*\z") | (cells != width))
    rows = rows.with_columns(regular=raw, fault=pl.lit(None, pl.String))
    if odd.is_empty():
        return rows
    mended = [_mend(text, separator, width, line == unended_line) for _, text, line in odd.iter_rows()]
    regular, faults = (pl.Series(each, dtype=pl.String) for each in zip(*mended, strict=True))
    return rows.with_columns(
        rows["regular"].scatter(odd["index"], regular), rows["fault"].scatter(odd["index"], faults)
    ).drop_nulls("regular")


def _mend(raw: str, separator: str, width: int, unended: bool) -> tuple[str | None, str | None]:
    """An odd row as strict CSV (None for a comment), and why it cannot be read."""
    blank = '""'
    cells, unclosed = _cells(raw, separator, width)
    if unclosed and '\\"' in raw:
        cells, unclosed = _cells(re.sub(r'\\(["\\])', _unescape, raw), separator, width)
    if raw.startswith(("#", "```")) and len(cells) < width:
        return None, None
    if unended and (unclosed or len(cells) < width):
        return blank, "cut off: the last row is not whole"
    # Tab-separated files are often written with no quoting at all.
    if unclosed and separator != "\t":
        return blank, "a quote is never closed"
    if "".join(cells[width:]).strip():
        return blank, "more cells than the header has"
    return separator.join('"' + cell.replace('"', '""') + '"' for cell in cells[:width]), None


def _cells(raw: str, separator: str, width: int) -> tuple[list[str], bool]:
    """The cells of a row, and whether one opens a quote that it does not close."""
    cells, unclosed = [], False
    for cell in cell_pattern(separator).finditer(raw):
        cells.append(cell_text(cell))
        bare = (cell[2] or "").lstrip()
        unclosed |= bare.startswith('"') and (bare.count('"') % 2 == 1 or '\\"' in bare)
        if cell[3] != separator:
            break
        if len(cells) > width:
            cells.append(raw[cell.end() :].replace(separator, ""))
            break
    return cells, unclosed


def _unescape(escape: re.Match[str]) -> str:
    return '""' if escape[1] == '"' else "\\"
