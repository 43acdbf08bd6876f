"""Keeps a thread going for each of some changing pieces of work."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from threading import Event, Thread

from vastream.core import disk
from vastream.core.errors import VastreamError
from vastream.core.pacing import backoff

LOOK_SECONDS, MOST_LOOKS_APART = 0.5, 60

# It ends soon after its event is set. If it ends before, it is started again.
Work = Callable[[Event], None]

logger = logging.getLogger(__name__)


def keep_threads(wanted: Callable[[], Mapping[str, Work]], stop: Event) -> None:
    """Until stopped. Work that is no longer wanted is told to end."""
    running: dict[str, tuple[Thread, Event]] = {}
    told: dict[str, str] = {}
    failures = Counter[str]()

    def guarded(name: str, work: Callable[[], object]) -> None:
        """Each trouble is told once, however long it lasts."""
        try:
            work()
            told.pop(name, None)
        except Exception as failure:
            error = disk.fault(failure) or failure
            if told.get(name) != str(error):
                logger.error("%s: %s", name, error, exc_info=not isinstance(error, VastreamError | OSError))
            told[name] = str(error)

    def run(name: str, work: Work, ending: Event) -> None:
        """What keeps failing, as on a full disk, is tried ever more seldom: it may be calling a service."""
        guarded(name, partial(work, ending))
        if name in told:
            failures[name] += 1
            ending.wait(LOOK_SECONDS * backoff(failures[name], MOST_LOOKS_APART))
        else:
            del failures[name]

    def look() -> None:
        found = wanted()
        for name, (thread, ending) in list(running.items()):
            if not thread.is_alive():
                del running[name]
            elif name not in found:
                ending.set()
        for name in found.keys() - running.keys():
            ending = Event()
            thread = Thread(target=run, args=(name, found[name], ending), name=name, daemon=True)
            thread.start()
            running[name] = thread, ending

    while not stop.is_set():
        guarded("looking for work", look)
        stop.wait(LOOK_SECONDS)
    for _, ending in running.values():
        ending.set()
    for thread, _ in running.values():
        thread.join()
