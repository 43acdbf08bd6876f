"""The work behind `vastream camera`."""

from collections.abc import Mapping
from typing import Any

from vastream.cli.options import Format
from vastream.cli.output import write_frame
from vastream.cli.terminal import tell
from vastream.tasks import cameras
from vastream.tasks.alerts import tables


def add(flags: Mapping[str, Any]) -> None:
    camera = cameras.add(flags)
    tell(f'Added the camera "{camera.name}": {camera.subject}.')


def write_cameras(format: Format) -> None:
    write_frame(tables.camera_table(), format, "There is no camera yet. Add one with: vastream camera add")


def remove(name: str) -> None:
    cameras.remove(name)
    tell(f'Removed the camera "{name}".')
