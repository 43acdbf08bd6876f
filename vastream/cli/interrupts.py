"""Ctrl-C, or a polite kill, at any moment. The first unwinds the command, and the second ends it at once.

Both are safe, since every store survives a kill. Only unwinding removes the temporary files.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, NoReturn

CODE = 130
SAID = "Interrupted. Whatever was stored is whole."
HINT_SECONDS, GRACE_SECONDS = 2.0, 30.0

_STOPS = (signal.SIGINT, signal.SIGTERM)
_came = threading.Event()
_cancels: list[Callable[[], None]] = []


def heed() -> None:
    """For a program, before it imports anything slow."""
    for number in _STOPS:
        # A job in the background of a script is meant not to hear Ctrl-C.
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _interrupt)
    if sys.platform != "win32":
        signal.signal(signal.SIGURG, lambda *_: None)
    # Python handles a signal only between two lines of its main thread. This tells of it at once.
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=[heard], name="ctrl-c", daemon=True).start()


def came() -> bool:
    """Then any error may come of it: NumPy makes an ImportError of it, and DuckDB a RuntimeError."""
    return _came.is_set()


def then(cancel: Callable[[], None]) -> None:
    """Called on another thread, for work that the main one would have to wait for."""
    _cancels.append(cancel)


def _interrupt(*_: object) -> NoReturn:
    _note()
    raise KeyboardInterrupt


def _note() -> None:
    _came.set()
    # Polars raises it on every thread that is inside it.
    threading.excepthook = sys.unraisablehook = _ignore


def _ignore(_: Any) -> None:
    pass


def _watch(heard: socket.socket) -> None:
    _stop_comes(heard, None)
    _note()
    for cancel in _cancels:
        cancel()
    _nudge()
    if not _stop_comes(heard, HINT_SECONDS):
        # It may have been just about to wait.
        _nudge()
        _say("Stopping. Ctrl-C again ends it at once.")
        _stop_comes(heard, GRACE_SECONDS)
    _say(SAID)
    os._exit(CODE)


def _nudge() -> None:
    """With Polars' own handler of Ctrl-C, a read or a wait goes on. Another signal breaks it off."""
    if sys.platform != "win32":
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)


def _stop_comes(heard: socket.socket, seconds: float | None) -> bool:
    began = monotonic()
    with suppress(TimeoutError):
        while True:
            heard.settimeout(seconds and max(began + seconds - monotonic(), 0.001))
            if heard.recv(1)[0] in _STOPS:
                return True
    return False


def _say(line: str) -> None:
    """Past Python's buffer, whose lock the main thread may hold, and to a person only."""
    if os.isatty(2):
        with suppress(OSError):
            os.write(2, f"\r\x1b[K{line}\n".encode())
