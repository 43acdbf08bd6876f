"""Frames as a table for people, as CSV or as JSON Lines."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import polars as pl
import polars.selectors as cs

from vastream.cli.options import Format
from vastream.cli.terminal import show, tell
from vastream.core.harmless import CONTROL
from vastream.core.spreadsheet import TIME_FORMAT, to_csv

# A table's columns are as wide as its first rows need, so that it can be printed as it comes.
_MEASURED_ROWS = 200
# JSON must escape the controls below these, and may leave these as they are.
_UPPER_CONTROLS = {chr(code): f"\\u{code:04x}" for code in range(0x7F, 0xA0)}


def write(
    frames: Iterable[pl.DataFrame],
    schema: pl.Schema,
    format: Format,
    *,
    table: Sequence[str] = (),
    clip: bool = False,
    optional: Sequence[str] = (),
) -> int:
    """Print frames as one result with the columns of `schema`, and give the number of rows.

    A table has only the columns in `table`, if any are named, and with `clip` is cut to a terminal's width.
    JSON Lines leave out the `optional` fields where they are null.
    """
    if format is Format.table and table:
        schema = pl.Schema({name: schema[name] for name in table})
    rows = 0

    def selected() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for frame in frames:
            rows += frame.height
            yield frame.select(schema.names())

    texts = {
        Format.table: _table(selected(), schema, clip),
        Format.csv: _csv(selected(), schema),
        Format.jsonl: (json_lines(frame, optional) for frame in selected()),
    }
    for text in texts[format]:
        show(text)
    return rows


def write_frame(
    rows: pl.DataFrame, format: Format, nothing: str = "", table: Sequence[str] = (), *, clip: bool = False
) -> None:
    """A result that is whole already. If it is empty, people are told `nothing`."""
    if not write([rows], rows.schema, format, table=table, clip=clip) and nothing:
        tell(nothing)


def json_lines(frame: pl.DataFrame, optional: Sequence[str] = ()) -> str:
    text = frame.with_columns(cs.datetime().dt.to_string(TIME_FORMAT)).write_ndjson()
    # Quotes inside a string are escaped, so only a real field can match.
    replacements = _UPPER_CONTROLS | {f',"{name}":null': "" for name in optional}
    return str(pl.Series([text]).str.replace_many(replacements).item())


def csv(frame: pl.DataFrame, *, header: bool = True) -> str:
    """CSV has no escapes, so control characters other than tabs and line breaks are replaced."""
    text = pl.Series([to_csv(frame, header=header)])
    return str(text.str.replace_all(r"[\p{Cc}--\t\r\n]", "\ufffd").item())


def _csv(frames: Iterator[pl.DataFrame], schema: pl.Schema) -> Iterator[str]:
    yield csv(next(frames, schema.to_frame()))
    yield from (csv(frame, header=False) for frame in frames)


def _table(frames: Iterator[pl.DataFrame], schema: pl.Schema, clip: bool) -> Iterator[str]:
    texts = map(cells, frames)
    first = pl.DataFrame({name: [name] for name in schema})
    while first.height <= _MEASURED_ROWS and (more := next(texts, None)) is not None:
        first = pl.concat([first, more])
    if first.height == 1:
        return
    widths = first.select(pl.all().str.len_chars().max()).row(0, named=True)
    padded = [
        pl.col(name).str.pad_start(width) if schema[name].is_numeric() else pl.col(name).str.pad_end(width)
        for name, width in widths.items()
    ]
    line = pl.concat_str(padded, separator="  ").str.strip_chars_end()
    if clip and sys.stdout.isatty():
        room = shutil.get_terminal_size().columns
        line = pl.when(line.str.len_chars() > room).then(line.str.head(room - 1) + "…").otherwise(line)
    for frame in chain([first], texts):
        yield frame.select((line + "\n").str.join()).item()


def cells(frame: pl.DataFrame) -> pl.DataFrame:
    """As text on one line, without the control characters that a terminal would obey."""
    plain = frame.with_columns(cs.datetime().dt.to_string("%Y-%m-%dT%H:%M:%SZ"), cs.list().list.join(" "))
    return plain.select(pl.all().cast(pl.String).fill_null("").str.replace_all(CONTROL, " "))
