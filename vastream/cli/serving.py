"""`vastream demo`, `serve`, `worker` and `init`."""

from pathlib import Path
from typing import Annotated

import typer

from vastream.cli.options import Browser, EngineOption, Host, PartitionsOption, Port
from vastream.cli.terminal import tell

top = typer.Typer()


@top.command(epilog="Example: vastream demo --port 8080 --no-browser")
def demo(
    port: Port = 8050, host: Host = "127.0.0.1", browser: Browser = True, engine: EngineOption = None
) -> None:
    """Play simulated posts and gauges, live, with the dashboard."""
    from vastream.cli.work import serving

    serving.demo(host, port, browser, engine)


@top.command(epilog="Example: vastream serve --port 8080")
def serve(
    port: Port = 8050,
    host: Host = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Also analyse the streams as their records arrive.")] = True,
    engine: EngineOption = None,
) -> None:
    """Serve the dashboard over what is stored or streaming."""
    from vastream.cli.work import serving

    serving.serve(host, port, worker, engine)


@top.command(epilog="Example: vastream worker --engine spark")
def worker(engine: EngineOption = None, partitions: PartitionsOption = None) -> None:
    """Analyse every stream as its records arrive, without the dashboard."""
    from vastream.cli.work import serving

    serving.work(engine, partitions)


@top.command(epilog="Example: vastream init my-workspace")
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Files that are there stay.")]) -> None:
    """Copy the pipelines, DAGs, dashboards and services into a folder, to edit them."""
    from vastream.tasks.workspace import init_workspace

    made = init_workspace(folder)
    tell(f"Made {len(made)} files in {folder}. Commands run from there use them.")
    tell("For a pipeline of your own, copy pipelines/_template.py to pipelines/traffic.py, and edit it.")
