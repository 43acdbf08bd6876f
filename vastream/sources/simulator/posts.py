"""A simulated stream of posts: planted stories and spam among everyday chatter, with a daily rhythm."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import POSTS, TIME
from vastream.core.windows import EPOCH
from vastream.sources.simulator import voices
from vastream.sources.simulator.stories import Story, generator, stories_during

START = datetime(2024, 3, 4, 12, tzinfo=UTC)
MAX_RATE = 10_000_000
MAX_BATCH = 300_000

TRUTH = pl.Schema(
    {
        "id": pl.String(),
        "title": pl.String(),
        "keywords": pl.List(pl.String),
        "place": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "born": TIME,
        "died": TIME,  # its posts come before this time
        "ending": pl.String(),  # death, merge or split
        "merged_from": pl.List(pl.String),
        "split_from": pl.String(),
    }
)

_MICROSECOND, _MINUTE, _DAY = timedelta(microseconds=1), timedelta(minutes=1), timedelta(days=1)
_YEARS = range(2002, 2261)  # an id is the post's time in nanoseconds, which has 19 digits in these years
_SWING = 0.5  # of the rate around its mean, so the busiest hour has three times the posts of the quietest
_STORY_SHARE = 0.28  # approached as stories grow many and loud
_STORY_FLOOR = 11  # posts a beat


@dataclass(frozen=True)
class Simulated:
    """Posts in time order, and what each was planted as: a story's id, "spam", or null for chatter."""

    posts: pl.DataFrame
    planted: pl.Series


@dataclass(frozen=True)
class PostSimulator:
    """The posts of any stretch of time depend on these three values alone, wherever a run begins.

    `rate` is in posts a minute: the mean over a day, and the rate at `START`. `beat` is the stories' time
    scale, about the window length at which they are best seen.

    >>> [batch.posts.height for batch in PostSimulator(rate=100).batches(end=START + timedelta(minutes=2))]
    [100, 100]
    """

    rate: float = 300_000
    seed: int = 1
    beat: timedelta = timedelta(minutes=1)

    def __post_init__(self) -> None:
        if not 0 < self.rate <= MAX_RATE:
            raise InputError(
                f"the rate is {self.rate}. Give more than 0 and at most {MAX_RATE:,} posts a minute."
            )
        if not timedelta(seconds=1) <= self.beat <= _DAY:
            raise InputError(f"the beat is {self.beat}. Give one from 1 second to 1 day.")

    def batches(self, start: datetime = START, end: datetime | None = None) -> Iterator[Simulated]:
        """The posts from `start` until before `end`, or for ever. A batch spans a beat at most."""
        _check_range(start, end)
        return self._batches(start.astimezone(UTC), end and end.astimezone(UTC))

    def truth(self, start: datetime, end: datetime) -> pl.DataFrame:
        """One row of `TRUTH` for each story alive at some time from `start` until before `end`."""
        _check_range(start, end)
        first, last = (start - START) // self.beat, (end - _MICROSECOND - START) // self.beat
        stories = self._stories(first, last) if start < end else []
        return pl.DataFrame([self._truth_row(story) for story in stories], TRUTH, orient="row")

    def _batches(self, start: datetime, end: datetime | None) -> Iterator[Simulated]:
        parts = math.ceil(self.rate * (1 + _SWING) * (self.beat / _MINUTE) / MAX_BATCH) or 1
        for index in count((start - START) // self.beat * parts):
            since, until = (START + self.beat * edge // parts for edge in (index, index + 1))
            if end and max(since, start) >= end:
                return
            if until > start:
                rng = generator(self.seed, "posts", index)
                posts = self._posts(index // parts, since, until, rng)
                posts = posts.filter(pl.col("time").is_between(start, end or until, closed="left"))
                yield Simulated(posts.select(POSTS.names()), posts["planted"])

    def _posts(self, beat: int, since: datetime, until: datetime, rng: np.random.Generator) -> pl.DataFrame:
        total = round(self._posts_before(until)) - round(self._posts_before(since))
        part = (until - since) / self.beat
        stories, campaigns = self._stories(beat, beat), voices.campaigns_during(beat, self.seed)

        weights = np.array([story.weight(beat) for story in stories])
        floor = _STORY_FLOOR * part
        spare = max(_STORY_SHARE * total - floor * len(stories), 0)
        wanted = [*(floor + spare * weights / (weights.sum() + 1))]
        wanted += [min(campaign.share * total, campaign.most * part) for campaign in campaigns]
        counts = np.diff(np.minimum(np.cumsum([0, *np.round(wanted)]), total)).astype(int).tolist()

        groups = [
            voices.story_posts(story, size, rng).with_columns(planted=pl.lit(story.id))
            for story, size in zip(stories, counts, strict=False)
        ]
        groups += [
            voices.spam_posts(campaign, size, rng).with_columns(planted=pl.lit("spam"))
            for campaign, size in zip(campaigns, counts[len(stories) :], strict=True)
        ]
        groups.append(voices.chatter_posts(since.hour, total - sum(counts), rng))
        return stamped(interleaved(groups, rng), since, until, rng)

    def _posts_before(self, time: datetime) -> float:
        """The integral of the rate since `START`, so that rounding errors never add up."""
        angle = math.tau * ((time - START) / _DAY)
        return self.rate * (_DAY / _MINUTE) / math.tau * (angle + _SWING * (1 - math.cos(angle)))

    def _stories(self, first: int, last: int) -> list[Story]:
        # A thin stream has room for fewer stories, or none of them would be seen.
        capacity = min(14, round(math.sqrt(self.rate * (self.beat / _MINUTE)) / 3))
        return stories_during(first, last, self.seed, capacity)

    def _truth_row(self, story: Story) -> tuple[object, ...]:
        city = story.strands[0].city
        place = (city.name, city.lat, city.lon) if city else (None, None, None)
        life = (START + story.born * self.beat, START + story.died * self.beat, story.ending)
        return (story.id, *voices.describe(story), *place, *life, list(story.merged_from), story.split_from)


def _check_range(start: datetime, end: datetime | None) -> None:
    for time in (start, end or start):
        if time.utcoffset() is None:
            raise InputError(f"the time {time.isoformat()} names no zone. Give it one, such as UTC.")
        if time.year not in _YEARS:
            raise InputError(
                f"cannot simulate the year {time.year}. Stay within {_YEARS[0]} to {_YEARS[-1]}."
            )
    if end and end < start:
        raise InputError(
            f"the end, {end.isoformat()}, is before the start, {start.isoformat()}. Give a later end."
        )


def interleaved(groups: list[pl.DataFrame], rng: np.random.Generator) -> pl.DataFrame:
    """Shuffles groups together but keeps the order within each, so that a repost follows its original."""
    columns = pl.Schema({"lat": pl.Float64(), "lon": pl.Float64(), "planted": pl.String()}).to_frame()
    turns = np.concatenate([np.sort(rng.random(group.height)) for group in groups])
    return pl.concat([columns, *groups], how="diagonal")[np.argsort(turns, kind="stable")]


def stamped(posts: pl.DataFrame, since: datetime, until: datetime, rng: np.random.Generator) -> pl.DataFrame:
    """Gives each post a microsecond of its own, and an id made from it."""
    size, length = posts.height, (until - since) // _MICROSECOND
    offsets = np.sort(rng.integers(length - size + 1, size=size)) + np.arange(size)
    micros = (since - EPOCH) // _MICROSECOND + offsets
    return posts.with_columns(
        id=pl.Series(micros * 1000 + rng.integers(1000, size=size)).cast(pl.String),
        time=pl.Series(micros).cast(TIME),
        source=pl.lit("simulated"),
    )
