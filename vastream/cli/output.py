"""Results go to standard output in the chosen format; everything else goes to standard error."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl
import polars.selectors as cs

from vastream.cli.options import Format
from vastream.core.spreadsheet import TIME_FORMAT, to_csv

# A table's columns are as wide as its first rows need, so that it can be printed as it comes.
_MEASURED_ROWS = 200
_CONTROL = r"[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]+"


def write(frames: Iterable[pl.DataFrame], schema: pl.Schema, format: Format) -> int:
    """Print frames as one result with the columns of `schema`, and give the number of rows."""
    rows = 0

    def selected() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for frame in frames:
            rows += frame.height
            yield frame.select(schema.names())

    for text in {Format.table: _table, Format.csv: _csv, Format.jsonl: _json_lines}[format](
        selected(), schema
    ):
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    return rows


def tell(message: str) -> None:
    print(pl.Series(message.split("\n")).str.replace_all(_CONTROL, " ").str.join("\n")[0], file=sys.stderr)


def json_lines(frame: pl.DataFrame) -> str:
    return frame.with_columns(cs.datetime().dt.to_string(TIME_FORMAT)).write_ndjson()


def _json_lines(frames: Iterator[pl.DataFrame], _: pl.Schema) -> Iterator[str]:
    return map(json_lines, frames)


def _csv(frames: Iterator[pl.DataFrame], schema: pl.Schema) -> Iterator[str]:
    yield to_csv(next(frames, schema.to_frame()))
    yield from (to_csv(frame, header=False) for frame in frames)


def _table(frames: Iterator[pl.DataFrame], schema: pl.Schema) -> Iterator[str]:
    cells = map(_cells, frames)
    first = pl.DataFrame({name: [name] for name in schema})
    while first.height <= _MEASURED_ROWS and (more := next(cells, None)) is not None:
        first = pl.concat([first, more])
    if first.height == 1:
        return
    widths = first.select(pl.all().str.len_chars().max()).row(0, named=True)
    padded = [
        pl.col(name).str.pad_start(width) if schema[name].is_numeric() else pl.col(name).str.pad_end(width)
        for name, width in widths.items()
    ]
    line = pl.concat_str(padded, separator="  ").str.strip_chars_end()
    if sys.stdout.isatty():
        room = shutil.get_terminal_size().columns
        line = pl.when(line.str.len_chars() > room).then(line.str.head(room - 1) + "…").otherwise(line)
    for frame in chain([first], cells):
        yield frame.select((line + "\n").str.join()).item()


def _cells(frame: pl.DataFrame) -> pl.DataFrame:
    """As text on one line, without the control characters that a terminal would obey."""
    plain = frame.with_columns(
        cs.datetime().dt.to_string("%Y-%m-%dT%H:%M:%SZ"), cs.list().list.join(" "), cs.float().round(2)
    )
    return plain.select(pl.all().cast(pl.String).fill_null("").str.replace_all(_CONTROL, " "))
