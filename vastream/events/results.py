"""The tables that event detection gives for each window.

An *original* is a post that is no copy of an earlier one in its window. Statistics count originals;
`posts` columns count copies too.
"""

import polars as pl

from vastream.core.pipeline import Quotes, Tables
from vastream.core.records import TIME

COUNT, NUMBER, TEXT = pl.Int64(), pl.Float64(), pl.String()
WORDS = pl.List(pl.String)

# One row: how much was left after each stage.
SUMMARY = pl.Schema(
    dict.fromkeys(
        (
            "posts",
            "originals",
            "words",
            "bursting",
            "pairs",
            "links",
            "candidates",
            "events",
            "posts_in_events",
        ),
        COUNT,
    )
)

EVENTS = pl.Schema(
    {
        "event_id": TEXT,
        "keywords": WORDS,  # most telling first
        "headline": TEXT,  # the most typical post
        "posts": COUNT,
        "originals": COUNT,
        "score": NUMBER,  # rows are ranked by it
        "change": TEXT,  # birth, continue, merge or split
        "born": TIME,
        "lat": NUMBER,
        "lon": NUMBER,
        "place": TEXT,
        "place_confidence": NUMBER,  # 0 to 1
        "similar_id": TEXT,  # the most similar other event of an earlier window, if any
        "similar_window": TIME,  # the start of the last window in which that one was seen
        "similarity": NUMBER,  # 0 to 1
    }
)

MEMBERS = pl.Schema({"event_id": TEXT, "post_ids": WORDS})

# Each event's most typical originals, best first.
TYPICAL = pl.Schema(
    {"event_id": TEXT, "id": TEXT, "time": TIME, "text": TEXT, "author": TEXT, "copies": COUNT, "fit": NUMBER}
)

# Each event's keywords: in how many of its originals, and how telling. An event's weights sum to 1.
KEYWORDS = pl.Schema({"event_id": TEXT, "word": TEXT, "originals": COUNT, "weight": NUMBER})

# Every word of two or more posts. `stage` is where it stopped: a key of `vastream.events.explain.STAGES`.
WORD_SCORES = pl.Schema(
    {
        "word": TEXT,
        "posts": COUNT,
        "originals": COUNT,
        "expected": NUMBER,  # originals, had the word kept its usual share
        "ratio": NUMBER,
        "score": NUMBER,
        "bursting": pl.Boolean(),
        "stage": TEXT,
        "candidate": COUNT,
        "event_id": TEXT,
    }
)

# Pairs are counted among the words in play alone: those that burst, and live events' keywords.
# The most frequent pairs, and all pairs of one event's keywords (these have an `event_id`).
PAIRS = pl.Schema(
    {
        "word_a": TEXT,
        "word_b": TEXT,
        "originals": COUNT,
        "expected": NUMBER,
        "score": NUMBER,
        "linked": pl.Boolean(),  # an edge of the graph
        "event_id": TEXT,
    }
)

# How many of all counted pairs occur in `low` to `high` originals, both included.
PAIR_BINS = pl.Schema({"low": COUNT, "high": COUNT, "pairs": COUNT, "linked": COUNT})

# Every check of every candidate. A candidate that passes all of them is an event, and has an `event_id`.
CHECKS = pl.Schema(
    {
        "candidate": COUNT,
        "event_id": TEXT,
        "keywords": WORDS,
        "check": TEXT,  # a label for people
        "value": NUMBER,
        "threshold": NUMBER,  # the least value that passes
        "passed": pl.Boolean(),
        "setting": TEXT,  # the key of the setting that moves the threshold
    }
)

# From an event as last seen, in the window starting at `source_window`, to an event of this window.
# `kind` is continue, merge, split or death; a death has no target. Births have no row.
FLOWS = pl.Schema({"source_id": TEXT, "source_window": TIME, "target_id": TEXT, "kind": TEXT, "posts": COUNT})

RESULTS = {
    "summary": SUMMARY,
    "events": EVENTS,
    "members": MEMBERS,
    "typical": TYPICAL,
    "keywords": KEYWORDS,
    "words": WORD_SCORES,
    "pairs": PAIRS,
    "pair_bins": PAIR_BINS,
    "checks": CHECKS,
    "flows": FLOWS,
}


def _with_headlines(tables: Tables) -> Tables:
    first = tables["typical"].unique("event_id", keep="first")
    headline = pl.col("event_id").replace_strict(
        first["event_id"], first["text"], default="", return_dtype=TEXT
    )
    return {**tables, "events": tables["events"].with_columns(headline=headline)}


QUOTES = Quotes(("typical", "events"), _with_headlines)
