"""What every kind of feed is: its options, and a way to go on from a cursor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from threading import Event
from typing import Annotated, Any, ClassVar

import polars as pl
from pydantic import AfterValidator

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.records import Batch
from vastream.core.settings import Settings, setting
from vastream.core.windows import format_duration
from vastream.sources.calling import checked_address, shown

# Where a feed has got to, as JSON. It is empty at first.
Place = Mapping[str, Any]


def address_of(*schemes: str) -> AfterValidator:
    return AfterValidator(lambda given: checked_address(given, *schemes) if given else "")


WebAddress = Annotated[str, address_of("https", "http")]


@dataclass(frozen=True)
class Haul:
    """The code after its `yield` runs once all of it is stored."""

    place: Place
    batch: Batch | None = None
    # The ids of posts that their authors have deleted, and the authors who have deleted their accounts.
    deleted: Sequence[str] = ()
    departed: Sequence[str] = ()
    stations: pl.DataFrame | None = None
    # A part that failed, while the rest went on.
    warning: str = ""
    # A lasting connection is sound, though it may have brought nothing.
    connected: bool = False


@dataclass(frozen=True)
class Line:
    """What a feed is connected to."""

    name: str
    pipeline: Pipeline[Any]
    stop: Event
    # A few records will do, and the service is to remember nothing of it.
    previewing: bool = False


class Feed(Settings):
    title: ClassVar[str]
    about: ClassVar[str]
    # The pipeline that takes its records. None: it has what the user says.
    pipeline: ClassVar[str | None] = None
    # The options that cannot be left empty.
    required: ClassVar[tuple[str, ...]] = ()
    # Whether a bad record that comes again is the same one, and not a second.
    repeats: ClassVar[bool] = True

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        """Those of one poll, or of one connection. Giving a record again is harmless."""
        raise NotImplementedError

    def pause(self) -> timedelta:
        """Between two calls of `hauls`."""
        every: timedelta = getattr(self, "every", timedelta(seconds=1))
        return every

    def stream_settings(self) -> dict[str, str]:
        """Of a new stream: a window waits for the records that the next polls will bring."""
        patience = format_duration(min(max(2 * self.pause(), timedelta(minutes=1)), timedelta(days=1)))
        return {"lateness": patience, "idle": patience}

    def check(self, pipeline: Pipeline[Any]) -> None:
        for each in self.describe():
            if each.key in self.required and not each.value:
                raise InputError(f"this feed needs its {each.key}. {each.description}")
            if (
                each.key == "token"
                and each.title != "Password"
                and not (each.value.isascii() and each.value.isprintable())
            ):
                raise InputError("the token has a character that no token has. Copy it again.")

    def summary(self) -> str:
        """What it follows, without any secret."""
        chosen = [each for each in self.describe() if each.key in ("state", "box", "sites", "tag", "topic")]
        parts = [", ".join(each.value) if each.type is tuple else each.value for each in chosen]
        return " ".join(filter(None, [shown(getattr(self, "address", "")), *parts]))


def every(default: timedelta) -> Any:
    about = "How long to wait between two polls."
    return setting(default, "Every", about, ge=timedelta(seconds=1), le=timedelta(days=1))


def history(default: timedelta, longest: timedelta) -> Any:
    return setting(default, "History", "How far back to begin.", ge=timedelta(0), le=longest)
