"""The life of a settings version: made, replayed into, brought up to date, made live."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime

from vastream.core.errors import VastreamError
from vastream.core.settings import StreamSettings
from vastream.engines.runs import advance, closed_until, save_checkpoint, warm_hot
from vastream.engines.steps import Engine
from vastream.engines.stream import MOMENT, Checkpoint, Live, StoredVersion, Stream, flat, now, version_lock
from vastream.stores.protocols import DAWN, DUSK

# Told the fraction that is done. It may raise, which stops the work.
OnProgress = Callable[[float], object]


def new_version(
    stream: Stream,
    settings: StreamSettings,
    given: dict[str, str],
    start: datetime | None = None,
    end: datetime | None = None,
) -> tuple[int, ExitStack]:
    """A new version's number, and a context to fill it in. Failing inside that leaves no result behind."""
    draft = StoredVersion(
        number=0,
        settings=flat(settings),
        given=given,
        parent=stream.live(),
        created=now(),
        start=start,
        end=end,
        state="replaying",
    )
    number = stream.add("version", lambda number: draft.but(number=number)).number
    filling = ExitStack()
    filling.enter_context(_filling(stream, number))
    return number, filling


@contextmanager
def _filling(stream: Stream, version: int) -> Iterator[None]:
    with stream.archive.lock(version_lock(version), MOMENT):
        try:
            yield
        except BaseException as error:
            stopped = isinstance(error, CancelledError | KeyboardInterrupt)
            stream.update_version(version, state="cancelled" if stopped else "failed")
            stream.forget(version)
            raise
        stream.update_version(version, state="ready")


def fill(
    stream: Stream,
    version: int,
    engine: Engine,
    progress: OnProgress | None,
    start: datetime = DAWN,
    end: datetime = DUSK,
) -> None:
    """Analyse a version's closed windows from its checkpoint up to `end`, storing those from `start` on."""
    until = min(end, closed_until(stream, version))
    first: datetime | None = None
    last = min(until, stream.cursor().last or until)
    for window in advance(stream, version, engine, until, start):
        first = first or window.start
        if progress:
            progress((window.end - first) / (max(last, window.end) - first))


def complete(stream: Stream, version: int, engine: Engine, progress: OnProgress | None) -> None:
    """Make a version cover the whole history, from the beginning again if its state missed any of it."""
    if stream.checkpoint(version).epoch != stream.cursor().epoch:
        save_checkpoint(stream, version, Checkpoint(), {})
    fill(stream, version, engine, progress)


def point(stream: Stream, live: Live) -> None:
    """Move the live pointer. The caller has the stream's turn."""
    # The version may have been analysed again since it was last in the hot store.
    with suppress(VastreamError):
        stream.hot.expire()
    stream.update_version(live.version, promoted=now())
    stream.write("live", live)
    warm_hot(stream, live.version)
