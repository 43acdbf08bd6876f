"""A stream's versions, and the decisions that make one live."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from vastream.core.config import login
from vastream.core.errors import InputError, VastreamError
from vastream.engines.steps import Engine, open_engine
from vastream.engines.stream import MOMENT, Decision, Live, StoredVersion, Stream, version_lock
from vastream.engines.versions import OnProgress, complete, point
from vastream.tasks.replay import replay

__all__ = [
    "Decision",
    "Version",
    "decisions",
    "differences",
    "discard",
    "previous",
    "promote",
    "replay",
    "require_ready",
    "rollback",
    "versions",
]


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
    # live, ready, planned, replaying, interrupted, failed, cancelled or discarded.
    state: str
    # When it last became live.
    promoted: datetime | None


def versions(stream: Stream) -> list[Version]:
    """Oldest first."""
    live, found = stream.live(), []
    for each in sorted(stream.all("version", StoredVersion), key=lambda each: each.number):
        state = "live" if each.number == live else _state(stream, each.number)
        stored = each.model_dump(exclude={"recipe"})
        stored |= {"settings": stream.settings(each.number), "state": state}
        found.append(Version(**stored))
    return found


def differences(stream: Stream, old: int, new: int) -> list[str]:
    """In words, one a line."""
    before, after = stream.version(old).given, stream.version(new).given
    tables = [said for name, said in stream.pipeline.given.items() if before.get(name) != after.get(name)]
    titles = {each.key: each.title for each in stream.pipeline.settings.describe()}
    changed = stream.settings(old).differences(stream.settings(new)).items()
    return tables + [f"{titles[key]}: {_spelled(was)} → {_spelled(now)}" for key, (was, now) in changed]


def decisions(stream: Stream) -> Iterator[Decision]:
    """Newest first."""
    number = stream.read("live", Live).decision
    while number:
        yield (decision := stream.read(f"decision/{number}", Decision))
        number = decision.previous


def promote(
    stream: Stream,
    version: int,
    progress: OnProgress | None = None,
    engine: Engine | None = None,
    *,
    expected: int | None = None,
    decision: Decision | None = None,
) -> int:
    """Make a version live, once it has been analysed over the whole history, which may take a while.

    It is refused if by then the live version is no longer `expected`: by default, the one that is live now.
    """
    before = stream.read("live", Live)
    if expected not in (None, before.version):
        raise _overtaken(stream, version)
    after = Live(version=version, earlier=(*before.earlier, before.version))
    decision = decision or Decision(kind="promotion", who=login(), why="")
    return _switch(stream, before, after, decision, progress, engine or open_engine())


def rollback(
    stream: Stream,
    progress: OnProgress | None = None,
    engine: Engine | None = None,
    *,
    expected: int | None = None,
    decision: Decision | None = None,
) -> int:
    """Undo the last promotion, passing over discarded versions. Gives the version that is live again."""
    before = stream.read("live", Live)
    if expected not in (None, before.version):
        raise VastreamError(f"version {expected} is no longer live, so nothing was rolled back.")
    if not (kept := _returnable(stream, before)):
        raise InputError(f'stream "{stream.name}" has no earlier version to go back to.')
    after = Live(version=kept[-1], earlier=tuple(kept[:-1]))
    decision = decision or Decision(kind="rollback", who=login(), why="")
    return _switch(stream, before, after, decision, progress, engine or open_engine())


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


def require_ready(stream: Stream, version: int) -> None:
    state = "already live" if version == stream.live() else _state(stream, version)
    if state != "ready":
        raise InputError(f"version {version} cannot be promoted: it is {state}.")


def _spelled(value: Any) -> str:
    return (", ".join(value) or "(empty)") if isinstance(value, list) else str(value)


def _returnable(stream: Stream, live: Live) -> list[int]:
    return [each for each in live.earlier if each != live.version and _state(stream, each) == "ready"]


def _switch(
    stream: Stream, before: Live, after: Live, decision: Decision, progress: OnProgress | None, engine: Engine
) -> int:
    require_ready(stream, after.version)
    with stream.archive.lock(version_lock(after.version), MOMENT):
        require_ready(stream, after.version)
        # The long part runs beside the worker, which then waits only for the windows closed meanwhile.
        complete(stream, after.version, engine, progress)
        with stream.turn():
            if stream.read("live", Live) != before:
                raise _overtaken(stream, after.version)
            complete(stream, after.version, engine, None)
            point(stream, after, decision)
    return after.version


def _state(stream: Stream, version: int) -> str:
    state: str = stream.version(version).state
    if state == "replaying" and not stream.archive.held(version_lock(version)):
        # Read again: it may have ended well between the two looks.
        return stream.version(version).state.replace("replaying", "interrupted")
    return state


def _overtaken(stream: Stream, version: int) -> VastreamError:
    return VastreamError(
        f"version {stream.live()} was made live meanwhile, so version {version} was not. Compare them again."
    )
