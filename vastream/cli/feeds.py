"""`vastream feed ...` and `vastream watch`."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from vastream.cli.auditing import audited
from vastream.cli.options import (
    Browser,
    EngineOption,
    Format,
    FormatOption,
    Host,
    Port,
    SetOption,
    changes,
    group,
    reading,
    stream_option,
)

TOKEN = "VASTREAM_FEED_TOKEN"

app = group("Live feeds, which vastream serve reads into streams.", "vastream feed add usgs --state LA")
# Its commands stand at the top.
top = typer.Typer()


@dataclass(frozen=True)
class Wanted:
    kind: str
    options: dict[str, str]
    name: str
    stream: str
    pipeline: str
    settings: dict[str, str]


def _of(kinds: str, help: str, metavar: str | None, *names: str) -> Any:
    return typer.Option(
        *names,
        show_default=False,
        help=f"{kinds}: {help}",
        metavar=metavar,
        rich_help_panel="Options of some kinds",
    )


Text = str | None
Texts = list[str] | None
_MAPPED = "json, folder, http"


def _flags(
    kind: Annotated[
        str,
        typer.Argument(metavar="KIND", help="bluesky, mastodon, rss, json, usgs, nws, mqtt, folder or http."),
    ],
    address: Annotated[
        Text, typer.Argument(metavar="[ADDRESS]", help="Or the folder. bluesky, usgs and nws know theirs.")
    ] = None,
    name: Annotated[Text, typer.Option("--name", metavar="NAME", help="Default: as its kind.")] = None,
    stream: Annotated[Text, stream_option("To add to. Default: as the feed.")] = None,
    pipeline: Annotated[
        Text,
        typer.Option(metavar="NAME", help="For json, mqtt, folder and http: events, rivers or your own."),
    ] = None,
    assignments: SetOption = None,
    state: Annotated[Text, _of("usgs, nws", "all stations of a state.", "LA")] = None,
    box: Annotated[Text, _of("usgs", "all gauges in a box, in degrees.", "W,S,E,N")] = None,
    sites: Annotated[Texts, _of("usgs, nws", "these stations.", "ID,ID")] = None,
    languages: Annotated[Texts, _of("bluesky", "only posts in one of these.", "en,es")] = None,
    words: Annotated[Texts, _of("bluesky", "only posts that hold one of these.", "WORD,WORD")] = None,
    tag: Annotated[Text, _of("mastodon", "only posts with this hashtag.", "WORD")] = None,
    topic: Annotated[Text, _of("mqtt", "such as river/{station}/{attribute}.", "PATTERN")] = None,
    every: Annotated[Text, _of("Polled kinds", "the wait between two polls.", "5m")] = None,
    history: Annotated[Text, _of("bluesky, usgs, nws", "how far back to begin.", "3d")] = None,
    map: Annotated[Texts, _of(_MAPPED, "where a field is, such as time=meta.date.", "FIELD=NAME")] = None,
    units: Annotated[
        Texts, _of(_MAPPED, "of readings that name none.", "NAME=UNIT", "--unit", "--units")
    ] = None,
    station: Annotated[Text, _of(_MAPPED, "of readings that name none.", "NAME")] = None,
    timezone: Annotated[Text, _of(_MAPPED, "of times that name none.", "ZONE")] = None,
    day_first: Annotated[
        bool | None, _of(_MAPPED, "how to read 03/04/2024.", None, "--day-first/--month-first")
    ] = None,
    decimal_comma: Annotated[
        bool | None, _of(_MAPPED, "how to read 1,234.", None, "--decimal-comma/--decimal-point")
    ] = None,
    # The two above, by the names that a feed's options have.
    dates: Annotated[Text, typer.Option(hidden=True)] = None,
    decimal: Annotated[Text, typer.Option(hidden=True)] = None,
    encoding: Annotated[Text, _of(_MAPPED, "of text that is not in UTF-8.", "NAME")] = None,
    next: Annotated[Text, _of("json", "the field that links to the next page.", "FIELD")] = None,
    rate: Annotated[Text, _of("http", "the most records a second.", "N")] = None,
    token: Annotated[
        Text, _of("mastodon, json, usgs, mqtt", f"a token, key or password. Default: ${TOKEN}.", "SECRET")
    ] = None,
) -> None:
    """Only its signature is used."""


def _wanted(kind: str, name: Text, stream: Text, pipeline: Text, assignments: Texts, **given: Any) -> Wanted:
    if (day_first := given.pop("day_first")) is not None:
        given["dates"] = "day-first" if day_first else "month-first"
    if (comma := given.pop("decimal_comma")) is not None:
        given["decimal"] = "comma" if comma else "point"
    options = {key: it if isinstance(it, str) else ",".join(it) for key, it in given.items() if it}
    return Wanted(kind, options, name or "", stream or "", pipeline or "", changes(assignments))


@app.command(epilog="Example: vastream feed add rss https://example.org/news.xml --stream news")
@audited("add a feed")
@reading(_flags, _wanted)
def add(
    wanted: Wanted,
    preview: Annotated[
        bool, typer.Option("--preview", help="Print its first records, and add nothing.")
    ] = False,
    format: FormatOption = Format.table,
) -> None:
    """Add a feed. vastream serve and vastream worker read it, also when they are running already."""
    from vastream.cli.work import feeds

    if preview:
        feeds.write_preview(wanted, format)
    else:
        feeds.add(wanted)


@app.command("list", epilog="Example: vastream feed list --format jsonl")
def list_feeds(format: FormatOption = Format.table) -> None:
    """List the feeds, and how each is doing."""
    from vastream.cli.work import feeds

    feeds.write_feeds(format)


@app.command(epilog="Example: vastream feed remove bluesky")
@audited("remove a feed", "name")
def remove(name: Annotated[str, typer.Argument(metavar="NAME", help="From: vastream feed list")]) -> None:
    """Stop reading a feed. Its records stay in the stream."""
    from vastream.cli.work import feeds

    feeds.remove(name)


@top.command(epilog="Example: vastream watch usgs --state LA")
@audited("add a feed")
@reading(_flags, _wanted)
def watch(
    wanted: Wanted,
    port: Port = 8050,
    host: Host = "127.0.0.1",
    browser: Browser = True,
    engine: EngineOption = None,
) -> None:
    """Add a live feed, unless it is there already, and serve its page."""
    from vastream.cli.work import feeds, serving

    serving.serve(host, port, True, engine, feeds.ensure(wanted).page, browser)
