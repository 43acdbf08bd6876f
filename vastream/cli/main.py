"""How a command's failures become messages and exit codes."""

import sys

from vastream.cli import interrupts
from vastream.cli.app import app
from vastream.cli.terminal import progress, tell
from vastream.core import disk
from vastream.core.allocators import reuse_freed_memory
from vastream.core.errors import InputError, Unreachable, VastreamError


def main() -> None:
    reuse_freed_memory()
    try:
        app()
    except Exception as error:
        if interrupts.came() or not (failure := _failure(error)):
            raise
        tell(f"Error: {failure[0]}")
        sys.exit(failure[1])
    finally:
        progress("")


def _failure(error: Exception) -> tuple[str, int] | None:
    """Its message and exit code. None for a bug, which keeps its traceback."""
    if fault := disk.fault(error):
        return str(fault), 1
    if isinstance(error, Unreachable):
        return f"{error} If it is the lab's, start it with: vastream lab up", 1
    if isinstance(error, VastreamError):
        return str(error), 2 if isinstance(error, InputError) else 1
    if isinstance(error, MemoryError):
        return "there is not enough memory. Close other programs, raise ulimit, or pass less at a time.", 1
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check its path and permissions.", 2
    return (f"{error.strerror or error}.", 1) if isinstance(error, OSError) else None
