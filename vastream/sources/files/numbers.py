"""Columns of numbers as people write them."""

import polars as pl

from vastream.core.errors import InputError

MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "\\n", "-"]
# As a form or a feed says it.
DECIMAL_COMMA = {"comma": True, "point": False}
_PLAIN_SIGNS = dict(zip(",，．−–－＋０１２３４５６７８９", "...---+0123456789", strict=True))

# Shapes that show which mark is the decimal one, and the shape that does not.
_SHOWS = (
    r"^[-+]?(?:(?:0|\d{{4,}})?{mark}\d+|\d+{mark}(?:\d\d?|\d{{4,}}|\d+e[-+]?\d+)|"
    r"\d{{1,3}}(?:{other}\d{{3}})+{mark}\d+|\d{{1,3}}(?:{other}\d{{3}}){{2,}})$"
)
# A negative number, as a spreadsheet's accounting format and SAP write it.
_ACCOUNTING = r"^\s*(?:\(([\d.,]+)\)|([\d.,]+)-)\s*$"
_EITHER = r"^[-+]?[1-9]\d{{0,2}}{mark}\d{{3}}$"


def is_missing(cells: pl.Expr) -> pl.Expr:
    """Whether a cell that is not free text stands for no value."""
    return cells.is_null() | cells.str.to_lowercase().is_in(MISSING)


class NumberReader:
    """Reads one file's numbers, and learns from them whether 1,234 is about one or about a thousand.

    >>> cells = pl.Series(["8,4", "1.234", "−1 200,5", "1,234", "ice"])
    >>> NumberReader("a.csv").read(cells, lines=pl.Series(range(5))).to_list()
    [8.4, 1234.0, -1200.5, 1.234, None]
    """

    def __init__(self, file: str, decimal_comma: bool | None = None) -> None:
        self._file, self._given = file, decimal_comma
        self._comma_seen = self._point_seen = False

    def read(self, cells: pl.Series, lines: pl.Series, separator: str | None = None) -> pl.Series:
        """The numbers, null where unreadable. `separator` is the one between the file's cells."""
        numbers = cells.cast(pl.Float64, strict=False)
        rows = (numbers.is_null() & cells.is_not_null()).arg_true()
        text = _tidy(cells.gather(rows))
        if self._given or self._comma_seen or text.str.contains(r"\d,\d|^-?,\d").any():
            # A point may now part thousands, so no cell can be taken as it stands.
            rows, text = cells.is_not_null().arg_true(), _tidy(cells.drop_nulls())
            text = self._with_points(text, lines.gather(rows), separator)
        return numbers.scatter(rows, text.cast(pl.Float64, strict=False))

    def _with_points(self, text: pl.Series, lines: pl.Series, separator: str | None) -> pl.Series:
        comma = text.str.contains(_SHOWS.format(mark=",", other=r"\."))
        point = text.str.contains(_SHOWS.format(mark=r"\.", other=","))
        self._comma_seen |= comma.any()
        self._point_seen |= point.any()
        either = text.str.contains(_EITHER.format(mark=","))
        decimal_comma = self._given
        if decimal_comma is None and self._comma_seen != self._point_seen:
            decimal_comma = self._comma_seen
        # Spreadsheets part cells with semicolons where the comma is the decimal mark.
        elif decimal_comma is None and separator == ";" and not self._point_seen:
            decimal_comma = not text.str.contains(r"^[-+]?[1-9]\d{0,2}$").any() or None
        if decimal_comma is None and either.any():
            raise InputError(
                f'the comma in "{text.filter(either)[0]}" could mark decimals or thousands. '
                "Pass --decimal-comma or --decimal-point.",
                file=self._file,
                line=lines.filter(either)[0],
            )
        if decimal_comma:
            comma = comma | either | text.str.contains(_EITHER.format(mark=r"\."))
        return pl.select(
            pl.when(comma)
            .then(text.str.replace_many({".": "", ",": "."}))
            .when(point | either)
            .then(text.str.replace_all(",", "", literal=True))
            .otherwise(text)
        ).to_series()


def _tidy(cells: pl.Series) -> pl.Series:
    """Without padding, or spaces and apostrophes between thousands, and with plain signs and digits."""
    text = cells.str.strip_chars().str.strip_prefix("'").str.to_lowercase()
    text = text.str.replace_many(_PLAIN_SIGNS | {",": ",", "，": ","})
    grouped = text.str.contains(r"^[-+]?\d{1,3}([\s'’]\d{3})+([.,]\d+)?$")
    return text.str.replace_all(r"[\s'’]", "").zip_with(grouped, text) if grouped.any() else text


def parse_degrees(cells: pl.Series) -> pl.Series:
    """Angles, null where unreadable. They have no thousands, so a comma is always a decimal comma.

    >>> parse_degrees(pl.Series(["48,85", "−2.5", "33.9° S", "10°30'36\\"W", "NA", "(3)", "(3"])).to_list()
    [48.85, -2.5, -33.9, -10.51, None, -3.0, None]
    """
    degrees = cells.cast(pl.Float64, strict=False)
    odd = (degrees.is_null() & cells.is_not_null()).arg_true()
    if odd.is_empty():
        return degrees
    number = r"\d+(?:\.\d*)?|\.\d+"
    parts = (
        cells.gather(odd)
        .str.replace_many(_PLAIN_SIGNS)
        .str.replace(_ACCOUNTING, "-${1}${2}")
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
