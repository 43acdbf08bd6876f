"""Frames as CSV that a spreadsheet opens without running anything in it."""

import re

import polars as pl
import polars.selectors as cs

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def to_csv(frame: pl.DataFrame, *, header: bool = True) -> str:
    """Lists are joined by spaces. Text that a spreadsheet would take for a formula gets an apostrophe.

    >>> print(to_csv(pl.DataFrame({"text": ["=SUM(A1)"], "words": [["a", "b"]], "lon": [-3.5]})), end="")
    text,words,lon
    '=SUM(A1),a b,-3.5
    """
    flat = frame.with_columns(
        cs.list().cast(pl.List(pl.String)).list.join(" "), (cs.categorical() | cs.enum()).cast(pl.String)
    )
    harmless = flat.with_columns(cs.string().str.replace(_FORMULA, "'$1"))
    harmless.columns = [re.sub(_FORMULA, r"'\1", name) for name in frame.columns]
    return harmless.write_csv(include_header=header, datetime_format=TIME_FORMAT)
