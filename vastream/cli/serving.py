"""The work behind `vastream serve`, `worker` and `demo`."""

import os
import signal
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Event, Thread

import typer

from vastream.cli.output import tell
from vastream.core.config import deployment
from vastream.core.errors import VastreamError
from vastream.engines.steps import Engine, open_engine
from vastream.tasks.live import start_demo, wait_for_history
from vastream.tasks.runs import keep_schedule
from vastream.tasks.workspace import workspace_module

# A worker that waits for a server is not waited for: ending it at any point is safe.
STOP_SECONDS = 20


def serve(host: str, port: int, worker: bool, engine: str | None) -> None:
    runner = _chosen(engine)
    with _workers(runner) if worker else suppress(KeyboardInterrupt):
        workspace_module("services.web").serve(host, port, lambda url: _announce(url, browser=False))


def work(engine: str | None, partitions: int | None) -> None:
    with _workers(_chosen(engine, partitions)) as stop:
        tell("Analysing every stream as its records arrive.  (Ctrl-C stops it)")
        stop.wait()
        raise typer.Exit(1)


def demo(host: str, port: int, browser: bool, engine: str | None) -> None:
    # Called once the port is held, so that a busy one is refused before any work.
    def fill(url: str) -> None:
        tell("Simulating the first hours of a news day, and of 10,615 river gauges ...")
        events, rivers = (start_demo(pipeline, stop) for pipeline in ("events", "rivers"))
        wait_for_history(events, stop)
        # The rest of the rivers' history takes longer, and their page shows it coming in.
        wait_for_history(rivers, stop, timedelta(minutes=30))
        _announce(f"{url}events?stream={events.name}", browser)
        # Only now, since SQL takes a while to import.
        from vastream.tasks.standing.floods import start_floods

        Thread(target=start_floods, args=(rivers, stop), name="floods", daemon=True).start()

    with _workers(_chosen(engine)) as stop:
        workspace_module("services.web").serve(host, port, fill)


def _chosen(engine: str | None, partitions: int | None = None) -> Engine:
    """Also for the replays and imports that pages start. A server without an address is refused at once."""
    if engine:
        os.environ["VASTREAM_ENGINE"] = engine
    for server in deployment().servers_in_use():
        server.endpoints()
    return open_engine(engine, partitions)


@contextmanager
def _workers(engine: Engine) -> Iterator[Event]:
    """Analyse every stream meanwhile. Ctrl-C and a polite kill both end this cleanly."""
    stop = Event()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run_workers = workspace_module("services.worker").run_workers

    def run() -> None:
        try:
            run_workers(stop, engine)
        except VastreamError as error:
            tell(f"Error: {error}")
        stop.set()

    workers = Thread(target=run, daemon=True)
    workers.start()
    Thread(target=keep_schedule, args=[stop], daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            yield stop
    finally:
        stop.set()
        workers.join(STOP_SECONDS)


def _announce(url: str, browser: bool) -> None:
    tell(f"vastream is at {url}  (Ctrl-C stops it)")
    if browser:
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
