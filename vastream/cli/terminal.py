"""Results go to standard output; messages and progress go to standard error, and never mix with them."""

import logging
import sys

from vastream.core.harmless import plain
from vastream.core.logs import structured

logger = logging.getLogger("vastream")


def show(text: str) -> None:
    """Print part of a result, in UTF-8 whatever the locale."""
    progress("")
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def tell(message: str) -> None:
    if structured():
        logger.log(logging.ERROR if message.startswith("Error: ") else logging.INFO, "%s", message)
    else:
        progress("")
        print(plain(message), file=sys.stderr)


def progress(message: str) -> None:
    """A line that the next output replaces. Logs and pipes are spared it."""
    if sys.stderr.isatty() and not structured():
        print(f"\r\x1b[K{plain(message)}", end="", file=sys.stderr, flush=True)


def show_fraction(done: float) -> None:
    progress(f"Analysing: {done:.0%}")
