"""Two versions' events side by side: gained, lost, changed or the same (VAStream paper, T5).

Ids and windows may differ between versions, so events are paired by their keywords and their time.
"""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from vastream.core.errors import InputError
from vastream.tasks.events.listing import keyword_weights, lives
from vastream.tasks.history import results_touching, windows
from vastream.tasks.moments import kept
from vastream.tasks.streams import Stream, open_stream

OUTCOMES = ("gained", "lost", "changed", "same")
MAX_WINDOWS = 500
# The cosine of two events' keywords from which they may be one story, and from which they are worded alike.
_RELATED, _ALIKE = 0.3, 0.8
_POSTS_TOLERANCE = 0.1


@dataclass(frozen=True)
class Comparison:
    # The time that both versions cover, or its last `MAX_WINDOWS`.
    start: datetime
    end: datetime
    # A row for each story: its `outcome`, what `differs`, and its columns as `old_*` and `new_*`.
    events: pl.DataFrame


@kept
def compare(name: str, edition: str, old: int, new: int) -> Comparison:
    """Compare two versions of a stream as of a `Status.edition`."""
    stream = open_stream(name)
    covered = [windows(stream, version, last=1) for version in (old, new)]
    if all(covered):
        end = min(each[-1].end for each in covered)
        covered = [windows(stream, version, end=end, last=MAX_WINDOWS) for version in (old, new)]
    if not all(covered):
        raise InputError(f"versions {old} and {new} have no time in common. Replay a wider range.")
    return compare_between(stream, old, new, max(each[0].start for each in covered), end)


def compare_between(stream: Stream, old: int, new: int, start: datetime, end: datetime) -> Comparison:
    (before, old_words), (after, new_words) = (
        _stories(stream, version, start, end, side) for version, side in ((old, "old"), (new, "new"))
    )
    paired = before.join(_pairs(before, after, old_words, new_words), on="old_id", how="left").join(
        after, on="new_id", how="full", coalesce=True
    )
    return Comparison(start, end, _judged(paired))


def _stories(
    stream: Stream, version: int, start: datetime, end: datetime, side: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each event over its whole life in the range, and its keywords as a unit vector."""
    seen = results_touching(stream, version, "events", start, end).lazy()
    stories = lives(seen).select(
        pl.col("event_id").alias("id"),
        "keywords",
        # What a sampled version would have counted of all posts.
        (pl.col("posts") / stream.settings(version).text.sample).round().cast(pl.Int64),
        pl.col("place", "lat", "lon", "peak", "start", "end"),
    )
    words = (
        keyword_weights(seen)
        .with_columns(pl.col("weight") / pl.col("weight").pow(2).sum().sqrt().over("event_id"))
        .rename({"event_id": f"{side}_id"})
    )
    found = pl.collect_all([stories.select(pl.all().name.prefix(f"{side}_")), words])
    return found[0], found[1]


def _pairs(
    before: pl.DataFrame, after: pl.DataFrame, old_words: pl.DataFrame, new_words: pl.DataFrame
) -> pl.DataFrame:
    """One to one, the most alike first."""
    likely = (
        old_words.lazy()
        .join(new_words.lazy(), on="word")
        .group_by("old_id", "new_id")
        .agg(likeness=(pl.col("weight") * pl.col("weight_right")).sum().round(6))
        .filter(pl.col("likeness") >= _RELATED)
        .join(before.lazy(), on="old_id")
        .join(after.lazy(), on="new_id")
        .filter(pl.col("old_start") < pl.col("new_end"), pl.col("new_start") < pl.col("old_end"))
        .select("old_id", "new_id", "likeness")
        .sort(-pl.col("likeness"), "old_id", "new_id")
        .collect()
    )
    olds, news, rows = set(), set(), []
    for row, (old, new, _) in enumerate(likely.iter_rows()):
        if old not in olds and new not in news:
            olds.add(old)
            news.add(new)
            rows.append(row)
    return likely[rows]


def _judged(paired: pl.DataFrame) -> pl.DataFrame:
    old_posts, new_posts = pl.col("old_posts"), pl.col("new_posts")
    differences = {
        "posts": (new_posts - old_posts).abs() > old_posts * _POSTS_TOLERANCE,
        "keywords": pl.col("likeness") < _ALIKE,
        "place": pl.col("old_place").ne_missing(pl.col("new_place")) & pl.col("likeness").is_not_null(),
    }
    differs = pl.concat_str(
        (pl.when(test).then(pl.lit(name)) for name, test in differences.items()),
        separator=", ",
        ignore_nulls=True,
    )
    outcome = pl.coalesce(
        pl.when(old_posts.is_null()).then(pl.lit("gained")),
        pl.when(new_posts.is_null()).then(pl.lit("lost")),
        pl.when(differs != "").then(pl.lit("changed")),
        pl.lit("same"),
    )
    return paired.select(
        outcome.cast(pl.Enum(OUTCOMES)).alias("outcome"), differs.alias("differs"), pl.all()
    ).sort("outcome", -pl.max_horizontal(old_posts, new_posts), "old_id", "new_id")
