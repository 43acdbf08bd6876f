"""The events of a period, ranked and filtered by region and keyword (VAStream paper, T1 and T1.1)."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import polars as pl

from vastream.core.errors import InputError
from vastream.events.explain import as_words
from vastream.events.places.gazetteer import load_gazetteer
from vastream.tasks.moments import Moment, kept

UNPLACED = "No known place"
# A selected event is still found this many windows after it was last seen.
_LOOK_BACK = 1_000
_TITLE_WORDS = 10
# A title follows the story as it moves on: each earlier window counts this much less.
_FADE = 0.6
_COUNTRY = pl.col("place").str.split(", ").list.last().fill_null(UNPLACED)

# A row of the events table, as last seen, with `now`: whether that was in the window in view.
Event = dict[str, Any]


@dataclass(frozen=True)
class Filter:
    # How many windows, ending with the one in view.
    period: int = 12
    # A country, `UNPLACED`, or a box as "west,south,east,north". Empty means anywhere.
    region: str = ""
    # Each word must begin one of the event's keywords, or a word of its place.
    words: str = ""


@kept
def events(moment: Moment, only: Filter) -> pl.DataFrame:
    """One row an event, as last seen: those of this window by score, then earlier ones, latest first.

    `seen` and `trend` list its windows in the period, and its posts in each. `title` has its leading
    recent keywords, which change less from window to window than its `keywords` do.
    """
    return narrowed(_period(moment, only.period), only.region, only.words)


def narrowed(found: pl.DataFrame, region: str, words: str) -> pl.DataFrame:
    """Those events that pass a `Filter`'s region and words. `said` holds all their keywords."""
    if region:
        found = found.filter(inside(region))
    if words.strip():
        found = mentioning(found, as_words(words) or words.lower().split())
    return found


def lives(sightings: pl.LazyFrame) -> pl.LazyFrame:
    """Each event over all its windows, in the words of the busiest, which begins at its `peak`."""
    peak = pl.col("posts").arg_max()
    return sightings.group_by("event_id").agg(
        pl.col("keywords", "headline").get(peak),
        pl.sum("posts"),
        pl.col("place", "lat", "lon").drop_nulls().last(),
        pl.last("born", "similar_id", "similar_window", "similarity"),
        peak=pl.col("window_start").get(peak),
        start=pl.min("window_start"),
        end=pl.max("window_end"),
        seen="window_start",
        trend="posts",
        said=pl.col("keywords").list.join(" ").str.join(" "),
    )


def regions(moment: Moment, period: int) -> list[str]:
    """The countries that have an event in the period."""
    countries = _period(moment, period).select(_COUNTRY.unique()).to_series()
    return sorted(countries, key=lambda name: (name == UNPLACED, name))


def check_region(region: str) -> None:
    """For a filter that is kept, where a slip would match nothing for ever."""
    known = [each.rpartition(", ")[2] for each in (*load_gazetteer().countries(), UNPLACED)]
    if not box(region) and region not in known:
        meant = load_gazetteer().country_called(region.lower()) or region.title()
        close = "".join(f" Did you mean {each}?" for each in get_close_matches(meant, known, 1, 0.8))
        raise InputError(
            f'"{region[:80]}" is no country, and no box as WEST,SOUTH,EAST,NORTH.{close} '
            "For a town, give its name as a word."
        )


@kept
def chosen(moment: Moment, only: Filter, event_id: str) -> Event | None:
    """The event of this id, filtered out or not. Without an id, the first of the list."""
    found = _period(moment, only.period).filter(event_id=event_id) if event_id else events(moment, only)
    if event_id and found.is_empty():
        found = moment.table("events", _LOOK_BACK, event_id=[event_id]).tail(1)
        found = found.with_columns(now=False, title="keywords")
    return found.row(0, named=True) if found.height else None


def keyword_weights(sightings: pl.LazyFrame) -> pl.LazyFrame:
    """The `weight` of each `word` of each event over its windows: more for busy windows and high ranks."""
    ranks = pl.int_ranges(pl.col("keywords").list.len())
    return (
        sightings.select("event_id", "posts", word="keywords", rank=ranks)
        .explode("word", "rank")
        .group_by("event_id", "word")
        .agg(weight=(pl.col("posts") / (pl.col("rank") + 3)).sum().round(6))
    )


def name(keywords: list[str], count: int = 3) -> str:
    """The leading keywords, passing over hashtags that only run others together.

    >>> name(["lac", "lacmegantic", "megantic", "train"])
    'lac · megantic · train'
    """

    def is_compound(word: str) -> bool:
        return sum(each in word for each in keywords if each != word and len(each) > 2) > 1

    return " · ".join(sorted(keywords, key=is_compound)[:count])


def box(region: str) -> tuple[float, float, float, float] | None:
    """
    >>> box("-10,35,30.5,60"), box("Peru")
    ((-10.0, 35.0, 30.5, 60.0), None)
    """
    try:
        west, south, east, north = map(float, region.split(","))
    except ValueError:
        return None
    return (west, south, east, north) if all(abs(x) <= 360 for x in (west, south, east, north)) else None


@kept
def _period(moment: Moment, period: int) -> pl.DataFrame:
    sightings = moment.table("events", period).lazy()
    age = pl.int_range(pl.len()).reverse().over("event_id")
    titles = (
        keyword_weights(sightings.with_columns(pl.col("posts") * _FADE**age))
        .sort("weight", "word", descending=[True, False])
        .group_by("event_id")
        .agg(title=pl.col("word").head(_TITLE_WORDS))
    )
    return (
        sightings.group_by("event_id")
        .agg(pl.all().last(), seen="window_start", trend="posts", said=pl.col("keywords").list.join(" "))
        .with_columns(pl.col("said").list.join(" "), now=pl.col("window_start") == moment.window.start)
        .join(titles, on="event_id")
        .sort("window_start", "score", "event_id", descending=[True, True, False])
        .collect()
    )


def inside(region: str) -> pl.Expr:
    if (edges := box(region)) is None:
        return _COUNTRY.eq(region)
    west, south, east, north = edges
    # Measured eastwards, so that a box may cross the date line.
    width = east - west if east >= west else east - west + 360
    return pl.col("lat").is_between(south, north) & ((pl.col("lon") - west) % 360 <= width)


def mentioning(found: pl.DataFrame, words: list[str]) -> pl.DataFrame:
    place = pl.col("place").fill_null("").str.normalize("NFKD").str.replace_all(r"\p{M}", "")
    text = pl.concat_str("said", place.str.to_lowercase(), separator=" ")
    return found.filter(text.str.contains(rf"\b{pl.escape_regex(word)}") for word in words)
