"""Writes tables. New segments count only once the manifest names them, so a crash leaves the old table."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from time import time
from typing import Any

import pyarrow as pa
from filelock import FileLock
from pydantic import JsonValue

from vastream.tables.column import Damaged
from vastream.tables.duck import Field
from vastream.tables.encoding import numbered
from vastream.tables.partitioning import MAX_CHUNK_ROWS, guess_fields
from vastream.tables.segment import Segment, threads, write_durably, write_segment
from vastream.tables.table import MANIFEST, Manifest, Table, open_table

# A segment is made in memory, so these bound what an import needs.
SEGMENT_ROWS, SEGMENT_BYTES = 1 << 23, 512 << 20
# This many small segments in a row become one, so that a table that grows by drops stays quick.
MERGED_TOGETHER = 8


@contextmanager
def locked(folder: Path, grace: float = 0) -> Iterator[None]:
    """One writer at a time. Afterwards, whatever the manifest does not name is removed.

    For the sake of its readers, a segment that has left the manifest stays for `grace` seconds.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / f".{folder.name}.lock"):
        folder.mkdir(exist_ok=True)
        before = None
        with suppress(Damaged):
            # Refuses a newer format before anything is written over it.
            before = open_table(folder)
        try:
            yield
        finally:
            if table := open_table(folder):
                _sweep(table, before, grace)
            else:
                shutil.rmtree(folder, ignore_errors=True)


def create(
    folder: Path,
    columns: dict[str, str],
    parts: Iterable[pa.Table],
    partition_by: Sequence[str] = (),
    chunk_rows: int = MAX_CHUNK_ROWS,
) -> Table:
    """In place of any table there. Like all that follows, call it while `locked`."""
    manifest = empty(folder, columns, partition_by).manifest
    return commit(Table(folder, _extended(folder, manifest, parts, chunk_rows)))


def append(table: Table, parts: Iterable[pa.Table], chunk_rows: int = MAX_CHUNK_ROWS) -> Table:
    return commit(grown(table, parts, chunk_rows))


def empty(folder: Path, columns: dict[str, str], partition_by: Sequence[str] = ()) -> Table:
    """A draft, as `head` and `grown` give too. Nobody else sees one before its `commit`."""
    return Table(
        folder, Manifest(columns=columns, partition_by=tuple(partition_by), changed=datetime.now(UTC))
    )


def head(table: Table, segments: int) -> Table:
    kept = dict(list(table.manifest.segments.items())[:segments])
    return Table(table.folder, _with(table.manifest, segments=kept))


def grown(table: Table, parts: Iterable[pa.Table], chunk_rows: int = MAX_CHUNK_ROWS) -> Table:
    table = Table(table.folder, _extended(table.folder, table.manifest, parts, chunk_rows))
    while small := _mergeable(table):
        fields = {name: Field.of(name) for name in table.schema.names}
        rows = (each.read(fields, [chunk]) for each in small for chunk in range(len(each.rows)))
        rest = head(table, len(table.segments) - len(small)).manifest
        merged = Table(table.folder, _extended(table.folder, rest, rows, chunk_rows))
        for each in small:
            each.forget()
        if len(merged.segments) >= len(table.segments):
            break
        table = merged
    return table


def commit(table: Table, mark: JsonValue = None) -> Table:
    manifest = _with(table.manifest, mark=mark)
    write_durably(draft := table.folder / f"{MANIFEST}.new", manifest.model_dump_json().encode())
    draft.replace(table.folder / MANIFEST)
    return Table(table.folder, manifest)


def drop(folder: Path) -> None:
    (folder / MANIFEST).unlink()


def _sweep(table: Table, before: Table | None, grace: float) -> None:
    for path in table.folder.iterdir():
        if path.name != MANIFEST and path.name not in table.manifest.segments:
            if grace and before and path.name in before.manifest.segments:
                os.utime(path)
            elif not grace or time() - path.stat().st_mtime > grace:
                shutil.rmtree(path, ignore_errors=True)


def _mergeable(table: Table) -> list[Segment]:
    """None of them is most of the rows, so a row is written again only when its segment at least doubles."""
    sizes = [sum(each.rows) for each in table.segments]
    for count in range(MERGED_TOGETHER, len(sizes) + 1):
        if 2 * max(sizes[-count:]) <= sum(sizes[-count:]) <= SEGMENT_ROWS // MERGED_TOGETHER:
            return table.segments[-count:]
    return []


def _extended(folder: Path, manifest: Manifest, parts: Iterable[pa.Table], chunk_rows: int) -> Manifest:
    for rows in _gathered(parts):
        columns = dict(zip(rows.column_names, threads.map(numbered, rows.columns), strict=True))
        del rows
        fields = manifest.partition_by or tuple(guess_fields(columns))
        id, chunks = write_segment(folder, len(manifest.segments), columns, fields, chunk_rows)
        del columns
        manifest = _with(manifest, partition_by=fields, segments={**manifest.segments, id: tuple(chunks)})
    return manifest


def _gathered(parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    rows = size = 0

    def taken() -> pa.Table:
        whole, held[:] = pa.concat_tables(held), []
        return whole

    for part in parts:
        held.append(part)
        rows, size = rows + len(part), size + part.nbytes
        if rows >= SEGMENT_ROWS or size >= SEGMENT_BYTES:
            rows = size = 0
            yield taken()
    if rows:
        yield taken()


def _with(manifest: Manifest, **changes: Any) -> Manifest:
    return manifest.model_copy(update={"changed": datetime.now(UTC), **changes})
