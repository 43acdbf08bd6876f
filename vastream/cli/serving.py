"""The work behind `vastream serve` and `vastream demo`."""

import signal
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Event, Thread

from vastream.cli.output import tell
from vastream.tasks.live import start_demo, wait_for_history
from vastream.tasks.workspace import workspace_module


def serve(host: str, port: int) -> None:
    with _workers():
        workspace_module("services.web").serve(host, port, lambda url: _announce(url, browser=False))


def demo(host: str, port: int, browser: bool) -> None:
    # Called once the port is held, so that a busy one is refused before any work.
    def fill(url: str) -> None:
        tell("Simulating the first hours of a news day, and of 10,615 river gauges ...")
        events, rivers = (start_demo(pipeline, stop) for pipeline in ("events", "rivers"))
        wait_for_history(events, stop)
        # The rest of the rivers' history takes longer, and their page shows it coming in.
        wait_for_history(rivers, stop, timedelta(minutes=30))
        _announce(f"{url}events?stream={events.name}", browser)

    with _workers() as stop:
        workspace_module("services.web").serve(host, port, fill)


@contextmanager
def _workers() -> Iterator[Event]:
    """Analyse every stream meanwhile. Ctrl-C and a polite kill both end this cleanly."""
    stop = Event()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers = Thread(target=workspace_module("services.worker").run_workers, args=(stop,), daemon=True)
    workers.start()
    try:
        with suppress(KeyboardInterrupt):
            yield stop
    finally:
        stop.set()
        workers.join()


def _announce(url: str, browser: bool) -> None:
    tell(f"vastream is at {url}  (Ctrl-C stops it)")
    if browser:
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
