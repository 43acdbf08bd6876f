"""`vastream alert ...`"""

from typing import Annotated, Any

import typer

from vastream.cli.auditing import audited
from vastream.cli.options import Format, FormatOption, Name, ReplaceOption, group, reading, stream_option

app = group(
    "Rules that tell you of events, stations, feeds and queries.",
    "vastream alert add floods --stations basin --status flood",
)
channel = group(
    "Where notices go: a webhook, Slack or e-mail.",
    "vastream alert channel add desk --email desk@example.org",
)
app.add_typer(channel, name="channel")


def _flag(panel: str, metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=panel)


_WATCH, _WHICH = "What to watch (one of these)", "Which"
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="As vastream alert episodes lists them.")]
Events = Annotated[str | None, stream_option("The events of a stream of posts.", rich_help_panel=_WATCH)]
Stations = Annotated[
    str | None, stream_option("The stations of a stream of readings.", rich_help_panel=_WATCH)
]
Feed = Annotated[str | None, _flag(_WATCH, "NAME", "A feed, for silence.")]
Query = Annotated[str | None, _flag(_WATCH, "NAME", "The rows of a standing query.")]
Words = Annotated[str | None, _flag(_WHICH, "TEXT", "Events or stations with all of these words.")]
Region = Annotated[str | None, _flag(_WHICH, "PLACE", "Events in a country, or in WEST,SOUTH,EAST,NORTH.")]
LeastPosts = Annotated[int | None, _flag(_WHICH, "N", "Events with so many posts in a window.")]
Status = Annotated[list[str] | None, _flag(_WHICH, "STATUS", "Default: flood, faulty and eutrophic.")]
Station = Annotated[str | None, _flag(_WHICH, "ID", "Only this station.")]
Lasso = Annotated[str | None, _flag(_WHICH, "LON,LAT,...", "Stations within a polygon.")]
Silence = Annotated[str | None, _flag(_WHICH, "15m", "How long a feed may bring nothing.")]
Key = Annotated[list[str] | None, _flag(_WHICH, "COLUMN", "What tells rows apart. Default: the first.")]
Calm = Annotated[str | None, _flag(_WHICH, "1h", "An episode ends after so long without a match.")]


def _flags(
    events: Events = None,
    stations: Stations = None,
    feed: Feed = None,
    query: Query = None,
    words: Words = None,
    region: Region = None,
    least_posts: LeastPosts = None,
    status: Status = None,
    station: Station = None,
    lasso: Lasso = None,
    silence: Silence = None,
    key: Key = None,
    calm: Calm = None,
) -> None:
    """Only its signature is used."""


@app.command(epilog="Example: vastream alert add floods --stations basin --status flood --to desk")
@audited("add a rule", "name")
@reading(_flags, dict)
def add(
    flags: dict[str, Any],
    name: Name,
    to: Annotated[list[str] | None, typer.Option(metavar="CHANNEL", help="May be repeated.")] = None,
    resolved: Annotated[bool, typer.Option(help="Also send a notice when episodes end.")] = True,
    replace: ReplaceOption = False,
) -> None:
    """Add a rule. `vastream serve` and `vastream worker` watch it."""
    from vastream.cli.work import alerts

    alerts.add(flags | {"name": name, "to": to, "resolved": resolved}, replace)


@app.command(epilog="Example: vastream alert check")
def check(format: FormatOption = Format.table) -> None:
    """Let the rules look once, as after an import, send their notices, and list the open episodes."""
    from vastream.cli.work import alerts

    alerts.check(format)


@app.command(epilog="Example: vastream alert preview --events news --words flood")
@reading(_flags, dict)
def preview(
    flags: dict[str, Any],
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A rule that is there.")] = None,
    windows: Annotated[int, typer.Option(min=1, max=10**6, help="How far to look back.")] = 200,
) -> None:
    """Say how often a rule would have fired. Nothing is stored or sent."""
    from vastream.cli.work import alerts

    alerts.write_preview(flags | {"name": name, "windows": windows})


@app.command("list", epilog="Example: vastream alert list --format jsonl")
def list_rules(format: FormatOption = Format.table) -> None:
    """List the rules, and how each is doing."""
    from vastream.cli.work import alerts

    alerts.write_rules(format)


@app.command(epilog="Example: vastream alert remove floods")
@audited("remove a rule", "name")
def remove(name: Name) -> None:
    """Remove a rule, and resolve its open episodes."""
    from vastream.cli.work import alerts

    alerts.remove(name)


@app.command(epilog="Example: vastream alert mute floods 8h")
@audited("mute a rule", "name", "duration")
def mute(
    name: Name, duration: Annotated[str, typer.Argument(metavar="DURATION", help="0s ends a mute.")] = "1h"
) -> None:
    """Send nothing of a rule for a time. Its episodes are still recorded."""
    from vastream.cli.work import alerts

    alerts.mute(name, duration)


@app.command(epilog="Example: vastream alert episodes --all --rule floods")
def episodes(
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Only those of this rule.")] = None,
    ended: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    format: FormatOption = Format.table,
) -> None:
    """List the open episodes, newest first."""
    from vastream.cli.work import alerts

    alerts.write_episodes(rule, ended, format)


@app.command(epilog="Example: vastream alert ack 3f9a1c07b2de")
@audited("acknowledge episodes", "ids")
def ack(ids: Ids) -> None:
    """Acknowledge episodes, so that others see that someone has them."""
    from vastream.cli.work import alerts

    alerts.acknowledge(ids)


@app.command(epilog="Example: vastream alert resolve 3f9a1c07b2de")
@audited("resolve episodes", "ids")
def resolve(ids: Ids) -> None:
    """End episodes by hand. None begins again until its condition has cleared."""
    from vastream.cli.work import alerts

    alerts.resolve(ids)


@channel.command("add", epilog="Example: vastream alert channel add desk --email desk@example.org")
@audited("add a channel", "name")
def add_channel(
    name: Name,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="Post JSON to this address.")] = None,
    slack: Annotated[str | None, typer.Option(metavar="URL", help="A Slack incoming webhook.")] = None,
    email: Annotated[str | None, typer.Option(metavar="A@B,...", help="Send e-mail to these.")] = None,
    replace: ReplaceOption = False,
) -> None:
    """Add a channel."""
    from vastream.cli.work import alerts

    alerts.add_channel(name, {"webhook": webhook, "slack": slack, "email": email}, replace)


@channel.command("list", epilog="Example: vastream alert channel list")
def list_channels(format: FormatOption = Format.table) -> None:
    """List the channels, with what waits for each and its last error."""
    from vastream.cli.work import alerts

    alerts.write_channels(format)


@channel.command("remove", epilog="Example: vastream alert channel remove desk")
@audited("remove a channel", "name")
def remove_channel(name: Name) -> None:
    """Remove a channel, with the notices that wait for it."""
    from vastream.cli.work import alerts

    alerts.remove_channel(name)


@channel.command("test", epilog="Example: vastream alert channel test desk")
@audited("test a channel", "name")
def try_channel(name: Name) -> None:
    """Send a test now, and say how it went."""
    from vastream.cli.work import alerts

    alerts.send_test(name)
