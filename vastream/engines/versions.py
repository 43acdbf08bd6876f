"""The life of a settings version: made, replayed into, brought up to date, made live."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from datetime import datetime

from vastream.core.errors import VastreamError
from vastream.core.settings import StreamSettings
from vastream.engines.runs import advance, closed_until, save_checkpoint, warm_hot
from vastream.engines.steps import Engine
from vastream.engines.stream import Checkpoint, Decision, Live, StoredVersion, Stream, flat, now
from vastream.stores.protocols import DAWN, DUSK

# Told the fraction that is done. It may raise, which stops the work.
OnProgress = Callable[[float], object]


def draft_version(stream: Stream, settings: StreamSettings, given: dict[str, str]) -> StoredVersion:
    """A child of the live version."""
    return StoredVersion(
        number=0, settings=flat(settings), given=given, parent=stream.live(), created=now(), state="planned"
    )


def add_version(stream: Stream, draft: StoredVersion) -> int:
    return stream.add("version", lambda number: draft.but(number=number)).number


@contextmanager
def filling(stream: Stream, versions: Sequence[int]) -> Iterator[None]:
    """Failing inside this leaves no result behind. The caller has the versions' locks."""
    try:
        for version in versions:
            stream.update_version(version, state="replaying")
        yield
    except BaseException as error:
        stopped = isinstance(error, CancelledError | KeyboardInterrupt)
        for version in versions:
            stream.update_version(version, state="cancelled" if stopped else "failed")
            stream.forget(version)
        raise
    for version in versions:
        stream.update_version(version, state="ready")


def fill(
    stream: Stream,
    versions: Sequence[int],
    engine: Engine,
    progress: OnProgress | None,
    start: datetime = DAWN,
    end: datetime = DUSK,
) -> None:
    """Analyse some versions' closed windows from their checkpoint to `end`, storing from `start` on."""
    # A replay has settled its end already, alike for all its versions.
    until = closed_until(stream, versions[0]) if end == DUSK else end
    first: datetime | None = None
    last = min(until, stream.cursor().last or until)
    for window in advance(stream, versions, engine, until, start):
        first = first or window.start
        if progress:
            progress((window.end - first) / (max(last, window.end) - first))


def complete(stream: Stream, version: int, engine: Engine, progress: OnProgress | None) -> None:
    """Make a version cover the whole history, from the beginning again if its state missed any of it."""
    if stream.checkpoint(version).epoch != stream.cursor().epoch:
        save_checkpoint(stream, version, Checkpoint(), {})
    fill(stream, [version], engine, progress)


def point(stream: Stream, live: Live, decision: Decision) -> None:
    """Move the live pointer, and with the same write put a decision on record. The caller has the turn."""
    before = stream.read("live", Live)
    decision = decision.but(
        previous=before.decision, version=live.version, replaced=before.version, when=now()
    )
    number = stream.add("decision", lambda number: decision.but(number=number)).number
    # The version may have been analysed again since it was last in the hot store.
    with suppress(VastreamError):
        stream.hot.expire()
    stream.update_version(live.version, promoted=decision.when)
    stream.write("live", live.but(decision=number))
    warm_hot(stream, live.version)
