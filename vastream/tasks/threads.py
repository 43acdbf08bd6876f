"""Keeps a thread going for each of some changing pieces of work."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from threading import Event, Thread

from vastream.core.errors import VastreamError

LOOK_SECONDS = 1.0

# It ends soon after its event is set. If it ends before, it is started again.
Work = Callable[[Event], None]

logger = logging.getLogger(__name__)


def keep_threads(wanted: Callable[[], Mapping[str, Work]], stop: Event) -> None:
    """Until stopped. Work that is no longer wanted is told to end."""
    running: dict[str, tuple[Thread, Event]] = {}
    told: dict[str, str] = {}

    def guarded(name: str, work: Callable[[], object]) -> None:
        """Each trouble is told once, however long it lasts."""
        try:
            work()
            told.pop(name, None)
        except Exception as error:
            if told.get(name) != str(error):
                logger.error("%s: %s", name, error, exc_info=not isinstance(error, VastreamError | OSError))
            told[name] = str(error)

    def look() -> None:
        found = wanted()
        for name, (thread, ending) in list(running.items()):
            if not thread.is_alive():
                del running[name]
            elif name not in found:
                ending.set()
        for name in found.keys() - running.keys():
            ending = Event()
            thread = Thread(target=guarded, args=(name, partial(found[name], ending)), name=name, daemon=True)
            thread.start()
            running[name] = thread, ending

    while not stop.is_set():
        guarded("looking for work", look)
        stop.wait(LOOK_SECONDS)
    for _, ending in running.values():
        ending.set()
    for thread, _ in running.values():
        thread.join()
