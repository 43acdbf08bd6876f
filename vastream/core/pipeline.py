"""What a file in `pipelines/` defines."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any, Generic, TypeVar

import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.records import Batch
from vastream.core.settings import StreamSettings
from vastream.core.windows import Window

S = TypeVar("S", bound=StreamSettings)

# Results and state are both named frames, so that every store can keep them as plain data.
Tables = Mapping[str, pl.DataFrame]


@dataclass(frozen=True)
class Demo:
    """An endless simulated stream, played faster than life."""

    # Batches in time order, from a given time on. The same time always gives the same records.
    batches: Callable[[datetime], Iterator[Batch]]
    start: datetime
    # This much is analysed before the page opens, so that it opens filled.
    history: timedelta
    # Simulated seconds per real second.
    speed: float
    settings: Mapping[str, object]
    given: Callable[[], Tables] = dict
    # The name of its stream.
    stream: str = "demo"


@dataclass(frozen=True)
class Parent(Generic[S]):
    """The live version, as a replay finds it."""

    settings: S
    state: Tables
    # Its results for the window at which the replay begins. Empty if it has none yet.
    first: Tables


@dataclass(frozen=True)
class Quotes:
    """The result tables that repeat the text of posts, which has to go when a post is deleted."""

    # The first has each quoted post's `id`, `author` and `text`.
    tables: tuple[str, ...]
    # A window's tables, of which the first has lost some rows -> those tables, agreeing again.
    again: Callable[[Tables], Tables]


def unprepared(records: Dataset[pl.DataFrame], settings: object) -> Dataset[pl.DataFrame]:
    return records


@dataclass(frozen=True)
class Pipeline(Generic[S]):
    """An application: the records it takes, its default settings, and what it does with each window."""

    name: str
    # Has a `time` column.
    schema: pl.Schema
    # Records of one window that agree in these columns are the same record, delivered again.
    key: tuple[str, ...]
    settings: S
    # (window, its records in time order or what `prepare` made of them, state, settings) -> (results, state).
    # The first state is empty. Windows without records are skipped. The state that it gets also holds the
    # tables that its version was *given*, such as a station list or a model.
    step: Callable[[Window, Any, Tables, S], tuple[Tables, Tables]]
    # The tables that `step` returns. Each also gets `window_start` and `window_end`.
    results: Mapping[str, pl.Schema]
    demo: Demo | None = None
    # The records from a time on, until there are no more for now. Each run of the inspect workflow asks.
    source: Callable[[datetime], Iterable[Batch]] | None = None
    # The work that needs no state. It is done for the next window while `step` is busy with this one.
    prepare: Callable[[Dataset[pl.DataFrame], S], Any] = unprepared
    # The settings, or groups of them, that `prepare` reads. Replays that agree in these share its work.
    # None is all of them.
    prepare_reads: tuple[str, ...] | None = None
    # Further tables that `step` returns, kept in the series store. The first column is what they are read by.
    series: Mapping[str, pl.Schema] = field(default_factory=dict)
    # Some of the tables that a version may be given, each with the words for a version that has a new one.
    given: Mapping[str, str] = field(default_factory=dict)
    # (parent, new settings) -> further tables to give a replay. It may refuse the settings.
    inherit: Callable[[Parent[S], S], Tables] | None = None
    # Records that agree in this column share a partition. They are then in the order of `key`, not of time.
    together: str | None = None
    # Whether a record may be corrected by a later one with its key. If not, arrival order never matters.
    revisable: bool = False
    # Completes records that came as messages, and adds `REASON`. Without it, a record needs only its key.
    admit: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    quotes: Quotes | None = None

    def preparation(self, settings: S) -> object:
        """Equal for settings under which `prepare` makes the same of the same windows."""
        reads = () if self.prepare is unprepared else self.prepare_reads
        return settings if reads is None else attrgetter("window", *reads)(settings)
