"""Copies the posts that no filter could pick out: an event's, and those in which detection reads a word."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import polars as pl

from vastream.core.records import POSTS
from vastream.core.windows import Window
from vastream.engines.stream import Stream
from vastream.events.tokens import rows_holding
from vastream.tasks.copies.columns import grown, kinds
from vastream.tasks.copies.keeping import Progress, Source
from vastream.tasks.copies.records import history_of
from vastream.tasks.copies.results import by_window
from vastream.tasks.history import records, results


def event_source(stream: Stream, version: int | None, event_id: str, progress: Progress) -> Source:
    def read(version: int, start: datetime, end: datetime) -> Iterator[pl.DataFrame]:
        # A table's name is in lower case, and an event's id is not.
        ids = results(stream, version, "events", start, end)["event_id"].unique()
        wanted = {"event_id": ids.filter(ids.str.to_lowercase() == event_id).to_list()}
        for members in results(stream, version, "members", start, end, wanted).iter_slices(1):
            among = pl.col("id").is_in(members["post_ids"][0].implode())
            window = members["window_start"][0], members["window_end"][0]
            yield from (posts.filter(among) for posts in records(stream, *window))

    return by_window(stream, version, POSTS, ("time",), read, progress, stream.cursor().erased)


def holding_source(stream: Stream, window: Window, words: Sequence[str]) -> Source:
    cursor = stream.cursor()
    # Whatever comes for a window that has been analysed is late, or begins an epoch.
    is_closed = window.end <= stream.checkpoint(stream.live()).analysed
    arrivals = (cursor.late, cursor.epoch) if is_closed else cursor.records
    found = (posts[rows_holding(posts["text"], words)] for posts in records(stream, window.start, window.end))
    return Source(
        kinds(POSTS),
        ("time",),
        origin=(history_of(stream, cursor.first), window, arrivals, cursor.erased),
        extent=None,
        extend=lambda table, _: (grown(table, found), None),
    )
