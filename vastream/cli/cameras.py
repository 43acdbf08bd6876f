"""`vastream camera ...`"""

from typing import Annotated

import typer

from vastream.cli.auditing import audited
from vastream.cli.options import Format, FormatOption, Name, group, stream_option

app = group("Cameras, shown beside a station's series or an event's story.", "vastream camera list")


@app.command(
    epilog="Example: vastream camera add weir http://camera.local/now.jpg --stream basin --station A1"
)
@audited("add a camera", "name")
def add(
    context: typer.Context,
    name: Name,
    address: Annotated[str, typer.Argument(metavar="URL", help="Of a JPEG or PNG, or of an MJPEG stream.")],
    stream: Annotated[str | None, stream_option("The station's stream.")] = None,
    station: Annotated[str | None, typer.Option(metavar="ID", help="The station that it shows.")] = None,
    place: Annotated[str | None, typer.Option(metavar="NAME", help="Or the place that it shows.")] = None,
    lat: Annotated[float | None, typer.Option(help="The place's latitude.")] = None,
    lon: Annotated[float | None, typer.Option(help="The place's longitude.")] = None,
    radius_km: Annotated[float, typer.Option(help="It is shown with events within this distance.")] = 25,
) -> None:
    """Add a camera for a station or a place."""
    from vastream.cli.work import cameras

    cameras.add(context.params)


@app.command("list", epilog="Example: vastream camera list")
def list_cameras(format: FormatOption = Format.table) -> None:
    """List the cameras."""
    from vastream.cli.work import cameras

    cameras.write_cameras(format)


@app.command(epilog="Example: vastream camera remove weir")
@audited("remove a camera", "name")
def remove(name: Name) -> None:
    """Remove a camera. The frames that were kept with episodes stay."""
    from vastream.cli.work import cameras

    cameras.remove(name)
