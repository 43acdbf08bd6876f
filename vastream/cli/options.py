"""The flags that several commands share. Nothing heavy is imported here, so that --help is instant."""

import inspect
from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer

from vastream.cli import completion
from vastream.core.errors import InputError


class Format(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"


class EngineName(StrEnum):
    local = "local"
    spark = "spark"


def stream_option(help: str, **more: Any) -> Any:
    return typer.Option(metavar="STREAM", help=help, autocompletion=completion.streams, **more)


FormatOption = Annotated[
    Format, typer.Option("--format", help="table is for people; csv and jsonl are whole.")
]
EngineOption = Annotated[
    EngineName | None,
    typer.Option("--engine", help="What runs the analysis. Default: as configured, or local."),
]
PartitionsOption = Annotated[
    int | None,
    typer.Option(
        "--partitions", min=1, max=1024, help="Cut each window into this many parts. Results are the same."
    ),
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
]
SaveOption = Annotated[bool, typer.Option("--save", help="Store records and results for vastream serve.")]
StreamOption = Annotated[
    str | None, stream_option("The stream that --save adds to. Default: as the first file.")
]
LiveStream = Annotated[str, stream_option("The stream to add to. It is made if need be.")]
WhyOption = Annotated[str, typer.Option(metavar="TEXT", help="The reason, which is kept on record.")]
AuthorOption = Annotated[str | None, typer.Option(metavar="NAME", help="Default: your login.")]
UndoOption = Annotated[int | None, typer.Option(metavar="NUMBER", min=1, help="First take this one back.")]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Take the place of one of that name.")]
StreamArgument = Annotated[
    str,
    typer.Argument(
        metavar="STREAM", help="A name from: vastream streams list", autocompletion=completion.streams
    ),
]
Name = Annotated[str, typer.Argument(metavar="NAME", help="Lower-case letters, digits, - and _.")]
Browser = Annotated[bool, typer.Option(help="Open the page once it is ready.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, help="0 picks a free one.")]
Host = Annotated[
    str, typer.Option(help="The address to listen on. Beyond loopback, everyone has to sign in.")
]


Command = Callable[..., None]


def group(help: str, example: str, **more: Any) -> typer.Typer:
    return typer.Typer(help=help, epilog=f"Example: {example}", no_args_is_help=True, **more)


def reading(signature: Command, intake: Callable[..., object]) -> Callable[[Command], Command]:
    """Puts the parameters of `signature` in place of a command's first, which gets their `intake`."""
    flags = inspect.signature(signature).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(intake(**{name: given.pop(name) for name in flags}), **given)

        _, *own = inspect.signature(command).parameters.values()
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*flags.values(), *own)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def time_option(default: str) -> Any:
    return typer.Option(metavar="TIME", help=f"ISO 8601, in UTC unless it names an offset. {default}")


def as_time(flag: str, text: str | None) -> datetime | None:
    from vastream.core.windows import parse_time

    return None if text is None else parse_time(flag, text)


def changes(assignments: list[str] | None, **flags: str | None) -> dict[str, str]:
    """The settings given by --set, and by flags of their own.

    >>> changes(["burst.min_ratio = 6"], window="1h")
    {'burst.min_ratio': '6', 'window': '1h'}
    """
    given = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f'--set needs KEY=VALUE, not "{assignment}".')
        given[key.strip()] = value.strip()
    return given | {key: value for key, value in flags.items() if value is not None}
