"""Makes a new stream of a file of posts that came through the browser."""

from collections.abc import Mapping
from itertools import chain
from typing import IO

from vastream.core.errors import InputError
from vastream.sources.posts import PostFormat, read_posts
from vastream.tasks.importing import start_import
from vastream.tasks.streams import open_stream
from vastream.tasks.uploads import file_name, filled_in, free_name, read_copy
from vastream.tasks.workspace import load_pipeline


def upload_posts(name: str, content: IO[bytes], options: Mapping[str, str]) -> str:
    """Start importing, and give the stream's name. A file whose beginning is unreadable makes no stream.

    `options` may name the `window`, `text_column`, `time_column`, `timezone` and date `order`.
    """
    name, given = file_name(name), filled_in(options)
    changes = {"window": given["window"]} if "window" in given else {}
    load_pipeline("events").settings.changed(changes)
    format = PostFormat(
        **{key: given[key] for key in ("text_column", "time_column", "timezone", "day_first") if key in given}
    )
    batches = read_copy(name, content, lambda file: read_posts([file], format))
    if (first := next(batches, None)) is None:
        raise InputError("there are no posts in it.", file=name)
    stream = open_stream(free_name(name), "events", create=True, changes=changes)
    start_import(stream, chain([first], batches), changes)
    return stream.name
