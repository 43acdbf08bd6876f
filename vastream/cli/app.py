"""The tree of commands, and the order in which --help lists them."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from vastream.cli import (
    alerts,
    backups,
    cameras,
    events,
    feeds,
    lab,
    queries,
    rivers,
    serving,
    streams,
    tables,
    team,
    workflows,
)
from vastream.cli.options import group

SECTIONS = {
    "Begin": ("demo", "watch", "serve", "init", "doctor"),
    "Analyse": ("events", "rivers", "sql", "table", "query"),
    "Refine": ("streams", "workflow"),
    "Live data and alerts": ("feed", "alert", "camera"),
    "Team and backups": ("user", "token", "audit", "backup", "restore", "resume"),
    "Servers": ("lab", "worker", "migrate"),
}


class _InSections(TyperGroup):
    def __init__(self, *, commands: dict[str, Any], **more: Any) -> None:
        listed = {}
        for section, names in SECTIONS.items():
            for name in names:
                listed[name] = commands[name]
                listed[name].rich_help_panel = section
        super().__init__(commands=listed | commands, **more)


app = group(
    "Visual analytics for fast data streams: inspect, explain, refine.",
    "vastream demo",
    cls=_InSections,
    pretty_exceptions_enable=False,
)
app.add_typer(events.app, name="events")
app.add_typer(rivers.app, name="rivers")
app.add_typer(streams.app, name="streams")
app.add_typer(tables.app, name="table")
app.add_typer(queries.app, name="query")
app.add_typer(workflows.app, name="workflow")
app.add_typer(feeds.app, name="feed")
app.add_typer(alerts.app, name="alert")
app.add_typer(cameras.app, name="camera")
app.add_typer(team.users, name="user")
app.add_typer(team.tokens, name="token")
app.add_typer(lab.app, name="lab")
# These commands stand at the top, in no group.
for module in (serving, tables, feeds, team, backups, lab):
    app.add_typer(module.top)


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
