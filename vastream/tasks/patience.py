"""What runs for ever waits for a server or for room on the disk, where a command would fail."""

import logging
from collections.abc import Callable
from threading import Event
from typing import TypeVar

from vastream.core.errors import Unreachable

T = TypeVar("T")

RETRY_SECONDS = 1.0

logger = logging.getLogger(__name__)


def patiently(attempt: Callable[[], T], stop: Event, passing: type[Exception] = Unreachable) -> T | None:
    """Try until it works. None if stopped first."""
    told = False
    while True:
        try:
            return attempt()
        except passing as error:
            if not told:
                logger.warning("%s Waiting for it.", error)
            told = True
        if stop.wait(RETRY_SECONDS):
            return None
