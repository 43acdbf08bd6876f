"""What type a column's cells can have, and their values as that type."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME
from vastream.core.wording import suggestion
from vastream.sources.files.numbers import NumberReader, is_missing
from vastream.sources.files.times import TimeReader, check_timezone, localise

# A column gets the first of these that all of its cells fit.
KINDS: dict[str, pl.DataType] = {
    "boolean": pl.Boolean(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "date": pl.Date(),
    "time": TIME,
    "text": pl.String(),
}
# Leading zeros, a dialling code, or more digits than the type holds: a number would not be as written.
_ID = r"^[\s']*(?:[-+]?0\d|\+\d{{7,}}\s*$|[-+]?\d{{{digits},}}\s*$)"
_ID_DIGITS = {"integer": 19, "number": 16}
_GROUPED = r"^[\s']*[-+−]?(?:\d+|\d{1,3}(?:[.,\s'’]\d{3})+)\s*$"
_SPREADSHEET_ERROR = r"^#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)$"
# Spreadsheets give a date the clock of midnight.
_CLOCK, _MIDNIGHT = r"\d[:hT]\d|\d ?[apAP][mM]|\d{9}", r" 0?0:00(?::00)?$"


@dataclass(frozen=True)
class TableFormat:
    """What a file cannot say about itself."""

    # The columns to keep as written.
    text: tuple[str, ...] = ()
    timezone: str | None = None
    day_first: bool | None = None
    decimal_comma: bool | None = None
    encoding: str | None = None

    def check_text(self, columns: Collection[str]) -> None:
        for name in self.text:
            column_named(name, columns, "--text")


def column_named(name: str, columns: Collection[str], flag: str) -> str:
    if found := next((each for each in columns if each.casefold() == name.casefold()), None):
        return found
    raise InputError(f'{flag} names no column "{name}". {suggestion(name, columns, "column")}')


class Spelling:
    """How one file writes its numbers and times. It learns from all that it reads."""

    def __init__(self, file: str, separator: str | None, format: TableFormat) -> None:
        self._file, self._separator, self._format = file, separator, format
        self._numbers = NumberReader(file, format.decimal_comma)
        self._times = TimeReader(file, format.day_first)

    def read(self, kind: str, cells: pl.Series, lines: pl.Series) -> pl.Series:
        """Null where a cell is not of that kind. Raises where it could be read in two ways."""
        if kind == "text":
            return cells.replace("", None)
        if kind == "boolean":
            words = cells.str.strip_chars().str.to_lowercase()
            return words.replace_strict({"true": True, "false": False}, default=None, return_dtype=pl.Boolean)
        if kind in _ID_DIGITS:
            cells = _unless(cells.str.contains(_ID.format(digits=_ID_DIGITS[kind])), cells)
            if kind == "integer":
                return self._integers(cells, lines)
            return self._numbers.read(cells, lines, self._separator).fill_nan(None)
        if kind == "date":
            return self._dates(cells, lines)
        return self._times.read(_unless(_are_bare_numbers(cells), cells), lines, self._format.timezone)

    def guesses(self) -> list["Spelling"]:
        """Ones that never ask, and that teach this one nothing."""
        zone = self._format.timezone
        formats = (TableFormat(timezone=zone, day_first=each, decimal_comma=each) for each in (False, True))
        return [Spelling(self._file, self._separator, each) for each in formats]

    def _integers(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        integers = cells.cast(pl.Int64, strict=False)
        rows = (integers.is_null() & cells.str.contains(_GROUPED)).arg_true()
        if rows.is_empty():
            return integers
        numbers = self._numbers.read(cells.gather(rows), lines.gather(rows), self._separator)
        whole = _unless((numbers != numbers.round()) | (numbers.abs() >= 2**53), numbers)
        return integers.scatter(rows, whole.cast(pl.Int64))

    def _dates(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        days = cells.str.strip_chars().str.replace(_MIDNIGHT, "")
        iso = _unless(days.str.len_bytes() != 10, days).str.to_date("%Y-%m-%d", strict=False)
        iso = _unless(~days.str.contains(r"^\d{4}-"), iso)
        rest = _unless(iso.is_not_null() | days.str.contains(_CLOCK) | _are_bare_numbers(days), days)
        return iso.fill_null(self._times.read(rest, lines).dt.date()) if rest.count() else iso


def misfits(
    spelling: Spelling, kind: str, cells: pl.Series, lines: pl.Series, is_first_look: bool
) -> tuple[pl.Series, bool]:
    """The rows that are not of that kind, and whether that is sure before the rest of the file is seen."""
    with suppress(InputError):
        odd = _misfits(spelling, kind, cells, lines)
        # 1.200 is whole if a decimal comma turns up later.
        if odd.is_empty() or not (is_first_look and kind == "integer"):
            return odd, True
    return fewest_misfits(spelling, kind, cells, lines), False


def fewest_misfits(spelling: Spelling, kind: str, cells: pl.Series, lines: pl.Series) -> pl.Series:
    return min((_misfits(each, kind, cells, lines) for each in spelling.guesses()), key=len)


def _misfits(spelling: Spelling, kind: str, cells: pl.Series, lines: pl.Series) -> pl.Series:
    rows = (spelling.read(kind, cells, lines).is_null() & cells.is_not_null()).arg_true()
    return rows.filter(~are_missing(cells.gather(rows)))


def is_id(cell: str) -> bool:
    return bool(re.search(_ID.format(digits=_ID_DIGITS["number"]), cell))


def are_missing(cells: pl.Series) -> pl.Series:
    text = pl.lit(cells).str.strip_chars()
    return pl.select(is_missing(text) | text.str.contains(_SPREADSHEET_ERROR)).to_series()


def declared_kind(cells: pl.Series) -> str | None:
    """Of a column that has a type of its own. None if it says nothing."""
    dtype = cells.dtype
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        return "integer" if cells.cast(pl.Int64, strict=False).count() == cells.count() else "text"
    if dtype.is_numeric():
        return "number"
    kinds = {pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "time", pl.Null: None}
    return kinds.get(dtype.base_type(), "text")


def in_kind(kind: str, cells: pl.Series, timezone: str | None) -> pl.Series:
    """A column that has a type of its own."""
    if kind == "time" and isinstance(cells.dtype, pl.Datetime) and not cells.dtype.time_zone:
        return localise(cells.dt.cast_time_unit("us"), check_timezone(timezone or "UTC"))
    if cells.dtype == pl.Binary:
        return pl.Series(
            [None if each is None else each.decode(errors="backslashreplace") for each in cells],
            dtype=pl.String,
        )
    return cells.cast(KINDS[kind])


def _are_bare_numbers(cells: pl.Series) -> pl.Series:
    """They could count seconds or days, but in a column of unknown meaning they are more often ids."""
    return cells.str.contains(r"^[\s'+-]*\d*[.,]?\d*(?:[eE][-+]?\d+)?\s*$")


def _unless(dropped: pl.Series, values: pl.Series) -> pl.Series:
    return pl.select(pl.when(~dropped).then(values)).to_series()
