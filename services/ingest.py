"""Feeds streams through their logs.

`vastream events send` and `rivers send` call `send`. Alone, `python -m services.ingest PIPELINE...` plays
those pipelines' demos.
"""

import signal
import sys
from contextlib import suppress
from threading import Event

from vastream.tasks.ingest import send
from vastream.tasks.live import play_demos

__all__ = ["play_demos", "send"]

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        play_demos(sys.argv[1:] or ["events"], Event())
