"""Results go to standard output; messages and progress go to standard error, and never mix with them."""

import re
import sys

# What a terminal would obey, or what reorders the text around it.
CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+"


def show(text: str) -> None:
    """Print part of a result, in UTF-8 whatever the locale."""
    progress("")
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def tell(message: str) -> None:
    progress("")
    print(plain(message), file=sys.stderr)


def plain(text: str) -> str:
    return "\n".join(re.sub(CONTROL, " ", line) for line in text.split("\n"))


def progress(message: str) -> None:
    """A line that the next output replaces. Logs and pipes are spared it."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{plain(message)}", end="", file=sys.stderr, flush=True)


def show_fraction(done: float) -> None:
    progress(f"Analysing: {done:.0%}")
