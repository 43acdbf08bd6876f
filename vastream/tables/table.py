"""A table: a folder of segments, and the manifest that says which of them count."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, JsonValue

from vastream.core.errors import NewerFormat
from vastream.tables.column import MANIFEST as MANIFEST
from vastream.tables.column import Damaged
from vastream.tables.segment import Segment

FORMAT = 1
TYPES = {
    "text": pa.large_string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "time": pa.timestamp("us", "UTC"),
}


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    # Each one's type, by name.
    columns: dict[str, str]
    partition_by: tuple[str, ...] = ()
    # The sizes of each one's chunks, by id, oldest first.
    segments: dict[str, tuple[int, ...]] = {}
    changed: datetime
    # Of a copy, how far it has got. Only its writer knows what this means.
    mark: JsonValue = None


class Table:
    """As it was when opened."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest, self.schema = folder, manifest, schema_of(manifest.columns)
        names = tuple(manifest.columns)
        self.segments = [_segment(folder / id, names, rows) for id, rows in manifest.segments.items()]
        self.rows = sum(map(sum, manifest.segments.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the files for itself."""
        return Table, (self.folder, self.manifest)

    def stored_bytes(self, column: str | None = None) -> int:
        """Without the computed fields, which can be made again."""
        pattern = "*.*" if column is None else f"{self.schema.names.index(column)}.*"
        return sum(file.stat().st_size for file in self._files(pattern, list(self.manifest.segments)))

    def _files(self, pattern: str, segments: Sequence[str]) -> Iterator[Path]:
        return (file for each in segments for file in (self.folder / each).glob(pattern))


def schema_of(columns: dict[str, str]) -> pa.Schema:
    return pa.schema({name: TYPES[kind] for name, kind in columns.items()})


def open_table(folder: Path) -> Table | None:
    try:
        return _table(folder, (folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        return None


@lru_cache(64)
def _table(folder: Path, manifest: bytes) -> Table:
    try:
        if (found := json.loads(manifest)["format"]) > FORMAT:
            raise NewerFormat(folder, found, FORMAT)
        return Table(folder, Manifest.model_validate_json(manifest))
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged(folder / MANIFEST, error) from None


# Shared by a table's successive states, so that an append leaves the older segments open.
_segment = lru_cache(4_096)(Segment)
