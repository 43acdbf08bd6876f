"""Tries other settings on a stream's history, beside the live ones, and makes them live."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from vastream.core.errors import InputError, VastreamError
from vastream.core.pipeline import Parent, Tables
from vastream.core.settings import StreamSettings
from vastream.core.windows import Window
from vastream.engines.runs import save_checkpoint
from vastream.engines.steps import Engine, open_engine
from vastream.engines.stream import MOMENT, Checkpoint, Live, StoredVersion, Stream, version_lock
from vastream.engines.tally import MAX_SOURCES
from vastream.engines.versions import OnProgress, complete, fill, new_version, point
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.history import results, windows
from vastream.tasks.jobs import Job, start_job

# A replay first runs this many earlier windows, unstored, so that it does not differ just by starting cold.
WARM_UP_WINDOWS = 96


@dataclass(frozen=True)
class Version:
    number: int
    settings: Any
    # For each table that it is given, a key that differs when the table does.
    given: dict[str, str]
    parent: int | None
    created: datetime
    # The range that was replayed. None is an open side.
    start: datetime | None
    end: datetime | None
    # live, ready, replaying, interrupted, failed, cancelled or discarded.
    state: str
    # When it last became live.
    promoted: datetime | None


def versions(stream: Stream) -> list[Version]:
    """Oldest first."""
    live, found = stream.live(), []
    for each in sorted(stream.all("version", StoredVersion), key=lambda each: each.number):
        state = "live" if each.number == live else _state(stream, each.number)
        found.append(Version(**{**dict(each), "settings": stream.settings(each.number), "state": state}))
    return found


def replay(
    stream: Stream,
    changes: Mapping[str, object],
    start: datetime | None = None,
    end: datetime | None = None,
    progress: OnProgress | None = None,
    engine: Engine | None = None,
    given: Tables | None = None,
) -> int:
    """Analyse the closed windows that touch a range as a new version: the live one with `changes`.

    Tables that are `given` take the place of the live version's.
    """
    _, work = _plan_replay(stream, changes, given, start, end, engine or open_engine())
    return work(progress)


def start_replay(
    stream: Stream,
    changes: Mapping[str, object],
    start: datetime | None = None,
    end: datetime | None = None,
    given: Tables | None = None,
) -> Job:
    """`replay` in the background. Bad settings and an empty range are refused at once."""
    return start_job(stream, "replay", *_plan_replay(stream, changes, given, start, end, open_engine()))


def promote(
    stream: Stream,
    version: int,
    progress: OnProgress | None = None,
    engine: Engine | None = None,
    *,
    expected: int | None = None,
) -> int:
    """Make a version live, once it has been analysed over the whole history, which may take a while.

    It is refused if by then the live version is no longer `expected`: by default, the one that is live now.
    """
    before = stream.read("live", Live)
    if expected not in (None, before.version):
        raise _overtaken(stream, version)
    after = Live(version=version, earlier=(*before.earlier, before.version))
    return _switch(stream, before, after, progress, engine or open_engine())


def start_promotion(stream: Stream, version: int) -> Job:
    """`promote` in the background."""
    _require_ready(stream, version)
    live = stream.live()
    return start_job(stream, "promotion", version, lambda told: promote(stream, version, told, expected=live))


def rollback(stream: Stream, progress: OnProgress | None = None, engine: Engine | None = None) -> int:
    """Undo the last promotion, passing over discarded versions. Gives the version that is live again."""
    before = stream.read("live", Live)
    return _switch(stream, before, _undone(stream, before), progress, engine or open_engine())


def start_rollback(stream: Stream) -> Job:
    """`rollback` in the background."""
    version = _undone(stream, stream.read("live", Live)).version
    return start_job(stream, "rollback", version, lambda told: rollback(stream, told))


def previous(stream: Stream) -> int | None:
    """The version that a rollback would make live."""
    return next(reversed(_returnable(stream, stream.read("live", Live))), None)


def discard(stream: Stream, version: int) -> None:
    """Delete a version's results. Its number and settings stay in the list."""
    if _state(stream, version) == "replaying":
        raise InputError(f"version {version} is being replayed. Cancel that first.")
    with stream.archive.lock(version_lock(version), MOMENT):
        if version == stream.live():
            raise InputError(f"version {version} is live. Promote another or roll back first.")
        stream.update_version(version, state="discarded")
        stream.forget(version)


def _plan_replay(
    stream: Stream,
    changes: Mapping[str, object],
    given: Tables | None,
    start: datetime | None,
    end: datetime | None,
    engine: Engine,
) -> tuple[int, Callable[[OnProgress | None], int]]:
    settings = stream.settings().changed(changes)
    _check_sources(stream, settings)
    since = Window.containing(max(start or DAWN, DAWN), settings.window).start
    until = Window.containing(min(end or DUSK, DUSK) - timedelta(microseconds=1), settings.window).end
    if next(stream.archive.records(start or DAWN, end or DUSK), None) is None:
        cursor = stream.cursor()
        held = (
            f" It runs from {cursor.first:%Y-%m-%d %H:%M} to {cursor.last:%Y-%m-%d %H:%M} UTC."
            if cursor.first
            else ""
        )
        raise InputError(f'stream "{stream.name}" has no records in that range. Choose a wider one.{held}')
    closed = max(stream.cursor().horizon(settings), stream.checkpoint(stream.live()).analysed)
    if next(stream.archive.records(since, Window.containing(closed, settings.window).start), None) is None:
        raise InputError(
            "no window of that range has closed yet. Choose an earlier range or a shorter window."
        )
    warm_from = _warm_up_start(stream, settings, since)
    given = {**_inherited(stream, settings, warm_from), **(given or {})}
    version, filling = new_version(stream, settings, stream.giving(given), start, end)

    def work(progress: OnProgress | None) -> int:
        with filling:
            save_checkpoint(stream, version, Checkpoint(analysed=warm_from), {})
            fill(stream, version, engine, progress, DAWN if warm_from == DAWN else since, until)
        return version

    return version, work


def _inherited(stream: Stream, settings: StreamSettings, start: datetime) -> Tables:
    if stream.pipeline.inherit is None:
        return {}
    live = stream.live()
    first = {
        name: results(stream, live, name, window.start, window.end)
        for window in windows(stream, live, start)[:1]
        for name in stream.pipeline.results
    }
    return stream.pipeline.inherit(Parent(stream.settings(live), stream.archive.state(live), first), settings)


def _check_sources(stream: Stream, settings: StreamSettings) -> None:
    known = stream.cursor().sources
    wanted = [name for each in settings.describe() if each.key.endswith("sources") for name in each.value]
    if len(known) < MAX_SOURCES and (unknown := [name for name in wanted if name not in known]):
        raise InputError(
            f'stream "{stream.name}" has no source "{unknown[0]}". It has: {", ".join(sorted(known))}.'
        )


def _warm_up_start(stream: Stream, settings: StreamSettings, since: datetime) -> datetime:
    """Counted in the live version's windows, which skip the gaps. DAWN when the beginning is that near."""
    count = math.ceil(WARM_UP_WINDOWS * (settings.window / stream.settings().window))
    earlier = stream.archive.windows(stream.live(), DAWN, since, last=count + 1)
    return Window.containing(earlier[1], settings.window).start if len(earlier) > count else DAWN


def _returnable(stream: Stream, live: Live) -> list[int]:
    return [each for each in live.earlier if each != live.version and _state(stream, each) == "ready"]


def _undone(stream: Stream, live: Live) -> Live:
    if not (kept := _returnable(stream, live)):
        raise InputError(f'stream "{stream.name}" has no earlier version to go back to.')
    return Live(version=kept[-1], earlier=tuple(kept[:-1]))


def _switch(stream: Stream, before: Live, after: Live, progress: OnProgress | None, engine: Engine) -> int:
    _require_ready(stream, after.version)
    with stream.archive.lock(version_lock(after.version), MOMENT):
        _require_ready(stream, after.version)
        # The long part runs beside the worker, which then waits only for the windows closed meanwhile.
        complete(stream, after.version, engine, progress)
        with stream.turn():
            if stream.read("live", Live) != before:
                raise _overtaken(stream, after.version)
            complete(stream, after.version, engine, None)
            point(stream, after)
    return after.version


def _state(stream: Stream, version: int) -> str:
    state: str = stream.version(version).state
    if state == "replaying" and not stream.archive.held(version_lock(version)):
        # Read again: it may have ended well between the two looks.
        return stream.version(version).state.replace("replaying", "interrupted")
    return state


def _require_ready(stream: Stream, version: int) -> None:
    state = "already live" if version == stream.live() else _state(stream, version)
    if state != "ready":
        raise InputError(f"version {version} cannot be promoted: it is {state}.")


def _overtaken(stream: Stream, version: int) -> VastreamError:
    return VastreamError(
        f"version {stream.live()} was made live meanwhile, so version {version} was not. Compare them again."
    )
