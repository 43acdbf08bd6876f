"""What the copies are called, and which one a name means.

After a stream's name may come `@VERSION`. Without that, results are those of whichever version is live.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from vastream.core.config import deployment
from vastream.core.errors import InputError
from vastream.core.records import POSTS
from vastream.core.windows import Window
from vastream.engines.stream import Stream
from vastream.stores.catalog import NAME, stream_names, streams_folder
from vastream.tables.table import Table
from vastream.tasks.copies import stations
from vastream.tasks.copies.keeping import Progress, Source, copies_folder, current, digest, forget_oldest
from vastream.tasks.copies.posts import event_source, holding_source
from vastream.tasks.copies.records import records_source
from vastream.tasks.copies.results import results_source
from vastream.tasks.copies.spans import spans_source
from vastream.tasks.standing.naming import ANSWERS, folder_of, query_names
from vastream.tasks.streams import list_streams, open_stream

RECORDS, SPANS = "records", "workflows.tasks"
# Of the copies that are not listed, a stream keeps this many. Every click may ask for another.
KEPT_PASSING = 32

_OF_STREAM = re.compile(rf"({NAME.pattern})(?:@([1-9][0-9]{{0,8}}))?\.(.+)")
_EVENT = re.compile(r"event\.(.+)")
_HOLDING = re.compile(r"holding\.(.+)\.([1-8][0-9]{7}-[0-9]{6})")
_START = "%Y%m%d-%H%M%S"


def copy_name(stream: str, table: str, version: int | None = None) -> str:
    return f"{stream}@{version}.{table}" if version else f"{stream}.{table}"


def event_posts(event_id: str) -> str:
    """What follows the stream in a name, as with `posts_holding`."""
    return f"event.{event_id}"


def posts_holding(words: Sequence[str], window: datetime) -> str:
    """
    >>> posts_holding(["river", "flood"], datetime(2024, 3, 7, 18, tzinfo=UTC))
    'holding.river+flood.20240307-180000'
    """
    return f"holding.{'+'.join(words)}.{window:{_START}}"


def headings() -> dict[str, list[str]]:
    found = {
        name: [copy_name(name, each) for each in dict.fromkeys([RECORDS, *_sources(open_stream(name))])]
        for name in list_streams()
    }
    if answers := [ANSWERS + each for each in query_names()]:
        found["Standing queries"] = answers
    # A stream may have that name too.
    return found | {"vastream": [*found.get("vastream", ()), SPANS]}


def find(name: str) -> Callable[[Progress], Table] | None:
    """What opens the copy of that name, in any case, if there is one."""
    if (name := name.lower()) == SPANS:
        return lambda _: current(streams_folder(deployment()) / ".tables" / SPANS, spans_source)
    if name.startswith(ANSWERS) and (query := name.removeprefix(ANSWERS)) in query_names():
        from vastream.tasks.copies.answers import answer_source

        return lambda _: current(folder_of(query) / "answer", partial(answer_source, query))
    if not (parts := _OF_STREAM.fullmatch(name)) or parts[1] not in stream_names():
        return None
    stream, version, table = open_stream(parts[1]), int(parts[2] or 0) or None, parts[3]
    if version and stream.version(version).state == "discarded":
        raise InputError(f'version {version} of stream "{stream.name}" was discarded, with its tables.')
    folder = copies_folder(stream.name)
    if table == RECORDS:
        return partial(_open, folder / RECORDS, partial(records_source, stream))
    if source := {key.lower(): it for key, it in _sources(stream, version).items()}.get(table):
        if not version:
            return partial(_open, folder / digest(name), source)
        return partial(_open_passing, folder / "passing" / digest(name), source)
    if posts := _posts(stream, version, table):
        return partial(_open_passing, folder / "passing" / digest(name), posts)
    return None


def _sources(stream: Stream, version: int | None = None) -> dict[str, Callable[[Progress], Source]]:
    results = [*stream.pipeline.results, *stream.pipeline.series]
    given = {stations.NAME: partial(stations.stations_source, stream, version)}
    found = {name: partial(results_source, stream, version, name) for name in results}
    return {**found, **(given if stations.has_stations(stream) else {})}


def _posts(stream: Stream, version: int | None, table: str) -> Callable[[Progress], Source] | None:
    if stream.pipeline.schema != POSTS or not {"events", "members"} <= set(stream.pipeline.results):
        return None
    if found := _EVENT.fullmatch(table):
        return partial(event_source, stream, version, found[1])
    if found := _HOLDING.fullmatch(table):
        with suppress(ValueError):
            start, words = datetime.strptime(found[2], _START).replace(tzinfo=UTC), found[1].split("+")
            window = Window.containing(start, stream.settings(version).window)
            return lambda _: holding_source(stream, window, words)
    return None


def _open(folder: Path, source: Callable[[Progress], Source], progress: Progress) -> Table:
    return current(folder, partial(source, progress))


def _open_passing(folder: Path, source: Callable[[Progress], Source], progress: Progress) -> Table:
    if not folder.exists():
        forget_oldest(folder.parent, KEPT_PASSING - 1)
    return _open(folder, source, progress)
