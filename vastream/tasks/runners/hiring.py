"""Starts the processes of the embedded queue's crew, and tells whether one is still there."""

import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import psutil

from vastream.core.config import deployment
from vastream.engines.local import CORES
from vastream.tasks.workspace import code_digest

# By whether their tasks are heavy. Each process uses several cores.
CREW = {False: 2, True: max(1, CORES // 2)}


class Member(NamedTuple):
    token: str
    heavy: bool


def hire(member: Member, variables: Mapping[str, str], log: Path) -> int:
    """Gives its process id."""
    words = ["workflow", "crew", member.token, *["--heavy"] * member.heavy]
    with log.open("ab") as file:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "vastream", *words],
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            # Out of reach of Ctrl-C, but in this session: Linux weighs niceness only within one.
            process_group=0,
        )
    Thread(target=child.wait, daemon=True).start()
    return child.pid


def alive(token: str, pid: int) -> bool:
    """By its token, since an id may by now be a stranger's. One that is just starting has no words yet."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and token in (process.cmdline() or [token])
    return False


def edition() -> str:
    """Of the code and configuration that a member would load now."""
    return sha256(ascii((sys.executable, deployment(), code_digest())).encode()).hexdigest()
