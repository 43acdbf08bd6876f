"""All readings are held in memory until the last file is read. This stops before they no longer fit."""

from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil

from vastream.core.errors import InputError

# The share of memory that they may fill. Putting them in order takes as much again, and so does the program.
MAX_SHARE = 0.25


class Room:
    def __init__(self) -> None:
        self._memory, self._taken = usable_memory(), 0

    def take(self, file: str, held: pl.DataFrame) -> pl.DataFrame:
        self._taken += int(held.estimated_size())
        if self._taken > self._memory * MAX_SHARE:
            raise InputError(
                f"the readings so far are past the limit of {MAX_SHARE:.0%} of the {self._memory >> 20:,} MB "
                "of memory that there is. Read a station or a year at a time.",
                file=file,
            )
        return held


def usable_memory() -> int:
    """The machine's, or less in a container or under ulimit."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text(encoding="ascii")))
    if psutil.LINUX:
        limits += [psutil.Process().rlimit(each)[0] for each in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return int(min(each for each in limits if each > 0))
