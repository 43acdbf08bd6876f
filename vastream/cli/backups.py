"""`vastream backup`, `restore` and `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vastream.cli.auditing import audited, changed
from vastream.cli.options import ReplaceOption
from vastream.cli.terminal import progress, tell

if TYPE_CHECKING:
    from vastream.tasks.backups.manifest import Manifest

top = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", help="The backup, a ZIP file.")]


@top.command(epilog="Example: vastream backup monday.zip")
@audited("back up", "file")
def backup(file: File, replace: ReplaceOption = False) -> None:
    """Save all streams, tables, queries and the team in one file, while everything goes on."""
    from vastream.tasks.backups.taking import back_up
    from vastream.tasks.system.sizes import byte_size

    manifest = back_up(file, progress, replace=replace)
    tell(f"Saved {_contents(manifest)} in {file} ({byte_size(file.stat().st_size)}).")
    tell("It holds the team's sign-ins and the feeds' tokens, so keep it private.")


@top.command(epilog="Example: VASTREAM_HOME=restored vastream restore monday.zip")
@audited("restore", "file")
def restore(file: File) -> None:
    """Unpack a backup into a VASTREAM_HOME that has no data."""
    from vastream.core.config import deployment, home
    from vastream.tasks.backups import holding, restoring

    on_servers = deployment().form("archive") != "embedded"
    manifest = restoring.restore(file, progress)
    tell(f"Restored {_contents(manifest)} into {home()}, as of {manifest.created:%Y-%m-%d %H:%M} UTC.")
    tell(
        "Copy its streams into the lab with: vastream migrate" if on_servers else "Go on with: vastream serve"
    )
    if holding.is_held():
        tell(holding.HELD)


@top.command(epilog="Example: VASTREAM_HOME=restored vastream resume")
@audited("resume after a restore")
def resume() -> None:
    """Let a restored home read its feeds and send its alerts."""
    from vastream.tasks.backups import holding

    if not holding.is_held():
        return tell("Nothing rests in this home.")
    holding.resume()
    changed()
    return tell("Its feeds and alerts go on, in vastream serve or vastream worker.")


def _contents(manifest: "Manifest") -> str:
    from vastream.core.wording import counted

    streams, tables = (counted(len(manifest.names(f"{noun}s")), noun) for noun in ("stream", "table"))
    return f"{streams} and {tables}"
