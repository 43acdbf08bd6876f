"""A view of a table as it is now, and the running of sketches on it."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from threading import Event

import polars as pl

from vastream.core.config import deployment
from vastream.core.dataset import Partial, R, Sketch
from vastream.core.spreadsheet import to_csv
from vastream.engines.steps import Engine, open_engine
from vastream.sql.views import Columns, Lineage
from vastream.tables.conditions import Condition, every
from vastream.tables.memory import memory
from vastream.tables.parts import PART_ROWS, Part, parts
from vastream.tables.selection import Work, scan
from vastream.tables.table import Table

# A first picture is of about this many rows, however large the table.
GLIMPSE_ROWS = 100_000


@dataclass(frozen=True)
class View:
    table: Table
    columns: Columns
    where: Condition
    engine: Engine = field(default_factory=lambda: open_engine(deployment().tables.engine))
    cancelled: Event = field(default_factory=Event)
    is_glimpse: bool = False
    part_rows: int = PART_ROWS

    @classmethod
    def of(cls, table: Table, lineage: Lineage) -> "View":
        return cls(table, *_resolved(tuple(table.manifest.columns.items()), lineage))

    @cached_property
    def parts(self) -> list[Part]:
        if self.is_glimpse:
            return list(islice(parts(self.table, self.where, GLIMPSE_ROWS), 1))
        return list(parts(self.table, self.where, self.part_rows))

    def narrowed(self, further: Condition) -> "View":
        return replace(self, where=every([self.where, further]))

    def glimpse(self) -> "View | None":
        """A few chunks of the first segment that has any, as a table. None where that has few anyway."""
        first = next(parts(self.table, self.where), None)
        if first is None or first.rows < 4 * GLIMPSE_ROWS:
            return None
        alone = self.table.manifest.model_copy(update={"segments": {first.segment.id: first.segment.rows}})
        return replace(self, table=Table(self.table.folder, alone), is_glimpse=True)

    def from_memory(self) -> "View":
        """One that is cancelled already, and so gives only what is remembered."""
        (cancelled := Event()).set()
        return replace(self, cancelled=cancelled)

    def partials(self, sketch: Sketch[Part, R]) -> Iterator[Partial[R]]:
        """The last is the whole answer, which is remembered. Raises `CancelledError` once cancelled."""
        known: R | None = memory().results.get(self._key(sketch))
        if known is None and self.cancelled.is_set():
            raise CancelledError
        if known is not None or not self.parts:
            yield Partial(sketch.combine([]) if known is None else known, 1)
            return
        progress = self.engine.over(self.parts).sketch(sketch)
        try:
            for each in progress:
                if each.fraction == 1:
                    memory().results.put(self._key(sketch), each.value)
                elif self.cancelled.is_set():
                    raise CancelledError
                yield each
        finally:
            progress.cancel()

    def result(self, sketch: Sketch[Part, R]) -> R:
        [whole] = (each.value for each in self.partials(sketch) if each.fraction == 1)
        return whole

    def as_csv(self) -> Iterator[str]:
        """In pieces, so that it need not fit memory."""
        names = list(self.columns.all)
        # Polars would take some names for patterns.
        fields = {str(at): each.field for at, each in enumerate(self.columns.all.values())}
        yield to_csv(pl.DataFrame({at: [name] for at, name in zip(fields, names, strict=True)}), header=False)
        for rows in scan(self.table, fields, self.where, Work()):
            yield to_csv(pl.DataFrame(rows), header=False)

    def _key(self, sketch: object) -> object:
        return *self.table.manifest.segments, self.where, self.is_glimpse, sketch


@lru_cache(256)
def _resolved(types: tuple[tuple[str, str], ...], lineage: Lineage) -> tuple[Columns, Condition]:
    columns = Columns.of(dict(types), lineage.computed)
    return columns, columns.selected(lineage.steps)
