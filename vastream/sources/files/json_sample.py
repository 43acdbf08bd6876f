"""Looks at single JSON records in Python: to learn their columns, and to mend what Polars refuses."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from vastream.sources.files.block import MAX_COLUMNS, is_usable_name

# Columns are looked for this many objects deep. An object below that is one cell, as a list is.
MAX_COLUMN_DEPTH = 5


@dataclass
class JsonColumn:
    path: tuple[str, ...]
    # Holds a list of objects, or an empty list.
    is_list: bool = False
    # Holds floats too large to have all of their digits.
    is_rounded: bool = False


def survey(records: Iterable[bytes]) -> dict[str, JsonColumn]:
    """The columns of some records, by their dotted names. It stops at one more than MAX_COLUMNS."""
    found: dict[str, JsonColumn] = {}

    def visit(record: dict[str, Any], outer: tuple[str, ...]) -> None:
        for key, value in record.items():
            path = (*outer, key)
            if len(found) > MAX_COLUMNS:
                return
            if not is_usable_name(key):
                continue
            if isinstance(value, dict) and len(path) < MAX_COLUMN_DEPTH:
                visit(value, path)
                continue
            column = found.setdefault(".".join(path), JsonColumn(path))
            column.is_rounded |= isinstance(value, _Rounded)
            column.is_list |= isinstance(value, list) and (not value or dict in map(type, value))

    for text in records:
        visit(_decode(text) or {}, ())
    return found


def mend(record: bytes) -> bytes | None:
    """A record as strict JSON, or None if it is no JSON object."""
    try:
        decoded = _decode(record)
        strict = None if decoded is None else json.dumps(decoded, ensure_ascii=False)
    except RecursionError:
        return None
    return None if strict is None else re.sub("[\ud800-\udfff]", "\ufffd", strict).encode()


class _Rounded(str):
    pass


def _number(text: str) -> str:
    return _Rounded(text) if abs(float(text)) >= 1e15 else text


# Takes what strict parsers refuse: NaN, numbers of any length, raw tabs, half of a surrogate pair.
_LENIENT = json.JSONDecoder(parse_int=str, parse_float=_number, parse_constant=lambda _: None, strict=False)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*[}\]])')


def _decode(record: bytes) -> dict[str, Any] | None:
    text = record.decode()
    try:
        try:
            value = _LENIENT.decode(text)
        except ValueError:
            value = _LENIENT.decode(_TRAILING_COMMA.sub(r"\1", text))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
