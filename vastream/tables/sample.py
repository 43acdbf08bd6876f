"""A fair sample of a table's rows, as a small table that any sketch or condition can run on.

It has no files. A column is drawn when first asked for, and is kept and forgotten with the store's memory.
"""

from collections.abc import Callable
from hashlib import sha256
from itertools import accumulate
from pathlib import Path

from vastream.core.errors import VastreamError
from vastream.tables.batches import BatchPart
from vastream.tables.draws import STORED_EDGES, USUAL_SEED, Span, sample_name
from vastream.tables.duck import Field
from vastream.tables.encoding import Numbered, files, numbered
from vastream.tables.memory import memory
from vastream.tables.partitioning import MAX_CHUNK_ROWS
from vastream.tables.segment import Segment
from vastream.tables.table import Table

# A sample has up to half as many again, and at most a sixteenth of the table.
SAMPLE_ROWS = 100_000
# Segments that store no sample are unpacked whole, which is soon as slow as the exact answer.
MOST_UNPACKED_ROWS = 2_000_000


class SampleTable(Table):
    """For this process only."""

    def __init__(self, whole: Table, segments: list[Segment]) -> None:
        self.manifest = whole.manifest.model_copy(update={"segments": {it.id: it.rows for it in segments}})
        self.folder, self.schema, self.segments = whole.folder, whole.schema, segments
        self.rows = sum(sum(each.rows) for each in segments)


def sample_of(table: Table) -> SampleTable | None:
    """None if it would take long to draw."""
    numbers = range(len(table.segments))
    stored = {at for at in numbers if (table.segments[at].folder / sample_name(at)).exists()}
    if sum(sum(table.segments[at].rows) for at in numbers if at not in stored) > MOST_UNPACKED_ROWS:
        return None
    edge = next((each for each in STORED_EDGES if each * table.rows >= SAMPLE_ROWS), STORED_EDGES[-1])
    # A table grows at its end, by small segments. Those are drawn apart, so that the rest stays drawn.
    settled = max(stored, default=-1) + 1
    segments = [_segment(table, edge, each) for each in (numbers[:settled], numbers[settled:]) if each]
    return SampleTable(table, [each for each in segments if each.rows])


def _segment(table: Table, edge: float, numbers: range) -> Segment:
    id = sha256(repr((edge, numbers, [table.segments[at].id for at in numbers])).encode()).hexdigest()[:32]
    pieces = tuple((at, range(len(table.segments[at].rows))) for at in numbers)
    batch = BatchPart(table, Span(USUAL_SEED, 0, edge), pieces)
    return memory().plain.kept((table.folder, id), lambda: _DrawnSegment(id, batch))


class _DrawnSegment(Segment):
    # The columns are counted apart. This is for what it keeps open.
    nbytes = 1 << 18

    def __init__(self, id: str, batch: BatchPart) -> None:
        self._batch, rows = batch, len(batch.read([]).rows)
        chunks = tuple(min(MAX_CHUNK_ROWS, rows - first) for first in range(0, rows, MAX_CHUNK_ROWS))
        super().__init__(batch.table.folder / id, batch.table.schema.names, chunks)

    def _stored(self, file: Path) -> bytes:
        name = self._names[int(file.stem)]
        return self._made(file, lambda: numbered(self._batch.read([name]).rows[0]))

    def _computed(self, field: Field, file: Path) -> bytes:
        return self._made(file, lambda: self._compute(field))

    def _made(self, file: Path, column: Callable[[], Numbered]) -> bytes:
        made = files(column(), [0, *accumulate(self.rows)])
        # It would be drawn again for each page of its dictionary.
        if 2 * sum(map(len, made.values())) > memory().compressed.capacity:
            raise VastreamError("a column's sample does not fit tables.memory_mb.")
        for part, data in made.items():
            memory().compressed.put(str(file.with_suffix(f".{part}")), data)
        return made[file.suffix[1:]]
