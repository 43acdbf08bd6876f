"""The entry point: how failures become messages and exit codes."""

import signal
import sys
from typing import NoReturn

from vastream.cli.app import app
from vastream.cli.terminal import progress, tell
from vastream.core.allocators import reuse_freed_memory
from vastream.core.errors import InputError, Unreachable, VastreamError


def main() -> None:
    reuse_freed_memory()
    # A polite kill unwinds as Ctrl-C does, so that temporary files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except Unreachable as error:
        _fail(f"{error} If it is the lab's, start it with: vastream lab up", 1)
    except VastreamError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        # A named file that cannot be opened is the user's to mend; a full disk is not bad input.
        if error.filename:
            _fail(f"{error.filename}: {error.strerror}. Check its path and permissions.", 2)
        _fail(f"{error.strerror or error}.", 1)
    finally:
        progress("")


def _fail(message: str, code: int) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(code)
