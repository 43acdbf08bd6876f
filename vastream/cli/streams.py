"""`vastream streams ...`: what is stored, and its settings versions."""

from typing import Annotated

import typer

from vastream.cli.auditing import audited
from vastream.cli.options import (
    EngineOption,
    Format,
    FormatOption,
    SetOption,
    StreamArgument,
    WhyOption,
    changes,
    group,
    time_option,
)

app = group("Stored streams: list them, and try other settings on them.", "vastream streams list")

VersionArgument = Annotated[
    int, typer.Argument(metavar="VERSION", min=1, help="A number from: vastream streams versions")
]


@app.command("list", epilog="Example: vastream streams list")
def list_streams(format: FormatOption = Format.table) -> None:
    """List the stored streams, most recently active first."""
    from vastream.cli.work import streams

    streams.write_streams(format)


@app.command(epilog="Example: vastream streams create newsroom --pipeline events --set window=5m")
@audited("create a stream", "stream")
def create(
    stream: Annotated[str, typer.Argument(metavar="STREAM", help="Lower-case letters, digits, - and _.")],
    pipeline: Annotated[
        str, typer.Option(metavar="NAME", help="events, rivers, or one of your own.")
    ] = "events",
    assignments: SetOption = None,
) -> None:
    """Make an empty stream for live records, with its topics in a lab, or change an empty one's settings."""
    from vastream.cli.work import streams

    streams.create(stream, pipeline, changes(assignments))


@app.command(epilog="Example: vastream streams metrics posts --format csv")
def metrics(stream: StreamArgument, format: FormatOption = Format.table) -> None:
    """Print the figures of a stream's worker: records, backlog and the seconds in each stage."""
    from vastream.cli.work import streams

    streams.write_metrics(stream, format)


@app.command(epilog="Example: VASTREAM_RETENTION_ARCHIVE=90d vastream streams age posts")
@audited("age a stream", "stream")
def age(stream: StreamArgument) -> None:
    """Delete what is older than the configured retention now. A worker does so every hour."""
    from vastream.cli.work import streams

    streams.age(stream)


@app.command(epilog="Example: vastream streams rejected events --format csv")
def rejected(stream: StreamArgument, format: FormatOption = Format.table) -> None:
    """Print the last 10,000 records that a stream set aside."""
    from vastream.cli.work import streams

    streams.write_rejected(stream, format)


@app.command(epilog="Example: vastream streams versions events")
def versions(stream: StreamArgument, format: FormatOption = Format.table) -> None:
    """List a stream's settings versions, with what each changes from the defaults."""
    from vastream.cli.work import streams

    streams.write_versions(stream, format)


@app.command(epilog="Example: vastream streams replay events --set burst.min_ratio=6 --start 2024-03-04")
@audited("try other settings", "stream", "assignments")
def replay(
    stream: StreamArgument,
    assignments: SetOption = None,
    start: Annotated[str | None, time_option("Default: the stream's beginning.")] = None,
    end: Annotated[str | None, time_option("Default: the stream's end.")] = None,
    engine: EngineOption = None,
) -> None:
    """Analyse a stream again as a new version, beside the live one, and print its number."""
    from vastream.cli.work import streams

    streams.replay(stream, changes(assignments), start, end, engine)


@app.command(epilog="Example: vastream streams promote events 2")
@audited("promote a version", "stream", "version")
def promote(
    stream: StreamArgument,
    version: VersionArgument,
    why: WhyOption = "",
    even_if_worse: Annotated[
        bool, typer.Option("--even-if-worse", help="Even if it has fewer marks right.")
    ] = False,
    engine: EngineOption = None,
) -> None:
    """Score a version on the marks, and make it live in your name, after analysing whatever it lacks."""
    from vastream.cli.work import streams

    streams.promote(stream, version, why, even_if_worse, engine)


@app.command(epilog="Example: vastream streams rollback events")
@audited("roll back", "stream")
def rollback(stream: StreamArgument, why: WhyOption = "", engine: EngineOption = None) -> None:
    """Undo the last promotion."""
    from vastream.cli.work import streams

    streams.rollback(stream, why, engine)


@app.command(epilog="Example: vastream streams decisions events --format jsonl")
def decisions(stream: StreamArgument, format: FormatOption = Format.table) -> None:
    """List who made which version live, when, why and on what evidence."""
    from vastream.cli.work import streams

    streams.write_decisions(stream, format)


@app.command(epilog="Example: vastream streams results traffic pages --format csv")
def results(
    stream: StreamArgument,
    table: Annotated[
        str, typer.Argument(metavar="TABLE", help="One that its pipeline gives, such as events.")
    ],
    format: FormatOption = Format.table,
) -> None:
    """Print one of the result tables of a stream's live version."""
    from vastream.cli.work import streams

    streams.write_results(stream, table, format)


@app.command(epilog="Example: vastream streams discard events 2")
@audited("discard a version", "stream", "version")
def discard(stream: StreamArgument, version: VersionArgument) -> None:
    """Delete the results of a version that is not live."""
    from vastream.cli.work import streams

    streams.discard(stream, version)


@app.command(epilog="Example: vastream streams delete logger --yes")
@audited("delete a stream", "stream")
def delete(
    stream: StreamArgument, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Delete a stream for good, with its records, versions and labels."""
    from vastream.cli.work import streams

    streams.delete(stream, yes)
