"""Analyses a stream's history again, into versions beside the live one."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta

from vastream.core.errors import InputError
from vastream.core.pipeline import Parent, Tables
from vastream.core.settings import StreamSettings
from vastream.core.windows import Window
from vastream.engines.runs import save_checkpoint
from vastream.engines.steps import Engine, open_engine
from vastream.engines.stream import Checkpoint, Recipe, StoredVersion, Stream, version_lock
from vastream.engines.tally import MAX_SOURCES
from vastream.engines.versions import OnProgress, add_version, draft_version, fill, filling
from vastream.stores.protocols import DAWN, DUSK, Busy
from vastream.tasks.history import require_records, results, windows
from vastream.tasks.workspace import code_digest

# A replay first runs this many earlier windows, unstored, so that it does not differ just by starting cold.
WARM_UP_WINDOWS = 96
# Each has its state in memory.
MAX_TOGETHER = 8
_PLANNING_SECONDS = 60
_MAKE_A_VERSION = ("settings", "given", "parent", "recipe")


def replay(
    stream: Stream,
    changes: Mapping[str, object],
    start: datetime | None = None,
    end: datetime | None = None,
    progress: OnProgress | None = None,
    engine: Engine | None = None,
    given: Tables | None = None,
) -> int:
    """Analyse the closed windows that touch a range as a version: the live one with `changes`.

    Tables that are `given` take the place of the live version's.
    """
    version = plan(stream, draft(stream, changes, start, end, given))
    replay_together(stream, [version], progress, engine)
    return version


def draft(
    stream: Stream,
    changes: Mapping[str, object],
    start: datetime | None = None,
    end: datetime | None = None,
    given: Tables | None = None,
    latest: datetime = DUSK,
) -> StoredVersion:
    """The version that a replay would make, with no window that ends after `latest`. Or why there is none."""
    settings, cursor = stream.settings().changed(changes), stream.cursor()
    _check_sources(stream, settings)
    require_records(stream, start, end)
    closed = min(max(cursor.horizon(settings), stream.checkpoint(stream.live()).analysed), latest)
    since = Window.containing(max(start or DAWN, DAWN), settings.window).start
    until = min(
        Window.containing(min(end or DUSK, DUSK) - timedelta(microseconds=1), settings.window).end,
        Window.containing(closed, settings.window).start,
    )
    if next(stream.archive.records(since, until), None) is None:
        raise InputError(
            "no window of that range has closed yet. Choose an earlier range or a shorter window."
        )
    warm_from = _warm_up_start(stream, settings, since)
    keys = stream.giving({**_inherited(stream, settings, warm_from), **(given or {})})
    since = DAWN if warm_from == DAWN else since
    recipe = Recipe(
        warm_from=warm_from,
        since=since,
        until=until,
        epoch=cursor.epoch,
        late=cursor.late,
        code=code_digest(stream.pipeline.name),
    )
    return draft_version(stream, settings, keys).but(start=start, end=end, recipe=recipe)


def plan(stream: Stream, wanted: StoredVersion) -> int:
    """The number of a draft. Asking twice for the same gives the same, so that it is computed once."""
    with stream.archive.lock("planning", _PLANNING_SECONDS):
        for each in stream.all("version", StoredVersion):
            same = all(getattr(each, name) == getattr(wanted, name) for name in _MAKE_A_VERSION)
            if same and each.state != "discarded" and not each.promoted:
                return each.number
        return add_version(stream, wanted)


def groups(stream: Stream, versions: Sequence[int]) -> list[list[int]]:
    """Those that can be replayed together, sharing the reading and the pipeline's `prepare`."""
    alike = defaultdict(list)
    for each in versions:
        alike[stream.version(each).recipe, stream.pipeline.preparation(stream.settings(each))].append(each)
    return [
        some[at : at + MAX_TOGETHER] for some in alike.values() for at in range(0, len(some), MAX_TOGETHER)
    ]


def replay_together(
    stream: Stream, group: Sequence[int], progress: OnProgress | None = None, engine: Engine | None = None
) -> list[int]:
    """Fill those of a group that are not ready, and give them. It waits for whoever is filling one."""
    with ExitStack() as locks:
        for version in sorted(group):
            _lock(stream, version, locks, progress)
        wanted = [each for each in map(stream.version, group) if each.state != "ready"]
        if gone := [each.number for each in wanted if each.state == "discarded"]:
            raise InputError(f"version {gone[0]} was discarded. Start the run again.")
        if versions := [each.number for each in wanted]:
            recipe = wanted[0].recipe or Recipe(warm_from=DAWN, since=DAWN, until=DUSK, epoch=0, late=0)
            with filling(stream, versions):
                for version in versions:
                    save_checkpoint(stream, version, Checkpoint(analysed=recipe.warm_from), {})
                fill(stream, versions, engine or open_engine(), progress, recipe.since, recipe.until)
    return versions


def _lock(stream: Stream, version: int, locks: ExitStack, progress: OnProgress | None) -> None:
    while True:
        with suppress(Busy):
            locks.enter_context(stream.archive.lock(version_lock(version), 1))
            return
        if progress:
            progress(0)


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
