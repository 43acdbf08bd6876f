"""Feeds streams. Alone, `python -m services.ingest PIPELINE` plays that pipeline's demo."""

import sys
from contextlib import suppress
from threading import Event

from vastream.tasks.live import demo_stream, play_demo, wait_for_history

__all__ = ["demo_stream", "play_demo", "wait_for_history"]

if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        play_demo(demo_stream(sys.argv[1] if sys.argv[1:] else "events"), Event())
