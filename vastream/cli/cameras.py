"""`vastream camera ...`"""

from typing import Annotated

import typer

from vastream.cli.alerts import Name
from vastream.cli.options import Format, FormatOption

app = typer.Typer(help="Cameras, shown beside a station's series or an event's story.", no_args_is_help=True)


@app.command(
    epilog="Example: vastream camera add weir http://camera.local/now.jpg --stream basin --station A1"
)
def add(
    context: typer.Context,
    name: Name,
    address: Annotated[str, typer.Argument(metavar="URL", help="Of a JPEG or PNG, or of an MJPEG stream.")],
    stream: Annotated[str | None, typer.Option(metavar="NAME", help="The station's stream.")] = None,
    station: Annotated[str | None, typer.Option(metavar="ID", help="The station that it shows.")] = None,
    place: Annotated[str | None, typer.Option(metavar="NAME", help="Or the place that it shows.")] = None,
    lat: Annotated[float | None, typer.Option(help="The place's latitude.")] = None,
    lon: Annotated[float | None, typer.Option(help="The place's longitude.")] = None,
    radius_km: Annotated[float, typer.Option(help="It is shown with events within this distance.")] = 25,
) -> None:
    """Add a camera for a station or a place."""
    from vastream.cli import alerting

    alerting.add_camera(context.params)


@app.command("list", epilog="Example: vastream camera list")
def list_cameras(format: FormatOption = Format.table) -> None:
    """List the cameras."""
    from vastream.cli import alerting

    alerting.write_cameras(format)


@app.command(epilog="Example: vastream camera remove weir")
def remove(name: Name) -> None:
    """Remove a camera. The frames that were kept with episodes stay."""
    from vastream.cli import alerting

    alerting.remove_camera(name)
