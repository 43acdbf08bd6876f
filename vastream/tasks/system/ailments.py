"""What is wrong now, in words that name nothing of the machine, since anyone may ask."""

from functools import lru_cache
from time import monotonic

from vastream.core import disk
from vastream.core.config import deployment, home
from vastream.core.deployment import EMBEDDED
from vastream.core.errors import VastreamError
from vastream.engines.stream import Trouble
from vastream.stores.catalog import open_archive, stream_names
from vastream.tasks.health import outages

LOOK_SECONDS = 2.0


def ailments() -> list[str]:
    return _ailments(home(), monotonic() // LOOK_SECONDS)


def disk_trouble() -> str:
    """Why the home cannot be written, and what to do, or nothing. Quick enough for every beat of a page."""
    return _disk_trouble(home(), monotonic() // LOOK_SECONDS)


@lru_cache(maxsize=1)
def _disk_trouble(*_: object) -> str:
    return str(disk.trouble(home()) or "")


@lru_cache(maxsize=1)
def _ailments(*_: object) -> list[str]:
    found = ["the disk is full or cannot be written"] * bool(disk_trouble())
    found += [f"{each.title} does not answer" for each in outages()]
    # A server that hangs must not hold up the answer.
    if deployment().form("archive") == EMBEDDED and any(map(_is_stuck, stream_names())):
        found.append("a stream is stuck")
    return found


def _is_stuck(name: str) -> bool:
    try:
        return bool(Trouble.parsed(open_archive(name).document("trouble") or "{}", name).error)
    except VastreamError:
        return True
