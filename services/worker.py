"""Analyses every stream as its records arrive. Alone: `vastream worker`, or `python -m services.worker`."""

from contextlib import suppress
from threading import Event

from vastream.tasks.live import run_workers

__all__ = ["run_workers"]

if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        run_workers(Event())
