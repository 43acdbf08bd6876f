"""The archived posts behind a mark: those of a window, of an event, or with some words."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from vastream.core.records import POSTS
from vastream.events.tokens import rows_holding
from vastream.tasks.history import records
from vastream.tasks.moments import Moment

PAGE = 50
# A window is searched about this many posts at a time, so that a page need not wait for all of it.
_STRIDE = 8_000
# A page that has found something stops after this many strides, full or not.
_STRIDES_A_PAGE = 2
_LATE_WINDOWS, _LATE_POSTS = 200, 1_000_000


@dataclass(frozen=True)
class Search:
    event_id: str = ""
    # As detection reads them. A post must hold all.
    words: tuple[str, ...] = ()


def page_of_posts(
    moment: Moment, search: Search, since: datetime | None = None
) -> tuple[pl.DataFrame, datetime | None]:
    """About a page of the window's posts in time order, and the time at which the next page begins."""
    found = POSTS.to_frame()
    for strides, (posts, reached) in enumerate(_search(moment, search, since), 1):
        found = pl.concat([found, posts])
        if found.height > PAGE:
            # Cut between two times, so that the next page neither repeats nor skips a post.
            later = found.filter(pl.col("time") > found["time"][PAGE - 1])["time"]
            found, reached = found.head(found.height - len(later)), later[0] if len(later) else reached
        if found.height >= PAGE or (found.height and strides >= _STRIDES_A_PAGE):
            return found, reached if reached < moment.window.end else None
    return found, None


def all_posts(moment: Moment, search: Search) -> pl.DataFrame:
    return pl.concat([POSTS.to_frame(), *(posts for posts, _ in _search(moment, search, None))])


def late_windows(moment: Moment) -> pl.DataFrame:
    """The recent windows that hold more posts than were analysed, newest first, with how many more.

    Under sampling or a choice of sources every window does, so then none is given.
    """
    text = moment.settings.text
    analysed = moment.table("summary", _LATE_WINDOWS).reverse()
    recent = analysed.filter(pl.col("posts").cum_sum().shift(fill_value=0) < _LATE_POSTS)
    recent = recent.clear() if text.sample < 1 or text.sources else recent
    archived = [
        sum(block["id"].n_unique() for block in records(moment.stream, start, end))
        for start, end in recent["window_start", "window_end"].iter_rows()
    ]
    late = pl.Series(archived, dtype=pl.Int64) - recent["posts"]
    return recent.select("window_start", analysed="posts", late=late).filter(pl.col("late") > 0)


def _search(
    moment: Moment, search: Search, since: datetime | None
) -> Iterator[tuple[pl.DataFrame, datetime]]:
    """What each stride of the window holds, and the time at which it ends."""
    window, size = moment.window, int(moment.table("summary")["posts"].sum())
    stride = max((window.end - window.start) / max(size / _STRIDE, 1), timedelta(milliseconds=1))
    ids = moment.table("members", event_id=[search.event_id])["post_ids"] if search.event_id else None
    if ids is not None and ids.is_empty():
        return
    start = max(since or window.start, window.start)
    while start < window.end:
        end = min(start + stride, window.end)
        posts = pl.concat([POSTS.to_frame(), *records(moment.stream, start, end)])
        if ids is not None:
            posts = posts.filter(pl.col("id").is_in(ids[0].implode()))
        if search.words:
            posts = posts[rows_holding(posts["text"], search.words)]
        yield posts, end
        start = end
