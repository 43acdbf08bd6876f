"""Columns of numbers as people write them."""

import polars as pl

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "\\n", "-"]
_PLAIN_SIGNS = dict(zip(",，．−–－＋０１２３４５６７８９", "...---+0123456789", strict=True))


def is_missing(cells: pl.Expr) -> pl.Expr:
    """Whether a cell that is not free text stands for no value."""
    return cells.is_null() | cells.str.to_lowercase().is_in(_MISSING)


def parse_degrees(cells: pl.Series) -> pl.Series:
    """Angles, null where unreadable. They have no thousands, so a comma is always a decimal comma.

    >>> parse_degrees(pl.Series(["48,85", "−2.5", "33.9° S", "10°30'36\\"W", "NA"])).to_list()
    [48.85, -2.5, -33.9, -10.51, None]
    """
    degrees = cells.cast(pl.Float64, strict=False)
    odd = (degrees.is_null() & cells.is_not_null()).arg_true()
    if odd.is_empty():
        return degrees
    number = r"\d+(?:\.\d*)?|\.\d+"
    parts = (
        cells.gather(odd)
        .str.replace_many(_PLAIN_SIGNS)
        .str.to_uppercase()
        .str.extract_groups(
            rf"^[\s']*(?<sign>[-+NSEW])?\s*(?<whole>(?:{number})(?:E[-+]?\d+)?)\s*(?:[°º]|DEG)?\s*"
            rf"""(?:(?<minutes>{number})\s*['′]\s*(?:(?<seconds>{number})\s*(?:["″]|''))?)?"""
            r"\s*(?<side>[-NSEW])?\s*$"
        )
        .struct.unnest()
    )
    whole, minutes, seconds = (
        pl.col(part).cast(pl.Float64, strict=False) for part in ("whole", "minutes", "seconds")
    )
    size = whole + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
    negative = pl.col("sign").is_in(["-", "S", "W"]) | pl.col("side").is_in(["-", "S", "W"])
    return degrees.scatter(odd, parts.select(pl.when(negative).then(-size).otherwise(size)).to_series())
