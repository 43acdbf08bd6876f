"""The work behind `vastream serve`, `worker` and `demo`."""

import faulthandler
import os
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Event, Thread
from time import monotonic

import typer

from vastream.cli.terminal import tell
from vastream.core.config import deployment
from vastream.core.deployment import EMBEDDED, SERVERS
from vastream.core.errors import VastreamError
from vastream.core.logs import start_logging
from vastream.engines.steps import Engine, open_engine
from vastream.stores.catalog import server_form
from vastream.tasks.alerts.running import keep_alerts
from vastream.tasks.backups.holding import HELD, is_held
from vastream.tasks.feeds.running import keep_feeds
from vastream.tasks.live import start_demo, wait_for_history
from vastream.tasks.runs import keep_schedule
from vastream.tasks.workspace import workspace_module

# A worker that waits for a server is not waited for: ending it at any point is safe.
STOP_SECONDS = 20


def serve(
    host: str, port: int, worker: bool, engine: str | None, page: str = "", browser: bool = False
) -> None:
    """`page` is the path and query at which to begin."""
    runner = _chosen(engine)
    with _workers(runner if worker else None):
        workspace_module("services.web").serve(host, port, lambda url: _announce(url + page, browser))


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
    """Also for the replays and imports that pages start. A missing driver or address is refused at once."""
    if engine:
        os.environ["VASTREAM_ENGINE"] = engine
    for form in set(map(deployment().form, SERVERS)) - {EMBEDDED}:
        server_form(form)
    for server in deployment().servers_in_use():
        server.endpoints()
    return open_engine(engine, partitions)


@contextmanager
def _workers(engine: Engine | None) -> Iterator[Event]:
    """Meanwhile read the feeds, watch the alerts and, with an engine, analyse every stream.

    Ctrl-C and a polite kill both end this cleanly.
    """
    stop = Event()
    start_logging()
    if is_held():
        tell(HELD)
    run_workers = workspace_module("services.worker").run_workers

    def analyse(stop: Event) -> None:
        Thread(target=keep_schedule, args=[stop], daemon=True).start()
        try:
            run_workers(stop, engine)
        except VastreamError as error:
            tell(f"Error: {error}")
        stop.set()

    duties = [keep_feeds, keep_alerts, *([analyse] if engine else [])]
    threads = [Thread(target=each, args=[stop], daemon=True) for each in duties]
    for thread in threads:
        thread.start()
    try:
        with suppress(KeyboardInterrupt):
            yield stop
    finally:
        stop.set()
        # A driver may wait for its server for ever as Python ends. This says where, and ends the process.
        faulthandler.dump_traceback_later(2 * STOP_SECONDS, exit=True)
        deadline = monotonic() + STOP_SECONDS
        for thread in threads:
            thread.join(max(deadline - monotonic(), 0))


def _announce(url: str, browser: bool) -> None:
    tell(f"vastream is at {url}  (Ctrl-C stops it)")
    if browser:
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
