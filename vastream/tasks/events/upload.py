"""Makes a new stream of a file of posts that came through the browser."""

import re
import shutil
from collections.abc import Iterator, Mapping
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from vastream.core.errors import InputError
from vastream.core.records import Batch
from vastream.sources.posts import PostFormat, read_posts
from vastream.tasks.ingest import start_import
from vastream.tasks.streams import list_streams, name_for, open_stream
from vastream.tasks.workspace import load_pipeline

MAX_UPLOAD_BYTES = 2 * 1024**3


def upload_posts(name: str, content: IO[bytes], options: Mapping[str, str]) -> str:
    """Start importing, and give the stream's name. A file whose beginning is unreadable makes no stream.

    `options` may name the `window`, `text_column`, `time_column`, `timezone` and date `order`.
    """
    given = {key: value.strip() for key, value in options.items() if value.strip()}
    changes = {"window": given["window"]} if "window" in given else {}
    load_pipeline("events").settings.changed(changes)
    format = PostFormat(
        text_column=given.get("text_column"),
        time_column=given.get("time_column"),
        timezone=given.get("timezone"),
        day_first={"day-first": True, "month-first": False}.get(given.get("order", "")),
    )
    name = re.sub(r"[^\w.() -]", "_", re.split(r"[/\\]", name)[-1])[-60:].lstrip(".") or "upload"
    batches = _read(name, content, format)
    if (first := next(batches, None)) is None:
        raise InputError("there are no posts in it.", file=name)
    stream = open_stream(_free_name(name_for(name)), "events", create=True, changes=changes)
    start_import(stream, chain([first], batches), changes)
    return stream.name


def _read(name: str, content: IO[bytes], format: PostFormat) -> Iterator[Batch]:
    """From a temporary copy, which outlives the request and goes when the reading ends."""
    with TemporaryDirectory(prefix="vastream-") as folder:
        with (file := Path(folder, name)).open("wb") as copy:
            shutil.copyfileobj(content, copy)
        try:
            yield from read_posts([file], format)
        except InputError as error:
            raise InputError(error.problem, file=error.file and name, line=error.line) from None


def _free_name(wanted: str) -> str:
    # The demo's name is kept for it.
    taken = {"demo", *list_streams()}
    names = chain([wanted], (f"{wanted[:56]}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
