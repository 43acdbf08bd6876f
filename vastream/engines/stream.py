"""A stream: a pipeline with its stores, and the documents that say where it stands."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from itertools import count
from typing import Any, Literal, TypeVar
from uuid import uuid4

import polars as pl
from pydantic import Field

from vastream.core.errors import InputError, VastreamError
from vastream.core.pipeline import Pipeline, Tables
from vastream.core.settings import Settings
from vastream.engines.cursor import Cursor, Document
from vastream.stores.protocols import DAWN, Archive, Busy, Hot, Log, Series

D = TypeVar("D", bound=Document)

# Long enough to outlast someone who only looks whether a lock is held.
MOMENT = 0.25
# A longer wait for a stream's turn is told of.
QUIET_SECONDS, _DAY = 10.0, 86_400
# The locks that a stream's worker, the player of its demo, and whoever has its turn hold.
WORKER, DEMO, TURN = "worker", "demo", "turn"
AMENDED = "amended"

logger = logging.getLogger(__name__)


def now() -> datetime:
    return datetime.now(UTC)


class About(Document):
    pipeline: str
    simulated: bool


class Recipe(Document):
    """Which windows a replay analyses. With equal settings and tables, equal recipes give equal results."""

    # The windows before `since` only warm its state up.
    warm_from: datetime
    since: datetime
    until: datetime
    # The cursor's, since both count records that came after their windows.
    epoch: int
    late: int
    # A digest of the pipeline's file.
    code: str = ""


class StoredVersion(Document):
    number: int
    # Every setting, by its dotted key, so that a new default does not change an old version.
    settings: dict[str, Any]
    # The archive's key of each table that it is given.
    given: dict[str, str] = Field(default_factory=dict)
    parent: int | None = None
    created: datetime
    start: datetime | None = None
    end: datetime | None = None
    recipe: Recipe | None = None
    state: Literal["planned", "replaying", "ready", "failed", "cancelled", "discarded"] = "ready"
    promoted: datetime | None = None


class Live(Document):
    """The pointer to the live version."""

    version: int = 1
    # Those that were live before, which rollbacks return to from the last.
    earlier: tuple[int, ...] = ()
    # The decision that set it.
    decision: int | None = None


class Decision(Document):
    """A move of the live pointer. It counts once the pointer leads to it."""

    kind: Literal["promotion", "rollback", "import"]
    who: str
    why: str
    # The workflow run that made it, if any, and the key of that run's report.
    run: str = ""
    report: str = ""
    evidence: dict[str, Any] | None = None
    # These are filled in when the pointer moves.
    number: int = 0
    previous: int | None = None
    version: int = 0
    replaced: int = 0
    when: datetime = DAWN


class Checkpoint(Document):
    """Saved together with a version's state."""

    # The end of the last window that the state has seen.
    analysed: datetime = DAWN
    # The cursor's epoch when the run began. None if it began in the middle of the history.
    epoch: int | None = None


class Trouble(Document):
    error: str | None = None
    # When it last happened.
    time: datetime | None = None


class Notes(Document):
    """What had to be assumed about the last upload, until someone has seen it."""

    said: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stream:
    name: str
    pipeline: Pipeline[Any]
    simulated: bool
    log: Log
    hot: Hot
    archive: Archive
    series: Series

    def read(self, key: str, kind: type[D]) -> D:
        """A document, or its defaults if it was never written."""
        return kind.parsed(self.archive.document(key) or "{}", self.name)

    def write(self, key: str, document: Document) -> None:
        self.archive.write(key, document.model_dump_json())
        self.announce()

    def all(self, folder: str, kind: type[D]) -> list[D]:
        return [kind.parsed(each, self.name) for each in self.archive.documents(f"{folder}/").values()]

    def add(self, folder: str, make: Callable[[int], D]) -> D:
        """Store a document under a folder's next number, which nobody else gets."""
        numbers = count(len(self.archive.documents(f"{folder}/")) + 1)
        while True:
            document = make(number := next(numbers))
            if self.archive.swap(f"{folder}/{number}", None, document.model_dump_json()):
                return document

    def cursor(self) -> Cursor:
        return self.read("cursor", Cursor)

    def live(self) -> int:
        return self.read("live", Live).version

    def checkpoint(self, version: int) -> Checkpoint:
        return self.read(f"checkpoint/{version}", Checkpoint)

    def version(self, number: int) -> StoredVersion:
        if (document := self.archive.document(f"version/{number}")) is None:
            raise InputError(f'stream "{self.name}" has no version {number}.')
        return StoredVersion.parsed(document, self.name)

    def update_version(self, number: int, **changes: object) -> None:
        self.write(f"version/{number}", self.version(number).but(**changes))

    def settings(self, version: int | None = None) -> Any:
        """A version's settings, by default the live one's, in the pipeline's own model."""
        stored, defaults = self.version(version or self.live()).settings, self.pipeline.settings
        return defaults.changed({key: stored[key] for key in flat(defaults) if key in stored})

    def given(self, version: int | None = None) -> Tables:
        """The tables that a version is given, by default the live one."""
        keys = self.version(version or self.live()).given
        return {name: _kept(self.archive.table, key) for name, key in keys.items()}

    def giving(self, tables: Tables | None) -> dict[str, str]:
        """Store tables, and give the keys of the live version's tables with these in their place."""
        keys, live = dict(self.version(self.live()).given), self.given()
        for name, table in (tables or {}).items():
            if name not in live or not table.equals(live[name]):
                keys[name] = sha256(table.write_json().encode()).hexdigest()[:32]
                self.archive.put_table(keys[name], table)
        return keys

    def forget(self, version: int) -> None:
        """Delete a version's results and state."""
        self.archive.drop(version)
        if self.pipeline.series:
            self.series.drop(version)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """The right to move the cursor, the live pointer and the live version's checkpoint."""
        with ExitStack() as held:
            try:
                held.enter_context(self.archive.lock(TURN, QUIET_SECONDS))
            except Busy:
                logger.warning('An import or a worker has the stream "%s". Waiting for it.', self.name)
                held.enter_context(self.archive.lock(TURN, _DAY))
            yield

    def amend(self) -> None:
        """Tell whoever keeps what they have read that a stored window has changed."""
        self.archive.write(AMENDED, f'"{uuid4().hex}"')
        self.announce()

    def announce(self) -> None:
        """Tell the pages to look. They also look now and then unasked, so this may fail."""
        with suppress(VastreamError):
            self.hot.announce()


@lru_cache(maxsize=32)
def _kept(read: Callable[[str], pl.DataFrame], key: str) -> pl.DataFrame:
    return read(key)


def flat(settings: Settings) -> dict[str, Any]:
    return {setting.key: setting.value for setting in settings.describe()}


def version_lock(number: int) -> str:
    """The name of the lock held by whatever fills or drops a version."""
    return f"version-{number}"
