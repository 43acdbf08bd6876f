"""Where topics are, from their typical posts and what their stories remember."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from vastream.core.arrays import Floats
from vastream.core.globe import EARTH_KM, to_points
from vastream.events.places import gather_clues, locate
from vastream.events.stories import Story

Place = dict[str, Any]

_CLUES = pl.Schema({"event": pl.Int64(), "clue": pl.String(), "weight": pl.Float64()})
_POSTS_READ = 40
_FADE, _FAINTEST_CLUE = 0.8, 0.05
_NEAR_KM, _FAR_KM = 100, 1_000


def clues_of(typical: pl.DataFrame, parents: Sequence[Sequence[Story]] = ()) -> pl.DataFrame:
    """The evidence in each topic's posts, added to the fading evidence of the stories that it comes from."""
    earlier = [
        (topic, clue, weight * _FADE)
        for topic, stories in enumerate(parents)
        for story in stories
        for clue, weight in zip(story.clues, story.clue_weights, strict=True)
    ]
    found = gather_clues(
        typical.filter(pl.int_range(pl.len()).over("topic") < _POSTS_READ).select(
            "text", "lat", "lon", event="topic"
        )
    )
    return (
        pl.concat([found.select(_CLUES.names()), pl.DataFrame(earlier, _CLUES, orient="row")])
        .group_by("event", "clue")
        # Rounding hides the order in which the sum was taken.
        .agg(pl.col("weight").sum().round(6))
        .filter(pl.col("weight") >= _FAINTEST_CLUE)
        .sort("event", "clue")
    )


def verdicts(clues: pl.DataFrame) -> dict[int, Place]:
    return {row.pop("event"): row for row in locate(clues).iter_rows(named=True)}


def places_of(typical: pl.DataFrame) -> dict[int, Place]:
    return verdicts(clues_of(typical)) if typical.height else {}


def agreement(rows: Sequence[Place | None], columns: Sequence[Place | None]) -> Floats:
    """For each two places: 1 if they are the same, -1 if far apart in two countries, else or if unknown 0."""
    ours, theirs = _directions(rows), _directions(columns)
    km = EARTH_KM * np.arccos(np.clip(ours @ theirs.T, -1, 1))
    abroad = _countries(rows)[:, None] != _countries(columns)
    return np.where(km < _NEAR_KM, 1.0, np.where((km > _FAR_KM) & abroad, -1.0, 0.0))


def _directions(places: Sequence[Place | None]) -> Floats:
    degrees = [(place["lat"], place["lon"]) if place else (np.nan, np.nan) for place in places]
    return to_points(*np.array(degrees).reshape(-1, 2).T)


def _countries(places: Sequence[Place | None]) -> Any:
    return np.array([place["place"].rpartition(", ")[2] if place else "" for place in places], np.str_)
