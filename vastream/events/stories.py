"""What is remembered of an event from one window to the next, for as long as people talk about it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from vastream.core.arrays import positions
from vastream.core.records import TIME
from vastream.events.vocabulary import Profile, Vocabulary

# Past this many, the stories that have been quiet longest are forgotten first.
MAX_STORIES = 300
REMEMBERED_WORDS = 150
KEYWORDS_IN_PLAY = 20

_WORDS, _NUMBERS = pl.List(pl.String), pl.List(pl.Float64)
_TABLE = pl.Schema(
    {
        "id": pl.String(),
        "born": TIME,
        "heard": TIME,
        "shown": TIME,
        "posts": pl.Int64(),
        "size": pl.Float64(),
        "words": _WORDS,
        "counts": _NUMBERS,
        "clues": _WORDS,
        "clue_weights": _NUMBERS,
        "place": pl.Struct(
            {"lat": pl.Float64, "lon": pl.Float64, "place": pl.String, "place_confidence": pl.Float64}
        ),
    }
)


@dataclass(frozen=True, eq=False)
class Story:
    id: str
    # The starts of three windows: its first, the last with any posts, and the last in which it was an event.
    born: datetime
    heard: datetime
    shown: datetime
    # How many posts it had when last shown.
    posts: int
    # A fading profile, most telling words first.
    size: float
    words: list[str]
    counts: list[float]
    # Fading evidence of where it is, and the verdict.
    clues: list[str]
    clue_weights: list[float]
    place: dict[str, Any] | None


def load_stories(table: pl.DataFrame | None) -> list[Story]:
    return [] if table is None else [Story(**row) for row in table.iter_rows(named=True)]


def save_stories(stories: list[Story]) -> pl.DataFrame:
    return pl.DataFrame({name: [getattr(story, name) for story in stories] for name in _TABLE}, _TABLE)


def remembered_words(stories: list[Story]) -> pl.DataFrame:
    """Each `word` of any story, and whether it is some story's `keyword`."""
    keywords = {word for story in stories for word in story.words[:KEYWORDS_IN_PLAY]}
    words = list({word for story in stories for word in story.words})
    return pl.DataFrame(
        {"word": words, "keyword": [word in keywords for word in words]},
        {"word": pl.String, "keyword": pl.Boolean},
    )


def recall(stories: list[Story], vocabulary: Vocabulary) -> list[Profile]:
    """The stories' profiles over this window's vocabulary, which holds all their words."""
    words = pl.Series([word for story in stories for word in story.words], dtype=pl.String)
    rows = np.repeat(np.arange(len(stories)), [len(story.words) for story in stories])
    counts = np.zeros((len(stories), len(vocabulary.words)))
    counts[rows, positions(words, vocabulary.words)] = [count for story in stories for count in story.counts]
    return [Profile(row, story.size) for row, story in zip(counts, stories, strict=True)]
