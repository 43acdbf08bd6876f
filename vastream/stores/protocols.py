"""What each store does for one stream, whatever its form.

Ranges include their start and exclude their end. A store that fails raises `VastreamError`, which is
`Unreachable` if its server does not answer.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol, runtime_checkable

import polars as pl

from vastream.core.deployment import Deployment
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

    @classmethod
    def of(cls, stream: str, lock: str) -> "Busy":
        return cls(f'stream "{stream}" is busy: its {lock} is in use. Try again.')


@dataclass(frozen=True)
class Entry:
    batch: Batch
    # Where reading goes on. Only the log knows what the text means; "" is its beginning.
    position: str
    # A log keeps order only within each of its lanes. The records are those of each lane in turn, so many.
    lanes: tuple[int, ...]
    # Whether a log that gives whatever it has gave all, so that a moment's wait makes for a larger entry.
    caught_up: bool = False


class Codec(Hashable, Protocol):
    """Records as messages, for a log that others write to as well. It can be pickled."""

    def encode(self, batch: Batch) -> pl.DataFrame:
        """A `key` and a `value` for each record, rejected ones too."""

    def decode(self, values: pl.Series, received: pl.Series) -> Batch:
        """Each record, good or rejected, also has the `row` of its message."""


class Log(Protocol):
    """Batches as they came, until they are archived."""

    def append(self, batch: Batch) -> None:
        """Add a batch, durably."""

    def read(self, position: str) -> Entry | None:
        """What comes next after a position, if anything does yet."""

    def waiting(self, position: str) -> int:
        """How many messages or batches come after a position."""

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

    def expire(self, before: datetime = DUSK) -> None:
        """Let go of every version's windows, or of those that start before a time."""

    def announce(self) -> None:
        """Tell the pages that something of the stream has changed."""

    def news(self) -> str | None:
        """Differs after each announcement. None if it cannot tell, so that one has to look."""


class Archive(Protocol):
    """Everything that must last: records, results, checkpoints and small JSON documents."""

    def document(self, key: str) -> str | None: ...

    def documents(self, prefix: str) -> dict[str, str]:
        """Those whose keys start with `prefix`, by key."""

    def write(self, key: str, document: str) -> None: ...

    def remove(self, key: str) -> None:
        """Forget a document, and the table of the same key, if there are any."""

    def swap(self, key: str, expected: str | None, document: str) -> bool:
        """Write only if the document is now `expected`, and tell whether it was."""

    def append(self, key: str, batches: Iterable[tuple[Batch, str]]) -> None:
        """Add batches, each with what document `key` is after it. Readers see all of this or none.

        There is one caller at a time, here, in `remove_records` and in `expire`.
        """

    def records(self, start: datetime, end: datetime) -> Iterator[pl.DataFrame]:
        """The records of a range in time order, in frames that are never empty and share no time."""

    def remove_records(self, start: datetime, end: datetime, where: Where, key: str, document: str) -> None:
        """Forget the matching records of a range, and replace a document, both or neither."""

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
        """Keep a table that belongs to no window, such as a model."""

    def table(self, key: str) -> pl.DataFrame: ...

    def drop(self, version: int) -> None:
        """Forget a version's results and state."""

    def expire(self, before: datetime) -> None:
        """Forget the records, and every version's windows, from before a time."""

    def tidy(self) -> None:
        """Free the space of whatever is forgotten, or was left by a crash."""

    def lock(
        self, name: str, wait: float, *, fence: bool = True
    ) -> AbstractContextManager[Callable[[], bool]]:
        """Exclude every other thread and process, until the block or the holder ends.

        Raises `Busy` after `wait` seconds. A server takes a lock back from a holder that falls silent. The
        block gets a function that tells whether it still has it. With `fence`, a holder that has not can
        neither read records nor write documents.
        """

    def held(self, name: str) -> bool:
        """Whether a living thread or process has a lock."""


class Block(NamedTuple):
    """Some records in a `Depot`."""

    id: str
    # In microseconds, both included.
    first: int
    last: int
    rows: int
    # How often its records have been merged. None once it is full.
    level: int | None


class Depot(Protocol):
    """Where a `SharedArchive` keeps records. It can be pickled, and used on any machine."""

    def put(self, records: pl.DataFrame, level: int = 0) -> list[Block]:
        """Nobody sees these until they are published."""

    def get(self, blocks: Sequence[Block], columns: list[str] | None = None) -> pl.DataFrame: ...


# Runs a function that can be pickled, perhaps on another machine.
Elsewhere = Callable[[Callable[[], list[Block]]], list[Block]]


@runtime_checkable
class SharedArchive(Protocol):
    """An archive that executors can reach, so that records need not pass through the driver."""

    def depot(self) -> Depot: ...

    def publish(
        self, key: str, document: str, blocks: Sequence[Block], rejected: pl.DataFrame, elsewhere: Elsewhere
    ) -> None:
        """As `Archive.append`, for records that are in the depot already."""

    def blocks(self, start: int, end: int, rows: float) -> tuple[list[Block], int]:
        """The blocks of about so many records from `start` on, and the time up to which there is no other."""


class Series(Protocol):
    """Results that are read as histories: of a few subjects, such as stations, over many windows."""

    def put(self, version: int, start: datetime, tables: Tables) -> None:
        """Store a window's points, in place of any stored for it before. The first column is the subject."""

    def points(
        self, version: int, table: str, start: datetime, end: datetime, where: Where
    ) -> pl.DataFrame | None:
        """As `Archive.results`, but quick for a few subjects however many windows the range has."""

    def drop(self, version: int, before: datetime = DUSK) -> None:
        """Forget a version's windows, or those that start before a time."""


class ServerForm(Protocol):
    """What the module of each server has, beside `open_store`."""

    def prepare(self, where: Deployment, *, new: bool = False) -> None:
        """Make or migrate its schema. A `new` server is first made to admit the configured user."""

    def check(self, where: Deployment) -> str:
        """Log in, and say what the server is. This changes nothing."""

    def erase(self, where: Deployment, stream: str) -> None: ...


def matching(rows: pl.DataFrame, where: Where) -> pl.DataFrame:
    return rows.filter(matches(rows, where)) if where else rows


def matches(rows: pl.DataFrame, where: Where) -> pl.Expr:
    wanted = {name: pl.Series(list(values), dtype=rows.schema[name]) for name, values in where.items()}
    return pl.all_horizontal(pl.col(name).is_in(each.implode()) for name, each in wanted.items())
