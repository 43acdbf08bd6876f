"""What each store does for one stream, whatever its form.

Ranges include their start and exclude their end. A store that fails raises `VastreamError`.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

import polars as pl

from vastream.core.errors import VastreamError
from vastream.core.pipeline import Tables
from vastream.core.records import Batch

# Every record lies between these, which leave room for the longest window on either side.
DAWN, DUSK = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
HOT_WINDOWS = 24
HOT_ROWS = 8_192
KEPT_REJECTED = 10_000

# For each column, the values of which a row must have one.
Where = Mapping[str, Collection[Any]]


class Busy(VastreamError):
    """Someone else holds the lock."""


@dataclass(frozen=True)
class Entry:
    batch: Batch
    # Where reading goes on. Only the log knows what the text means; "" is its beginning.
    position: str


class Log(Protocol):
    """Batches as they came, until they are archived."""

    def append(self, batch: Batch) -> None:
        """Add a batch, durably."""

    def read(self, position: str) -> Entry | None:
        """What comes next after a position, if anything does yet."""

    def trim(self, position: str) -> None:
        """What came up to this position is no longer needed."""


class Hot(Protocol):
    """Copies of the newest `HOT_WINDOWS` windows' results. Any of them may be lost at any time."""

    def put(self, version: int, start: datetime, tables: Tables) -> None:
        """Keep a window's tables, apart from those of more than `HOT_ROWS` rows."""

    def get(self, version: int, table: str, starts: Sequence[datetime]) -> pl.DataFrame | None:
        """A table's rows over some windows, in order, or None unless it is here for all of them."""

    def windows(self, version: int) -> list[datetime]:
        """The starts of the windows that are here."""

    def clear(self) -> None: ...


class Archive(Protocol):
    """Everything that must last: records, results, checkpoints and small JSON documents."""

    def document(self, key: str) -> str | None: ...

    def documents(self, prefix: str) -> list[str]:
        """Those whose keys start with `prefix`, in no order."""

    def write(self, key: str, document: str) -> None: ...

    def swap(self, key: str, expected: str | None, document: str) -> bool:
        """Write only if the document is now `expected`, and tell whether it was."""

    def append(self, key: str, batches: Iterable[tuple[Batch, str]]) -> None:
        """Add batches, each with what document `key` is after it. Readers see all of this or none.

        There is one caller at a time, so a form without transactions can number what it writes, store the
        last number with the document, and ignore anything numbered higher.
        """

    def records(self, start: datetime, end: datetime) -> Iterator[pl.DataFrame]:
        """The records of a range in time order, in frames that are never empty and share no time."""

    def rejected(self) -> pl.DataFrame:
        """The last `KEPT_REJECTED` rejected records, oldest first."""

    def put_results(self, version: int, start: datetime, tables: Tables) -> None:
        """Store a window's tables, in place of any stored for it before."""

    def windows(
        self, version: int, start: datetime, end: datetime, last: int | None = None
    ) -> list[datetime]:
        """The starts of the stored windows in a range, oldest first: all, or the `last` few."""

    def results(
        self, version: int, table: str, start: datetime, end: datetime, where: Where
    ) -> pl.DataFrame | None:
        """A table's matching rows, by window and then as given. May be None when there are none."""

    def save_state(self, version: int, state: Tables, key: str, document: str) -> None:
        """Replace a version's state and a document, both or neither."""

    def state(self, version: int) -> Tables: ...

    def put_table(self, key: str, table: pl.DataFrame) -> None:
        """Keep a table that versions are given, such as a model, for good."""

    def table(self, key: str) -> pl.DataFrame: ...

    def drop(self, version: int) -> None:
        """Forget a version's results and state."""

    def lock(self, name: str, wait: float) -> AbstractContextManager[object]:
        """Exclude every other thread and process, until the block or the holder ends.

        Raises `Busy` after `wait` seconds.
        """


class Series(Protocol):
    """Results that are read as histories: of a few subjects, such as stations, over many windows."""

    def put(self, version: int, start: datetime, tables: Tables) -> None:
        """Store a window's points, in place of any stored for it before. The first column is the subject."""

    def points(
        self, version: int, table: str, start: datetime, end: datetime, where: Where
    ) -> pl.DataFrame | None:
        """As `Archive.results`, but quick for a few subjects however many windows the range has."""

    def drop(self, version: int) -> None: ...


def matching(rows: pl.DataFrame, where: Where) -> pl.DataFrame:
    for column, values in where.items():
        rows = rows.filter(rows[column].is_in(pl.Series(list(values), dtype=rows.schema[column]).implode()))
    return rows
