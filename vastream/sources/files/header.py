"""Finds the separator and the header of delimited text, below any titles and comments."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from vastream.sources.files.block import MAX_COLUMNS, is_usable_name, plain_name
from vastream.sources.files.numbers import MISSING

SEPARATORS = ",\t;|"
# The header is looked for among this many rows.
MAX_PREAMBLE_ROWS = 1000

_UNIT = re.compile(
    r"[(\[].*[)\]]|\d+[sdn]|[-=: ]+|.{0,6}[°%/$€£¥].{0,6}|deg.{0,12}|(yy|dd|mm|hh).*|iso.?8601|utc|ts|rn"
    r"|avg|smp|units?|text|str(ing)?|int(eger)?|float|number|date|time|datetime|[mc]?m|ft|m?s",
    re.IGNORECASE,
)
_DATUM = re.compile(r"^\s*[-+]?[\d.,]*\d\s*$|\d{4}|\d[-/.]\w+[-/.]\d\d")


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    line: int
    # Where the data begins, in characters: after the header and any rows of units.
    end: int
    # Whether a space follows each separator.
    spaced: bool
    # The text above it, and each column's cells in the rows of units.
    titles: str
    units: dict[str, list[str]]


def find_header(text: str, expected: Container[str], numeric: bool = False) -> Header | None:
    """The row with most of the `expected` plain names or, failing two of those, the first full row.

    In a `numeric` table every record has a number or a date, so a row with neither is one of units.
    """
    tables = {
        separator: list(islice(_rows(text, separator), MAX_PREAMBLE_ROWS))
        for separator in SEPARATORS
        if separator in text or separator == ","
    }
    if not tables[","]:
        return None
    hits, _, index, separator = max(
        (
            count_expected(cells, expected),
            not _is_comment(cells),
            -index,
            separator,
        )
        for separator, rows in tables.items()
        for index, (cells, _) in enumerate(rows)
    )
    separator, index = (separator, -index) if hits >= 2 else _by_shape(tables)
    if (numeric or not expected) and hits < 2 and index:
        # A header with empty cells, as over pandas' index, is less full than the first record.
        (above, _), (cells, _) = tables[separator][index - 1 : index + 1]
        is_record = all(map(_DATUM.search, cells)) or (not above[0] and all(above[1:]))
        index -= len(above) == len(cells) and is_record
    (names, end), *below = tables[separator][index : index + 3]
    records = [cells for cells, _ in tables[separator][index + 1 : index + 10]]
    line = text.count("\n", 0, end - 1) + 1
    titles = text[: tables[separator][index - 1][1]] if index else ""
    units: dict[str, list[str]] = {name: [] for name in _distinct(names)}
    for cells, after in below:
        if not (_is_units(cells) or (numeric and not any(map(_DATUM.search, cells)))):
            break
        if not (expected or numeric or _stands_over_numbers(cells, records)):
            break
        end = after
        for column, cell in zip(units.values(), cells, strict=False):
            column += [cell.strip()] if cell.strip() else []
    spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
    return Header(separator, list(units), line, end, spaced, titles, units)


def count_expected(cells: Iterable[str], expected: Container[str]) -> int:
    return sum(name in expected for name in {plain_name(cell) for cell in cells if len(cell) < 80})


def cell_pattern(separator: str) -> re.Pattern[str]:
    """Matches a cell, quoted (group 1) or bare (group 2), and what ends it (group 3)."""
    stop = re.escape(separator)
    return re.compile(rf'(?: *+"((?:[^"]++|"")*+)" *+|([^{stop}\n]*+))({stop}|\r*\n|\r*\Z)')


def cell_text(cell: re.Match[str]) -> str:
    return cell[2].rstrip("\r") if cell[1] is None else cell[1].replace('""', '"')


def _rows(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """The rows that are not empty, each with the position of its end."""
    cells: list[str] = []
    for cell in cell_pattern(separator).finditer(text):
        cells.append(cell_text(cell))
        if cell[3] != separator or len(cells) > MAX_COLUMNS:
            if "".join(cells).strip():
                yield cells, cell.end()
            if len(cells) > MAX_COLUMNS:
                return
            cells = []


def _by_shape(tables: dict[str, list[tuple[list[str], int]]]) -> tuple[str, int]:
    """The separator that gives most rows one width, and the first row that fills most of that width."""
    shapes = {
        separator: Counter(len(cells) for cells, _ in rows if not _is_comment(cells)).most_common(1)
        for separator, rows in tables.items()
    }
    *_, width, separator = max(
        (
            (width > 1, count, width, separator)
            for separator, shape in shapes.items()
            for width, count in shape
        ),
        default=(1, ","),
    )
    full = (
        index
        for index, (cells, _) in enumerate(tables[separator])
        if not _is_comment(cells) and sum(bool(cell.strip()) for cell in cells) * 2 > width
    )
    return separator, next(full, 0)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "//")) and cells[0] != "#"


def _is_units(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    if any(len(cell) > 30 or re.match(r"-?\d(?!\d*[sdn]$)", cell) for cell in filled):
        return False
    return sum(bool(_UNIT.fullmatch(cell)) for cell in filled) * 2 > len(filled)


def _stands_over_numbers(cells: list[str], records: list[list[str]]) -> bool:
    """Where any text may be data, only that tells a row of units from a record."""
    filled = [at for at, cell in enumerate(cells) if cell.strip().lower() not in MISSING]
    over = [at for at in filled if any(_DATUM.search("".join(each[at : at + 1])) for each in records)]
    return len(over) * 2 > len(filled) and not any(_DATUM.search(cells[at]) for at in over)


def is_unnamed(column: str) -> bool:
    return re.fullmatch(r"column \d+", column) is not None


def repeated_names(columns: Sequence[str]) -> dict[str, str]:
    """The columns that got their position added, each with the name that an earlier one has too.

    >>> repeated_names(_distinct(["pH", "Temp 2", "pH"]))
    {'pH 3': 'pH'}
    """
    known, bare = (
        set(columns),
        {each: each.removesuffix(f" {at}") for at, each in enumerate(columns, start=1)},
    )
    return {column: name for column, name in bare.items() if name != column and name in known}


def _distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for position, given in enumerate(names, start=1):
        name = " ".join(given.replace("\ufeff", "").split())
        name = name if name and is_usable_name(name) else f"column {position}"
        while name in distinct:
            name += f" {position}"
        distinct[name] = None
    return list(distinct)
