"""Some millions of a table's rows, with dictionaries of their own. A segment never changes."""

import os
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa

from vastream.core.errors import VastreamError
from vastream.tables.column import MANIFEST, Column, Packed, spoilt
from vastream.tables.draws import LEAST_SAMPLED_ROWS, sample_file, sample_name
from vastream.tables.duck import Field
from vastream.tables.encoding import Numbered, files, numbered
from vastream.tables.memory import memory
from vastream.tables.partitioning import chunk_starts, row_order

# Of these, the newest stay on disk.
MAX_COMPUTED = 16

threads = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="table")


class Replaced(VastreamError):
    """The table has changed since it was opened. Opening it again helps."""


class Segment:
    def __init__(self, folder: Path, columns: Sequence[str], rows: Sequence[int]) -> None:
        """`rows` has the size of each chunk."""
        self.id, self.rows, self.folder, self._names = folder.name, rows, folder, columns
        self.column = cache(self._column)

    def read(self, fields: Mapping[str, Field], chunks: Sequence[int]) -> pa.Table:
        columns = {name: self.column(field) for name, field in fields.items()}
        return pa.table({name: each.dictionary.take(each.ids(chunks)) for name, each in columns.items()})

    def forget(self) -> None:
        """For a reader that will not come back, whose columns would otherwise fill the store's memory."""
        for layer in (memory().compressed, memory().plain):
            layer.forget(self.folder)

    def _column(self, field: Field) -> Column:
        if field.is_column:
            folder, name, load = self.folder, str(self._names.index(field.reads[0])), self._stored
        else:
            folder = self.folder / "computed" / sha256(field.sql.encode()).hexdigest()[:24]
            name, load = "0", partial(self._computed, field)

        def packed(part: str) -> Packed:
            return Packed(str(file := folder / f"{name}.{part}"), partial(load, file))

        return Column(packed, self.rows)

    def _stored(self, file: Path) -> bytes:
        try:
            return file.read_bytes()
        except FileNotFoundError:
            with suppress(OSError):
                if self.id.encode() in (self.folder.parent / MANIFEST).read_bytes():
                    raise spoilt(file, "it is missing") from None
            raise Replaced(
                f"{file} is gone. If the table was changed just now, ask again. If not, import it again."
            ) from None

    def _computed(self, field: Field, file: Path) -> bytes:
        with suppress(FileNotFoundError):
            return file.read_bytes()
        made = files(self._compute(field), [0, *accumulate(self.rows)])
        for part, data in made.items():
            memory().compressed.put(str(file.with_suffix(f".{part}")), data)
        # It can be computed again, so a home that is full or read-only is no failure.
        with suppress(OSError):
            _keep(file.parent, made)
        return made[file.suffix[1:]]

    def _compute(self, field: Field) -> Numbered:
        chunks, reads = range(len(self.rows)), {name: Field.of(name) for name in field.reads}
        if len(reads) > 1:
            found = (field.over(self.read(reads, chunks[at : at + 8])) for at in chunks[::8])
            return numbered(pa.chunked_array([part for each in found for part in each.chunks]))
        # Once for each distinct value, not for each row.
        source = self.column(reads[field.reads[0]])
        values, ids = numbered(field.over(pa.table({field.reads[0]: source.dictionary.values()})))
        return Numbered(values, ids[source.ids(chunks)])


def write_segment(
    parent: Path, number: int, columns: Mapping[str, Numbered], fields: Sequence[str], chunk_rows: int
) -> tuple[str, list[int]]:
    """`number` is its place in the table. Gives its id, and the size of each chunk."""
    order = row_order(columns, fields)
    starts = chunk_starts([columns[name].ids[order] for name in fields], len(order), chunk_rows)
    (folder := parent / uuid4().hex).mkdir()

    def write(at: int, column: Numbered) -> None:
        for part, data in files(Numbered(column.values, column.ids[order]), starts).items():
            write_durably(folder / f"{at}.{part}", data)

    list(threads.map(write, range(len(columns)), columns.values()))
    if len(order) >= LEAST_SAMPLED_ROWS:
        sample = sample_file(list(columns.values()), order, np.diff(starts), number)
        write_durably(folder / sample_name(number), sample)
    return folder.name, np.diff(starts).tolist()


def write_durably(file: Path, data: bytes) -> None:
    with file.open("wb") as out:
        out.write(data)
        out.flush()
        os.fsync(out.fileno())


def _keep(folder: Path, made: Mapping[str, bytes]) -> None:
    folder.parent.mkdir(exist_ok=True)
    for old in sorted(folder.parent.iterdir(), key=os.path.getmtime, reverse=True)[MAX_COMPUTED - 1 :]:
        shutil.rmtree(old, ignore_errors=True)
    (draft := folder.with_name(uuid4().hex)).mkdir()
    for part, data in made.items():
        write_durably(draft / f"0.{part}", data)
    draft.rename(folder)
