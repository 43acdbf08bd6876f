"""A server's process, which outlives the command that started it."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep

import psutil

STOP_SECONDS = 30
# Marks a server and all that it starts. An id alone may by now be a stranger's.
_MARK = "LAB_DATA"


@dataclass(frozen=True)
class Process:
    """Known by its folder, which holds its id, its log and its data."""

    folder: Path

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    @property
    def _pid_file(self) -> Path:
        return self.folder / "pid"

    def pid(self) -> int | None:
        """None unless it is running."""
        with suppress(OSError, ValueError, psutil.Error):
            if self._marked(process := psutil.Process(int(self._pid_file.read_text()))):
                return int(process.pid)
        return None

    def wanted(self) -> bool:
        """Whether it was started and not stopped since. It may have ended by itself."""
        return self._pid_file.exists()

    def start(self, script: Path, variables: Mapping[str, str]) -> subprocess.Popen[bytes]:
        # A server has no use for this home, workspace or any other server's password.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("VASTREAM_")}
        if self.log.exists():
            self.log.replace(self.folder / "log-before.txt")
        with self.log.open("wb") as log:
            child = subprocess.Popen(
                ["sh", script],
                env={**inherited, **variables, _MARK: str(self.data)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._pid_file.write_text(str(child.pid))
        return child

    def stop(self) -> bool:
        """Ask it to end, then end it and whatever it left. Tells whether it was running."""
        if pid := self.pid():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        deadline = monotonic() + STOP_SECONDS
        while self.pid() and monotonic() < deadline:
            sleep(0.05)
        for process in filter(self._marked, psutil.process_iter()):
            with suppress(psutil.Error):
                process.kill()
        self._pid_file.unlink(missing_ok=True)
        return pid is not None

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()
        return "\n".join(line[:300] for line in [each for each in lines if not each.startswith("\t")][-5:])

    def _marked(self, process: psutil.Process) -> bool:
        try:
            return bool(process.environ().get(_MARK) == str(self.data))
        except (psutil.Error, OSError):
            return False
