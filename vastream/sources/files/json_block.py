"""JSON records, of which only the columns asked for are built."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from vastream.sources.files.block import FAULT, MAX_COLUMNS, Block
from vastream.sources.files.decoding import as_bytes
from vastream.sources.files.json_structure import Brackets, cut, find_brackets, line_breaks

# Columns are looked for this many objects deep.
MAX_COLUMN_DEPTH = 5
# Both parsers stop by themselves at about twice this depth.
MAX_NESTING = 500
_SAMPLE_RECORDS = 48
# After a syntax error, records are parsed again this many at a time, and only a run that fails is mended.
_RETRY_RECORDS = 1024


class JsonBlock(Block):
    """`records` has `line`, `fault` and `text`, which is on one line: its own line breaks have become CR."""

    def __init__(self, records: pl.DataFrame, joined: bytes | None = None) -> None:
        self._records, self.lines, self._joined = records, records["line"], joined
        self._valid = False

    def columns(self, sought: Collection[str] = ()) -> list[str]:
        found = dict(self._sample)
        if sought:
            keys = "|".join(pl.escape_regex(key) for key in sought)
            texts = self._records["text"]
            holders = texts.filter(texts.str.contains(rf'"(?i-u:{keys})"\s*:\s*[^n\s]'))
            found |= _survey(holders)
        return list(found)

    def lists(self) -> list[str]:
        """The columns that hold a list of objects, or an empty list."""
        return [
            column
            for column, value in self._sample.items()
            if isinstance(value, list) and (not value or any(isinstance(each, dict) for each in value))
        ]

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        paths = {column: self._paths(column) for column in columns}
        rounded = [paths[column][-1] for column in columns if isinstance(self._sample.get(column), _Rounded)]
        if rounded:
            self._quote_exponents(rounded)
        found = {}
        while paths:
            tree, taken = _tree(paths)
            parsed = self._parse({key: _dtype(branch) for key, branch in tree.items()})
            for column in taken:
                key, *inner = paths.pop(column)
                found[column] = parsed.get_column(key)
                for field in inner:
                    found[column] = found[column].struct[field]
        self._validate()
        return pl.DataFrame({column: found[column] for column in columns} | {FAULT: self._records["fault"]})

    def raw(self, rows: pl.Series) -> pl.Series:
        return self._records["text"].gather(rows).str.strip_chars().str.replace_all("\r", "\n", literal=True)

    def take(self, rows: pl.Series) -> "JsonBlock":
        return JsonBlock(self._records[rows])

    def elements(self, column: str) -> "JsonBlock":
        """The objects in the lists of a column, as records with their own lines."""
        # Parsing marks the broken records, whose brackets would not add up.
        self._validate()
        data, brackets, path = self._data(), self._brackets, column.split(".")
        steps = brackets.steps(b"{[", b"}]")
        depth = np.cumsum(steps, dtype=np.int32)
        # Of the brackets that open a value at the column's depth, those that open its list.
        values = np.flatnonzero((depth == len(path) + 1) & (steps == 1))
        key = np.frombuffer(json.dumps(path[-1], ensure_ascii=False).encode(), np.uint8)
        before = brackets.previous[values, None] + np.arange(1 - len(key), 1)
        named = (np.frombuffer(data, np.uint8).take(before, mode="clip") == key).all(axis=1)
        wanted = named & (brackets.kind[values] == ord("["))
        opens = np.flatnonzero((depth == len(path) + 2) & (brackets.kind == ord("{")))
        closes = np.flatnonzero((depth == len(path) + 1) & (brackets.kind == ord("}")))
        inside = wanted[np.searchsorted(values, opens) - 1]
        starts, ends = brackets.at[opens[inside]], brackets.at[closes[inside]] + 1

        breaks, returns = np.append(-1, line_breaks(data)), line_breaks(data, "\r")
        record = np.searchsorted(breaks, starts) - 1
        down = np.searchsorted(returns, starts) - np.searchsorted(returns, breaks[record])
        records = pl.DataFrame(
            {"text": cut(data, starts, ends)[0], "line": self.lines.to_numpy()[record] + down}
        )
        return JsonBlock(records.with_columns(fault=pl.lit(None, pl.String)))

    @cached_property
    def _sample(self) -> dict[str, Any]:
        return _survey(self._records.filter(pl.col("fault").is_null())["text"])

    @cached_property
    def _brackets(self) -> Brackets:
        return find_brackets(self._data())

    def _validate(self) -> None:
        if not self._valid:
            self._parse({"": pl.String()})

    def _paths(self, column: str) -> list[str]:
        # A table that was flattened has keys with dots in them.
        is_key = "." in column and any(
            column in record for record in _parsed(self._records["text"].head(3)) if isinstance(record, dict)
        )
        return [column] if is_key else column.split(".")

    def _sound(self) -> pl.Series:
        return self._records.select(
            pl.when(pl.col("fault").is_null()).then("text").otherwise(pl.lit("{}"))
        ).to_series()

    def _data(self) -> bytes:
        if self._joined is None:
            self._joined = as_bytes(self._sound())
        return self._joined

    def _quote_exponents(self, keys: list[str]) -> None:
        """Polars would write 1.2e18 out in full, as if all of its digits were known."""
        pattern = (
            rf'("(?:{"|".join(map(pl.escape_regex, keys))})"\s*:\s*)(\d+(?:\.\d+)?[eE]\+?\d+|\d{{16,}}\.0)'
        )
        self._records = self._records.with_columns(pl.col("text").str.replace_all(pattern, '$1"$2"'))
        self._joined = None

    def _parse(self, schema: dict[str, pl.DataType]) -> pl.DataFrame:
        self._valid = True
        if self._records.is_empty():
            return pl.DataFrame(schema=schema)
        if (parsed := _try_parse(self._data(), schema)) is not None:
            return parsed
        texts, faults = self._sound(), self._records["fault"].clone()
        frames, runs = [], []
        for start in range(0, len(texts), _RETRY_RECORDS):
            run = as_bytes(texts[start : start + _RETRY_RECORDS])
            if (parsed := _try_parse(run, schema)) is None:
                mended = [_mend(text) for text in texts[start : start + _RETRY_RECORDS]]
                broken = [start + index for index, text in enumerate(mended) if text is None]
                faults = (
                    faults.scatter(broken, [_why_broken(texts[row]) for row in broken]) if broken else faults
                )
                run = "".join(f"{text or '{}'}\n" for text in mended).encode()
                parsed = pl.read_ndjson(run, schema=schema, ignore_errors=True)
            frames.append(parsed)
            runs.append(run)
        self._records, self._joined = self._records.with_columns(fault=faults), b"".join(runs)
        return pl.concat(frames)


class _Rounded(str):
    """A whole number that was written as a float too large to hold all of its digits."""


def _try_parse(data: bytes, schema: dict[str, pl.DataType]) -> pl.DataFrame | None:
    try:
        return pl.read_ndjson(data, schema=schema, ignore_errors=True)
    except pl.exceptions.ComputeError:
        return None


def _number(text: str) -> str:
    return _Rounded(text) if abs(float(text)) >= 1e15 else text


# Takes what strict parsers refuse: NaN, numbers of any length, raw tabs, half of a surrogate pair.
_LENIENT = json.JSONDecoder(parse_int=str, parse_float=_number, parse_constant=lambda _: None, strict=False)


def _mend(text: str) -> str | None:
    """A record as strict JSON, or None if it is not JSON at all."""
    # Commas before a closing bracket are the commonest slip in files edited by hand.
    for attempt in (lambda: text, lambda: re.sub(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*[}\]])', r"\1", text)):
        try:
            strict = json.dumps(_LENIENT.decode(attempt()), ensure_ascii=False)
        except (ValueError, RecursionError):
            continue
        return re.sub("[\ud800-\udfff]", "\ufffd", strict)
    return None


def _why_broken(text: str) -> str:
    depth = np.cumsum(find_brackets(text.encode()).steps(b"{[", b"}]"), dtype=np.int32).max(initial=0)
    return f"JSON nested over {MAX_NESTING} levels deep" if depth > MAX_NESTING else "broken JSON"


def _parsed(texts: pl.Series) -> Iterator[Any]:
    for text in texts:
        try:
            yield _LENIENT.decode(text)
        except (ValueError, RecursionError):
            if mended := _mend(text):
                yield json.loads(mended)


def _survey(texts: pl.Series) -> dict[str, Any]:
    """The columns of some records spread over `texts`, each with a value that it has."""
    found: dict[str, Any] = {}

    def visit(record: dict[str, Any], prefix: str, depth: int) -> None:
        for key, value in record.items():
            if isinstance(value, dict):
                if depth < MAX_COLUMN_DEPTH:
                    visit(value, f"{prefix}{key}.", depth + 1)
            elif (
                len(found) < MAX_COLUMNS
                and key.isprintable()
                and (isinstance(value, _Rounded) or not found.get(prefix + key))
            ):
                found[prefix + key] = value

    for record in _parsed(texts.gather_every(len(texts) // _SAMPLE_RECORDS + 1)):
        if isinstance(record, dict):
            visit(record, "", 1)
    return found


def _tree(paths: dict[str, list[str]]) -> tuple[dict[str, Any], list[str]]:
    """Nests as many of the paths as fit in one schema, in which a key is either text or an object."""
    tree: dict[str, Any] = {}
    taken = []
    for column, (*outer, leaf) in paths.items():
        branch: dict[str, Any] | None = tree
        for key in outer:
            branch = None if branch is None else branch.setdefault(key, {})
        if branch is not None and branch.setdefault(leaf, None) is None:
            taken.append(column)
    return tree, taken


def _dtype(branch: dict[str, Any] | None) -> pl.DataType:
    return pl.String() if branch is None else pl.Struct({key: _dtype(inner) for key, inner in branch.items()})
