"""`vastream events ...`: read, analyse and simulate posts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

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
    changes,
    reading,
    time_option,
)
from vastream.core.errors import InputError

if TYPE_CHECKING:
    from vastream.cli.intake import Intake

app = typer.Typer(help="What is breaking on social media, and where.", no_args_is_help=True)


def _reading(help: str, *names: str, metavar: str | None = "NAME") -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel="Reading files", show_default=False
    )


Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE", help="JSON Lines, JSON, CSV or Parquet; - is standard input."),
]
Column = Annotated[str | None, _reading("The column, when its name is not a usual one.")]
Timezone = Annotated[str | None, _reading("The zone of times that name none. Default: UTC.", metavar="ZONE")]
DayFirst = Annotated[
    bool | None, _reading("How to read 03/04/2024.", "--day-first/--month-first", metavar=None)
]
Encoding = Annotated[str | None, _reading("The text encoding, when it cannot be told.")]
Rejected = Annotated[
    Path | None, _reading("Write the records that are set aside here, as CSV.", metavar="FILE")
]


def _flags(
    files: Files,
    id_column: Column = None,
    time_column: Column = None,
    text_column: Column = None,
    author_column: Column = None,
    lat_column: Column = None,
    lon_column: Column = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    encoding: Encoding = None,
    rejected: Rejected = None,
) -> None:
    """Only the signature counts."""


def _intake(**flags: Any) -> "Intake":
    from vastream.cli import posts

    return posts.intake(**flags)


reads_posts = reading(_flags, _intake)


@app.command(epilog="Example: vastream events read posts.csv --format jsonl")
@reads_posts
def read(
    intake: "Intake",
    format: FormatOption = Format.table,
) -> None:
    """Print posts as vastream reads them."""
    from vastream.cli import posts

    posts.write_posts((batch.records for batch in intake), format)


@app.command(
    epilog="Example: vastream events detect posts.jsonl.gz --window 1h --set burst.min_ratio=6 --save"
)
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
    from vastream.cli import posts
    from vastream.engines.steps import open_engine
    from vastream.tasks.streams import name_for

    if stream is not None and not save:
        raise InputError("--stream names where --save stores. Add --save, or leave --stream out.")
    given, runner = changes(assignments, window=window), open_engine(engine, partitions)
    if save and stream is None:
        stream = "events" if intake.files[0] == "-" else name_for(intake.files[0])
    posts.write_events(intake, given, runner, stream, format)


@app.command(epilog="Example: vastream events send posts.jsonl --stream posts --set window=5m")
@reads_posts
def send(intake: "Intake", stream: LiveStream = "posts", assignments: SetOption = None) -> None:
    """Put files of posts into a stream's log, in time order, for its worker to analyse."""
    from vastream.cli.intake import send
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
    from vastream.cli import posts

    posts.write_posts(posts.simulated(rate, minutes, seed, beat, truth), format)


@app.command(epilog="Example: vastream events settings")
def settings(format: FormatOption = Format.table) -> None:
    """List the settings that --set changes, with their defaults."""
    from vastream.cli import stored

    stored.write_settings("events", format)


@app.command(epilog="Example: vastream events why posts earthquake --at 2024-03-04T12:30")
def why(
    stream: StreamArgument,
    words: Annotated[list[str], typer.Argument(metavar="WORD")],
    at: Annotated[str | None, time_option("Default: when the words were most posted.")] = None,
    format: FormatOption = Format.table,
) -> None:
    """Say why a word is, or is not, part of an event in a stored stream."""
    from vastream.cli import questions

    questions.write_why(stream, words, at, format)


@app.command(epilog="Example: vastream events compare posts 1 2")
def compare(
    stream: StreamArgument,
    old: Annotated[int, typer.Argument(metavar="OLD", min=1, help="A version's number.")],
    new: Annotated[int, typer.Argument(metavar="NEW", min=1, help="Another's.")],
    format: FormatOption = Format.table,
) -> None:
    """List the events that one version of a stored stream gains, loses or changes against another."""
    from vastream.cli import questions

    questions.write_comparison(stream, old, new, format)


@app.command(epilog="Example: vastream events mark posts noise EVENT_ID")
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
    from vastream.cli import questions

    questions.mark(stream, mark, what, at, author)


@app.command(epilog="Example: vastream events marks posts --undo 3")
def marks(
    stream: StreamArgument,
    undo: Annotated[
        int | None, typer.Option(metavar="NUMBER", min=1, help="First take this one back.")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """List a stream's marks."""
    from vastream.cli import questions

    questions.write_marks(stream, undo, format)
