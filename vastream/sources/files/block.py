"""Some thousands of consecutive records of a file, in whatever format, and how columns are named."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType

import polars as pl

from vastream.core.errors import InputError

# The column in which `Block.read` says why a record could not be read. Null for sound records.
FAULT = "\x00fault"
MAX_COLUMNS, MAX_NAME_CHARACTERS = 10_000, 1_000
# A block of very short records is handed on in parts, since each costs far more than its bytes.
BLOCK_RECORDS = 200_000


class Block(ABC):
    # The 1-based line on which each record begins; in Parquet, its row.
    lines: pl.Series
    # The line that names the columns, in formats that have one.
    header_line: int | None = None
    # Of delimited text and sheets: the lines above the header, and each column's cells in the rows of units.
    titles: str = ""
    units: Mapping[str, Sequence[str]] = MappingProxyType({})
    separator: str | None = None
    # The sheet's name, in a workbook of which several are read.
    sheet: str | None = None
    unread_sheets: Sequence[str] = ()
    # Whether the format itself says what type each column has.
    is_typed = False

    @abstractmethod
    def columns(self, sought: Collection[str] = ()) -> list[str]:
        """The columns' names, dotted where nested.

        JSON has no header, so its names come from a sample of records, and from a search for `sought`.
        """

    @abstractmethod
    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        """These columns and FAULT, a row for each record.

        Cells are text, and a list is its JSON. Only Parquet's times keep their type. A column that is
        not there is null.
        """

    def every_column(self) -> list[str]:
        """As `columns`, but from every record, which takes longer."""
        return self.columns()

    def read_typed(self, columns: Sequence[str]) -> pl.DataFrame:
        """As `read`, but in the columns' own types if the format has them."""
        return self.read(columns)

    @abstractmethod
    def raw(self, rows: pl.Series) -> pl.Series:
        """The records at these positions, as the file has them."""

    @abstractmethod
    def slice(self, start: int, length: int) -> "Block": ...

    def parts(self, records: int) -> Iterator["Block"]:
        if len(self.lines) <= records:
            yield self
        else:
            yield from (self.slice(start, records) for start in range(0, len(self.lines), records))


class FrameBlock(Block):
    """Records that are already taken apart. `cells` has text columns, and also `line`, `raw` and FAULT."""

    def __init__(self, cells: pl.DataFrame) -> None:
        self._cells, self.lines = cells, cells["line"]

    def columns(self, sought: Collection[str] = ()) -> list[str]:
        return [name for name in self._cells.columns if name not in ("line", "raw", FAULT)]

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        absent = {name: pl.lit(None, pl.String) for name in columns if name not in self._cells}
        return self._cells.with_columns(**absent).select(*columns, FAULT)

    def raw(self, rows: pl.Series) -> pl.Series:
        return self._cells["raw"].gather(rows)

    def slice(self, start: int, length: int) -> Block:
        return FrameBlock(self._cells.slice(start, length))


def check_width(file: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"is past the limit of {MAX_COLUMNS:,} columns. Keep only those needed.", file=file)


def printable(text: str, length: int) -> str:
    """Short, on one line, and with nothing that a terminal would obey."""
    shown = "".join(each if each.isprintable() else " " for each in text[:length])
    return shown + ("..." if len(text) > length else "")


def listed(columns: Sequence[str]) -> str:
    """For a message.

    >>> listed(["time", "a\\nb"]), listed(["x"] * 32)[-15:]
    ('time, a b', 'x, x and 2 more')
    """
    more = f" and {len(columns) - 30:,} more" if len(columns) > 30 else ""
    return ", ".join(printable(column, 40) for column in columns[:30]) + more


def is_usable_name(name: str) -> bool:
    """Polars takes `*` and `^...$` for patterns wherever a column is named."""
    return len(name) <= MAX_NAME_CHARACTERS and name.isprintable() and name != "*" and name[:1] != "^"


@lru_cache(maxsize=2 * MAX_COLUMNS)
def plain_name(column: str) -> str:
    """A column's name without case, accents, punctuation or unit.

    >>> plain_name(" Created At (UTC)"), plain_name("user.screen_name"), plain_name("_id.$oid")
    ('createdat', 'userscreenname', 'id')
    """
    bare = re.sub(r"(?<=.)\s?(\([^()]*\)|\[[^\[\]]*\])|\.\$\w+", "", column[:200])
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", bare).casefold())
