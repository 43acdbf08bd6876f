"""A view of a table as it is now, and the running of sketches on it."""

from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from threading import Event

import numpy as np
import polars as pl

from vastream.core.config import deployment
from vastream.core.dataset import Partial, R, Sketch
from vastream.core.spreadsheet import to_csv
from vastream.engines.steps import Engine, open_engine
from vastream.sql.views import Columns, Lineage
from vastream.tables.conditions import Condition, every
from vastream.tables.memory import memory
from vastream.tables.parts import PART_ROWS, Part, parts
from vastream.tables.sample import sample_of
from vastream.tables.selection import Work, scan
from vastream.tables.table import Table

# A smaller table is drawn exactly about as soon as its sample.
LARGE_ROWS = 1_000_000


@dataclass(frozen=True)
class View:
    table: Table
    columns: Columns
    where: Condition
    engine: Engine = field(default_factory=lambda: open_engine(deployment().tables.engine))
    cancelled: Event = field(default_factory=Event)
    part_rows: int = PART_ROWS

    @classmethod
    def of(cls, table: Table, lineage: Lineage) -> "View":
        return cls(table, *_resolved(tuple(table.manifest.columns.items()), lineage))

    @cached_property
    def parts(self) -> list[Part]:
        return list(parts(self.table, self.where, self.part_rows))

    def narrowed(self, further: Condition) -> "View":
        return replace(self, where=every([self.where, further]))

    def sample(self) -> "View | None":
        """The same view of a fair sample of the table, if that is large."""
        if self.table.rows < LARGE_ROWS or (sample := sample_of(self.table)) is None:
            return None
        return replace(self, table=sample, engine=open_engine("local"))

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

    def of_table(self, key: Hashable, find: Callable[[], int]) -> int:
        """A number that takes all the table's segments to find. It is remembered as a result is."""
        known = memory().results.get(key := (*self.table.manifest.segments, key))
        if known is None and self.cancelled.is_set():
            raise CancelledError
        return int(memory().results.put(key, np.int64(find())) if known is None else known)

    def as_csv(self) -> Iterator[str]:
        """In pieces, so that it need not fit memory."""
        names = list(self.columns.all)
        # Polars would take some names for patterns.
        fields = {str(at): each.field for at, each in enumerate(self.columns.all.values())}
        yield to_csv(pl.DataFrame({at: [name] for at, name in zip(fields, names, strict=True)}), header=False)
        for rows in scan(self.table, fields, self.where, Work()):
            yield to_csv(pl.DataFrame(rows), header=False)

    def _key(self, sketch: object) -> object:
        return *self.table.manifest.segments, self.where, sketch


@lru_cache(256)
def _resolved(types: tuple[tuple[str, str], ...], lineage: Lineage) -> tuple[Columns, Condition]:
    columns = Columns.of(dict(types), lineage.computed)
    return columns, columns.selected(lineage.steps)
