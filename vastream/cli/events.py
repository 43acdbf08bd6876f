"""`vastream events ...`: read, analyse and simulate posts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vastream.cli.auditing import audited
from vastream.cli.options import (
    AuthorOption,
    EngineOption,
    Format,
    FormatOption,
    LiveStream,
    PartitionsOption,
    SaveOption,
    SetOption,
    StreamArgument,
    StreamOption,
    UndoOption,
    changes,
    group,
    time_option,
)
from vastream.cli.reading_flags import reads_posts

if TYPE_CHECKING:
    from vastream.cli.work.intake import Intake

app = group("What is breaking on social media, and where.", "vastream events detect posts.csv --window 1h")


@app.command(epilog="Example: vastream events read posts.csv --format jsonl")
@reads_posts
def read(
    intake: "Intake",
    format: FormatOption = Format.table,
) -> None:
    """Print posts as vastream reads them."""
    from vastream.cli.work import posts

    posts.write_posts((batch.records for batch in intake), format)


@app.command(
    epilog="Example: vastream events detect posts.jsonl.gz --window 1h --set burst.min_ratio=6 --save"
)
@audited("save posts")
@reads_posts
def detect(
    intake: "Intake",
    window: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Such as 5m or 6h. Default: 30m, or the saved stream's."),
    ] = None,
    format: FormatOption = Format.table,
    save: SaveOption = False,
    stream: StreamOption = None,
    assignments: SetOption = None,
    engine: EngineOption = None,
    partitions: PartitionsOption = None,
) -> None:
    """Find the events in files of posts: one row for each event in each window."""
    from vastream.cli.work import posts
    from vastream.engines.steps import open_engine

    stream, given = intake.saved_as(save, stream, "events"), changes(assignments, window=window)
    posts.write_events(intake, given, open_engine(engine, partitions), stream, format)


@app.command(epilog="Example: vastream events send posts.jsonl --stream posts --set window=5m")
@audited("send posts", "stream")
@reads_posts
def send(intake: "Intake", stream: LiveStream = "posts", assignments: SetOption = None) -> None:
    """Put files of posts into a stream's log, in time order, for its worker to analyse."""
    from vastream.cli.work.intake import send
    from vastream.tasks.streams import create_stream

    send(intake, create_stream(stream, "events", changes(assignments)))


@app.command(epilog="Example: vastream events simulate --rate 2000 --minutes 30 --format jsonl > posts.jsonl")
def simulate(
    rate: Annotated[float, typer.Option(help="Posts a minute.")] = 1_000,
    minutes: Annotated[float, typer.Option(min=0, max=10_000_000, help="How long the stream lasts.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same posts.")] = 1,
    beat: Annotated[
        str,
        typer.Option(metavar="DURATION", help="The stories' time scale: the window that shows them best."),
    ] = "1m",
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the planted stories here, as JSON Lines.")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Print simulated posts: planted stories and spam among everyday chatter."""
    from vastream.cli.work import posts

    posts.write_posts(posts.simulated(rate, minutes, seed, beat, truth), format)


@app.command(epilog="Example: vastream events settings")
def settings(format: FormatOption = Format.table) -> None:
    """List the settings that --set changes, with their defaults."""
    from vastream.cli.work import streams

    streams.write_settings("events", format)


@app.command(epilog="Example: vastream events why posts earthquake --at 2024-03-04T12:30")
def why(
    stream: StreamArgument,
    words: Annotated[list[str], typer.Argument(metavar="WORD", help="Up to four.")],
    at: Annotated[str | None, time_option("Default: when the words were most posted.")] = None,
    format: FormatOption = Format.table,
) -> None:
    """Say why a word is, or is not, part of an event in a stored stream."""
    from vastream.cli.work import events

    events.write_why(stream, words, at, format)


@app.command("list", epilog="Example: vastream events list posts --start 2024-03-04 --end 2024-03-05")
def list_stories(
    stream: StreamArgument,
    start: Annotated[str | None, time_option("Default: the stream's beginning.")] = None,
    end: Annotated[str | None, time_option("Default: the stream's end.")] = None,
    words: Annotated[str, typer.Option(metavar="TEXT", help="Only those with all of these words.")] = "",
    region: Annotated[
        str, typer.Option(metavar="PLACE", help="Only those in a country, or in WEST,SOUTH,EAST,NORTH.")
    ] = "",
    format: FormatOption = Format.table,
) -> None:
    """List a stored stream's stories, largest first: one row for each event, over all its windows."""
    from vastream.cli.work import events

    events.write_stories(stream, start, end, region, words, format)


@app.command(epilog="Example: vastream events compare posts 1 2")
def compare(
    stream: StreamArgument,
    old: Annotated[int, typer.Argument(metavar="OLD", min=1, help="A version's number.")],
    new: Annotated[int, typer.Argument(metavar="NEW", min=1, help="Another's.")],
    format: FormatOption = Format.table,
) -> None:
    """List the events that one version of a stored stream gains, loses or changes against another."""
    from vastream.cli.work import events

    events.write_comparison(stream, old, new, format)


@app.command(epilog="Example: vastream events mark posts noise EVENT_ID")
@audited("mark an event", "stream", "mark", "what")
def mark(
    stream: StreamArgument,
    mark: Annotated[str, typer.Argument(metavar="MARK", help="real, noise or missed.")],
    what: Annotated[
        list[str], typer.Argument(metavar="WHAT...", help="Events' ids, or a missed event's words.")
    ],
    at: Annotated[
        str | None, time_option("Of a missed event. Default: when its words were most posted.")
    ] = None,
    author: AuthorOption = None,
) -> None:
    """Say that events are real or noise, or that one was missed. Refine runs are scored on these marks."""
    from vastream.cli.work import events

    events.mark(stream, mark, what, at, author)


@app.command(epilog="Example: vastream events marks posts --undo 3")
@audited("undo a mark")
def marks(stream: StreamArgument, undo: UndoOption = None, format: FormatOption = Format.table) -> None:
    """List a stream's marks."""
    from vastream.cli.work import events

    events.write_marks(stream, undo, format)
