"""Frames as CSV that a spreadsheet opens without running anything in it."""

import polars as pl
import polars.selectors as cs

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"


def to_csv(frame: pl.DataFrame, *, header: bool = True) -> str:
    """Lists are joined by spaces. Text that a spreadsheet would take for a formula gets an apostrophe.

    >>> print(to_csv(pl.DataFrame({"text": ["=SUM(A1)"], "words": [["a", "b"]], "lon": [-3.5]})), end="")
    text,words,lon
    '=SUM(A1),a b,-3.5
    """
    flat = frame.with_columns(cs.list().cast(pl.List(pl.String)).list.join(" "))
    harmless = flat.with_columns(cs.string().str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
    return harmless.write_csv(include_header=header, datetime_format=TIME_FORMAT)
