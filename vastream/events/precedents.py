"""The most similar earlier event (task 2.1 of the VAStream paper), among a bounded number of past ones."""

from datetime import datetime

import polars as pl

from vastream.core.records import TIME

MAX_PRECEDENTS = 2_000
_FAINTEST_SIMILARITY = 0.02

# The keywords of each past event in the last window in which it was shown, newest first.
PRECEDENTS = pl.Schema(
    {"similar_id": pl.String(), "similar_window": TIME, "word": pl.String(), "then": pl.Float64()}
)


def most_similar(keywords: pl.DataFrame, precedents: pl.DataFrame) -> pl.DataFrame:
    """For each `event_id`, the other event whose keywords' weights have the highest cosine with its own."""
    similarity = pl.col("similarity")
    return (
        keywords.join(precedents, on="word")
        .filter(pl.col("event_id") != pl.col("similar_id"))
        .group_by("event_id", "similar_id", "similar_window")
        # Weights are squares that sum to 1.
        .agg(similarity=(pl.col("weight") * pl.col("then")).sqrt().sum().round(4))
        .filter(similarity >= _FAINTEST_SIMILARITY)
        .sort(similarity, "similar_window", "similar_id", descending=True)
        .unique("event_id", keep="first")
    )


def with_events(precedents: pl.DataFrame, keywords: pl.DataFrame, start: datetime) -> pl.DataFrame:
    """The precedents once this window's events are among them."""
    new = keywords.select(
        similar_id="event_id", similar_window=pl.lit(start, TIME), word="word", then="weight"
    )
    older = precedents.filter(~pl.col("similar_id").is_in(new["similar_id"].implode()))
    return pl.concat([new, older]).filter(pl.col("similar_id").rle_id() < MAX_PRECEDENTS)
