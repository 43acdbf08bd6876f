"""The entry point: the top-level commands, and how failures become messages and exit codes."""

import signal
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from vastream.cli import (
    alerts,
    backups,
    cameras,
    events,
    feeds,
    lab,
    queries,
    rivers,
    streams,
    tables,
    team,
    workflows,
)
from vastream.cli.options import EngineOption, Format, FormatOption, Host, PartitionsOption, Port
from vastream.cli.terminal import progress, tell
from vastream.core.allocators import reuse_freed_memory
from vastream.core.errors import InputError, Unreachable, VastreamError

app = typer.Typer(
    help="Visual analytics for fast data streams: inspect, explain, refine.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.add_typer(events.app, name="events")
app.add_typer(rivers.app, name="rivers")
app.add_typer(streams.app, name="streams")
app.add_typer(tables.app, name="table")
app.command("sql", epilog=tables.SQL_EXAMPLE)(tables.sql)
app.add_typer(queries.app, name="query")
app.add_typer(workflows.app, name="workflow")
app.add_typer(feeds.app, name="feed")
app.add_typer(feeds.top)
app.add_typer(alerts.app, name="alert")
app.add_typer(cameras.app, name="camera")
app.add_typer(team.users, name="user")
app.add_typer(team.tokens, name="token")
app.add_typer(team.top)
app.add_typer(backups.top)
app.add_typer(lab.app, name="lab")


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"vastream {version('vastream')}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command(epilog="Example: vastream demo --port 8080 --no-browser")
def demo(
    port: Port = 8050,
    host: Host = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the page once it is ready.")] = True,
    engine: EngineOption = None,
) -> None:
    """Play a simulated stream, live, with the dashboard."""
    from vastream.cli import serving

    serving.demo(host, port, browser, engine)


@app.command(epilog="Example: vastream serve --port 8080")
def serve(
    port: Port = 8050,
    host: Host = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Also analyse the streams as their records arrive.")] = True,
    engine: EngineOption = None,
) -> None:
    """Serve the dashboard over what is stored or streaming."""
    from vastream.cli import serving

    serving.serve(host, port, worker, engine)


@app.command(epilog="Example: vastream worker --engine spark")
def worker(engine: EngineOption = None, partitions: PartitionsOption = None) -> None:
    """Analyse every stream as its records arrive, without the dashboard."""
    from vastream.cli import serving

    serving.work(engine, partitions)


@app.command(epilog="Example: vastream doctor")
def doctor(format: FormatOption = Format.table) -> None:
    """Say what is missing or unreachable, and how to mend it."""
    from vastream.cli import operating

    operating.write_findings(format)


@app.command(epilog="Example: vastream lab up && vastream migrate")
def migrate(
    names: Annotated[list[str] | None, typer.Argument(metavar="[STREAM]...", help="Default: all.")] = None,
    format: FormatOption = Format.table,
) -> None:
    """Copy this home's embedded streams into the lab, whole. The home is left as it is."""
    from vastream.cli import operating

    operating.write_migrated(names or (), format)


@app.command(epilog="Example: vastream init my-workspace")
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy the pipelines, DAGs, dashboards and services into a folder, to edit them."""
    from vastream.tasks.workspace import init_workspace

    made = init_workspace(folder)
    tell(f"Made {len(made)} files in {folder}. Commands run from there use them.")
    tell("For a pipeline of your own, copy pipelines/_template.py to pipelines/traffic.py, and edit it.")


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
