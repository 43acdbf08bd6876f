"""The checks that a candidate must pass to be an event."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import polars as pl

from vastream.core.arrays import Ints
from vastream.events.evolution import Candidate
from vastream.events.gather import Gathered
from vastream.events.settings import EventSettings
from vastream.events.vocabulary import Vocabulary

KEYWORDS = 20
# The checks look at the leading keywords only: the tail is the same for any talk about anything.
_LEADING = 10
# A word in this share of a candidate's posts is part of what they all repeat.
_REPEATED = 0.7
# A story lives on while it has a few posts, and its keywords have not become everyday words.
_SIGN_OF_LIFE_POSTS, _SIGN_OF_LIFE_RISE = 2, 2


@dataclass(frozen=True)
class Check:
    """A `value` that must be at least its `threshold`, which `setting` moves."""

    check: str
    value: float
    threshold: float
    setting: str

    @property
    def passed(self) -> bool:
        return self.value >= self.threshold


@dataclass(frozen=True, eq=False)
class Judged:
    candidate: Candidate
    # Positions in the vocabulary, most telling first.
    keywords: Ints
    checks: list[Check]
    # A story whose few posts make no event this time is still talked about.
    alive: bool

    @property
    def is_event(self) -> bool:
        return all(check.passed for check in self.checks)


def judge_all(
    candidates: list[Candidate],
    gathered: Gathered,
    authors: pl.DataFrame,
    vocabulary: Vocabulary,
    settings: EventSettings,
) -> list[Judged]:
    """Check each candidate by the posts that it gathered in the end."""
    by_topic = authors.partition_by("topic", as_dict=True)
    return [
        _judge(
            replace(candidate, now=gathered.profiles[topic]),
            gathered.lengths[topic],
            by_topic.get((topic,), authors.clear())["author"],
            vocabulary,
            settings,
        )
        for topic, candidate in enumerate(candidates)
    ]


def _judge(
    candidate: Candidate, words: int, authors: pl.Series, vocabulary: Vocabulary, settings: EventSettings
) -> Judged:
    """Check a candidate whose originals hold this many `words` in all, and come from these `authors`."""
    now, limits = candidate.now, settings.event
    signature = vocabulary.signature(now)
    keywords = vocabulary.keywords(now, KEYWORDS)
    leading = keywords[:_LEADING]
    rises = vocabulary.seen[leading] / vocabulary.originals / vocabulary.usual[leading]
    rise = np.exp(np.average(np.log(rises), weights=signature[leading])) if len(leading) else 0.0
    variety = 1 - now.counts[now.counts >= _REPEATED * now.size].sum() / max(words, 1)
    by_share = ceil(limits.min_share * vocabulary.originals)

    checks = [
        Check("Original posts", now.size, by_share, "event.min_share")
        if by_share > limits.min_posts
        else Check("Original posts", now.size, limits.min_posts, "event.min_posts"),
        Check("Rise of its keywords", float(rise), limits.min_ratio, "event.min_ratio"),
        Check("Variety of wording", float(variety), limits.min_variety, "event.min_variety"),
    ]
    if not authors.has_nulls():
        checks.append(Check("Authors", len(authors), limits.min_authors, "event.min_authors"))
    if candidate.parents:
        likeness = float((signature * vocabulary.signature(candidate.before)).sum())
        checks.append(
            Check("Likeness to its past", likeness, settings.story.min_likeness, "story.min_likeness")
        )
        alive = checks[-1].passed and now.size >= _SIGN_OF_LIFE_POSTS and rise >= _SIGN_OF_LIFE_RISE
    else:
        bursting = int(vocabulary.table["bursting"].to_numpy()[leading].sum())
        checks.append(Check("Bursting keywords", bursting, limits.min_keywords, "event.min_keywords"))
        alive = False
    return Judged(candidate, keywords, checks, alive or all(check.passed for check in checks))
