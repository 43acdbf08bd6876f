"""Writes tables. New segments count only once the manifest names them, so a crash leaves the old table."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock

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
def locked(folder: Path) -> Iterator[None]:
    """One writer at a time. Afterwards, whatever the manifest does not name is removed."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / f".{folder.name}.lock"):
        folder.mkdir(exist_ok=True)
        with suppress(Damaged):
            # Refuses a newer format before anything is written over it.
            open_table(folder)
        try:
            yield
        finally:
            table = open_table(folder)
            kept = {MANIFEST, *table.manifest.segments} if table else ()
            for path in [each for each in folder.iterdir() if each.name not in kept] if table else [folder]:
                shutil.rmtree(path, ignore_errors=True)


def create(
    folder: Path,
    columns: dict[str, str],
    parts: Iterable[pa.Table],
    partition_by: Sequence[str] = (),
    chunk_rows: int = MAX_CHUNK_ROWS,
) -> Table:
    """In place of any table there. Call it, `append` and `drop` while `locked`."""
    empty = Manifest(columns=columns, partition_by=tuple(partition_by), changed=datetime.now(UTC))
    return _commit(folder, _extended(folder, empty, parts, chunk_rows))


def append(table: Table, parts: Iterable[pa.Table], chunk_rows: int = MAX_CHUNK_ROWS) -> Table:
    grown = Table(table.folder, _extended(table.folder, table.manifest, parts, chunk_rows))
    while small := _mergeable(grown):
        fields = {name: Field.of(name) for name in table.schema.names}
        rows = (each.read(fields, [chunk]) for each in small for chunk in range(len(each.rows)))
        rest = _with(grown.manifest, segments=dict(list(grown.manifest.segments.items())[: -len(small)]))
        merged = Table(table.folder, _extended(table.folder, rest, rows, chunk_rows))
        if len(merged.segments) >= len(grown.segments):
            break
        grown = merged
    return _commit(table.folder, grown.manifest)


def drop(folder: Path) -> None:
    (folder / MANIFEST).unlink()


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
        id, chunks = write_segment(folder, columns, fields, chunk_rows)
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


def _commit(folder: Path, manifest: Manifest) -> Table:
    write_durably(draft := folder / f"{MANIFEST}.new", manifest.model_dump_json().encode())
    draft.replace(folder / MANIFEST)
    return Table(folder, manifest)
