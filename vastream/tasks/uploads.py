"""Files that come through the browser."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, TypeVar

from vastream.core.errors import InputError
from vastream.sources.files.numbers import DECIMAL_COMMA
from vastream.sources.files.times import DAY_FIRST
from vastream.tasks.streams import list_streams, name_for

T = TypeVar("T")

MAX_UPLOAD_BYTES = 2 * 1024**3


def file_name(name: str) -> str:
    """As the browser gave it, made safe for any file system."""
    return re.sub(r"[^\w.() -]", "_", re.split(r"[/\\]", name)[-1])[-60:].lstrip(".") or "upload"


def filled_in(options: Mapping[str, str]) -> dict[str, Any]:
    """A form's fields that are not empty, with `order` as `day_first`, and `decimal` as `decimal_comma`."""
    given: dict[str, Any] = {key: value.strip() for key, value in options.items() if value.strip()}
    return given | {
        "day_first": DAY_FIRST.get(given.get("order", "")),
        "decimal_comma": DECIMAL_COMMA.get(given.get("decimal", "")),
    }


def read_copy(name: str, content: IO[bytes], read: Callable[[Path], Iterable[T]]) -> Iterator[T]:
    """From a temporary copy, which outlives the request and goes when the reading ends."""
    with TemporaryDirectory(prefix="vastream-") as folder:
        with (file := Path(folder, name)).open("wb") as copy:
            shutil.copyfileobj(content, copy)
        try:
            yield from read(file)
        except InputError as error:
            raise InputError(error.problem, file=error.file and name, line=error.line) from None


def free_name(file: str) -> str:
    """For a new stream. The demos' names are kept for them."""
    wanted, taken = name_for(file), {"demo", "demo-rivers", *list_streams()}
    names = chain([wanted], (f"{wanted[:56]}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
