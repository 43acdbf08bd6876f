"""JSON records, of which only the columns asked for are built."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from vastream.sources.files.block import FAULT, MAX_COLUMNS, Block
from vastream.sources.files.decoding import as_bytes, as_text
from vastream.sources.files.json_sample import JsonColumn, mend, survey
from vastream.sources.files.json_structure import Brackets, Positions, cut, find_brackets, line_breaks

# Both parsers stop by themselves at about twice this depth.
MAX_NESTING = 500
# Columns are learnt from the start of a block, and from records spread over it.
_SAMPLE_BYTES, _SAMPLE_RECORDS = 1 << 13, 48
# After a syntax error, records are parsed again this many at a time, and only a run that fails is mended.
_RETRY_RECORDS = 1024
_KEY = r'"(?:[^"\\]|\\.)*"\s*:\s*\{?'


class JsonBlock(Block):
    """`data` has a record on each line, ending at `ends`. A record's own line breaks have become CR."""

    def __init__(self, data: bytes, ends: Positions, lines: pl.Series) -> None:
        self._data, self._bounds, self.lines = data, np.append(0, ends + 1), lines
        self._faults = pl.repeat(None, len(lines), dtype=pl.String, eager=True)
        # What is parsed: `data` with odd records mended, and {} for those with a fault.
        self._sound, self._validated = data, False

    @classmethod
    def of(cls, records: pl.DataFrame) -> "JsonBlock":
        """From columns `text`, `line` and `fault`."""
        texts, faults = records["text"], records["fault"]
        ends = (texts.str.len_bytes().cast(pl.Int64) + 1).cum_sum().to_numpy() - 1
        block = cls(as_bytes(texts), ends, records["line"])
        if faults.count():
            block._faults, block._sound = faults, as_bytes(texts.set(faults.is_not_null(), "{}"))
        return block

    def columns(self, sought: Collection[str] = ()) -> list[str]:
        if sought and len(self.lines) >= _SAMPLE_RECORDS:
            keys = {key for name in sought for key in (name, name.lower(), name.title(), name.upper())}
            # The search is twice as fast without the opening quote, which is everywhere.
            pattern = rf'(?:{"|".join(map(pl.escape_regex, sorted(keys)))})"\s*:\s*[^n\s]'
            hits = as_text(self._data).str.extract_all(pattern)[0]
            # Each spelling of a key is looked at where it first and last has a value.
            spellings = hits.filter(hits.str.replace(r"[-\d]$", "").is_first_distinct()).head(_SAMPLE_RECORDS)
            found = [
                find(f'"{each}'.encode())
                for each in spellings
                for find in (self._data.find, self._data.rfind)
            ]
            rows = np.searchsorted(self._bounds, [at for at in found if at >= 0], side="right") - 1
            self._sample.update(survey(self._records(np.unique(rows).tolist())) | self._sample)
        return list(self._sample)

    def lists(self) -> list[str]:
        """The columns that hold a list of objects, or an empty list."""
        return [name for name, column in self._sample.items() if column.is_list]

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        known = {name: self._sample.get(name) or JsonColumn(tuple(name.split("."))) for name in columns}
        for column in known.values():
            if column.is_rounded:
                self._quote_exponents(column.path[-1])
        paths, found = {name: column.path for name, column in known.items()}, {}
        while paths:
            tree, taken = _tree(paths)
            parsed = self._parse({key: _dtype(branch) for key, branch in tree.items()})
            for name in taken:
                key, *inner = paths.pop(name)
                found[name] = parsed.get_column(key)
                for field in inner:
                    found[name] = found[name].struct[field]
        self._validate()
        return pl.DataFrame({name: found[name] for name in columns} | {FAULT: self._faults})

    def every_column(self) -> list[str]:
        if len(self._sample) > MAX_COLUMNS:
            return list(self._sample)
        # One record for each sequence of keys finds even the rarest column.
        shapes = as_text(self._data).str.split("\n")[0].head(len(self.lines)).str.extract_all(_KEY)
        rows = (shapes.list.join("").is_first_distinct() & self._faults.is_null()).arg_true()
        self._sample.update(survey(self._records(rows)) | self._sample)
        return list(self._sample)

    def raw(self, rows: pl.Series) -> pl.Series:
        return self._texts(rows).str.strip_chars().str.replace_all("\r", "\n", literal=True)

    def take(self, rows: pl.Series) -> "JsonBlock":
        return JsonBlock.of(
            pl.DataFrame({"text": self._texts(rows), "line": self.lines[rows], "fault": self._faults[rows]})
        )

    def slice(self, start: int, length: int) -> Block:
        return self.take(pl.int_range(start, min(start + length, len(self.lines)), eager=True))

    def elements(self, column: str) -> "JsonBlock":
        """The objects in the lists of a column, as records with their own lines."""
        # Parsing marks the broken records, whose brackets would not add up.
        self._validate()
        data, brackets, path = self._sound, self._brackets, column.split(".")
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
        return JsonBlock.of(records.with_columns(fault=pl.lit(None, pl.String)))

    @cached_property
    def _sample(self) -> dict[str, JsonColumn]:
        rows = self._faults.is_null().arg_true()
        spread = rows.gather_every(len(rows) // _SAMPLE_RECORDS + 1)
        first = rows.head(int(np.searchsorted(self._bounds, _SAMPLE_BYTES)))
        return survey(self._records(pl.concat([first, spread]).unique().sort()))

    @cached_property
    def _brackets(self) -> Brackets:
        return find_brackets(self._sound)

    def _records(self, rows: Iterable[int]) -> list[bytes]:
        return [self._data[self._bounds[row] : self._bounds[row + 1] - 1] for row in rows]

    def _texts(self, rows: pl.Series) -> pl.Series:
        return pl.Series(self._records(rows), dtype=pl.Binary).cast(pl.String)

    def _validate(self) -> None:
        if not self._validated:
            self._parse({"": pl.String()})

    def _quote_exponents(self, key: str) -> None:
        """Polars would write 1.2e18 out in full, as if all of its digits were known."""
        number = rb'"\s*:\s*)(\d+(?:\.\d+)?[eE]\+?\d+|\d{16,}\.0+\b)'
        self._sound = re.sub(b'("' + re.escape(key.encode()) + number, rb'\1"\2"', self._sound)

    def _parse(self, schema: dict[str, pl.DataType]) -> pl.DataFrame:
        self._validated = True
        if self.lines.is_empty():
            return pl.DataFrame(schema=schema)
        if (parsed := _try_parse(self._sound, schema)) is not None:
            return parsed
        bounds = np.append(0, line_breaks(self._sound) + 1)
        frames, runs = [], []
        faults: dict[int, str] = {}
        for start in range(0, len(self.lines), _RETRY_RECORDS):
            run = self._sound[bounds[start] : bounds[min(start + _RETRY_RECORDS, len(self.lines))]]
            if (parsed := _try_parse(run, schema)) is None:
                records = run.split(b"\n")[:-1]
                mended = [mend(record) for record in records]
                faults |= {
                    start + row: _why_broken(records[row]) for row, each in enumerate(mended) if not each
                }
                run = b"".join((each or b"{}") + b"\n" for each in mended)
                parsed = pl.read_ndjson(run, schema=schema, ignore_errors=True)
            frames.append(parsed)
            runs.append(run)
        self._sound = b"".join(runs)
        if faults:
            self._faults = self._faults.clone().scatter(list(faults), list(faults.values()))
        return pl.concat(frames, rechunk=True)


def _try_parse(data: bytes, schema: dict[str, pl.DataType]) -> pl.DataFrame | None:
    try:
        # Ignored are values of the wrong shape, which become null. Syntax errors are still raised.
        return pl.read_ndjson(data, schema=schema, ignore_errors=True)
    except pl.exceptions.ComputeError:
        return None


def _why_broken(record: bytes) -> str:
    is_long = len(record) > MAX_NESTING
    if is_long and np.cumsum(find_brackets(record).steps(b"{[", b"}]")).max(initial=0) > MAX_NESTING:
        return f"JSON nested over {MAX_NESTING} levels deep"
    return "broken JSON"


def _tree(paths: dict[str, tuple[str, ...]]) -> tuple[dict[str, Any], list[str]]:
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
