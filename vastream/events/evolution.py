"""From clusters and live stories to candidate events: births, continuations, splits and merges.

This is task 2 of the VAStream paper. Similarity is that of the posts' word profiles, not of the graphs,
since a story's small graph changes from one window to the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from vastream.core.arrays import Bools, Floats
from vastream.events.gather import Gathered, Rule
from vastream.events.settings import EventSettings, StorySettings
from vastream.events.stories import Story, recall
from vastream.events.vocabulary import Profile, Vocabulary
from vastream.events.whereabouts import agreement, places_of

_MIN_SEED_POSTS = 3
# Two clusters this similar are pieces of one story.
_PIECES_ABOVE = 0.4
# A candidate is part of another when that one fits this share of its posts, and they are not quite unlike.
_SHARED_POSTS, _SHARED_ABOVE = 0.55, 0.15
# What similarity is multiplied by for two candidates in one place, and for two that are far apart.
_IN_ONE_PLACE, _FAR_APART = 1.5, 0.5
# A cluster placed with more confidence than this continues no story far away, however alike they are.
_SURELY_THERE = 0.5
# A part needs this share of its story's posts to split off.
_LEAST_PART = 0.2


@dataclass(frozen=True, eq=False)
class Candidate:
    """What may be an event in this window."""

    now: Profile
    before: Profile
    place: dict[str, Any] | None
    # The stories that it comes from, weightiest first. A new one has none.
    parents: tuple[Story, ...] = ()
    # The clusters of the graph that it grew from.
    clusters: tuple[int, ...] = ()

    def __add__(self, other: "Candidate") -> "Candidate":
        parents = sorted(dict.fromkeys(self.parents + other.parents), key=lambda story: -story.size)
        larger, smaller = sorted((self, other), key=lambda each: -each.profile.size)
        place = larger.place or smaller.place
        return Candidate(
            self.now + other.now,
            self.before + other.before,
            place,
            tuple(parents),
            self.clusters + other.clusters,
        )

    @property
    def profile(self) -> Profile:
        return self.now + self.before


def propose(
    clustered: Gathered, stories: list[Story], vocabulary: Vocabulary, settings: EventSettings
) -> list[Candidate]:
    """One candidate for each story, or one for each of its parts; and one for each cluster that is new."""
    seeds = _seeds(clustered, vocabulary)
    live = [
        Candidate(vocabulary.nothing(), before, story.place, (story,))
        for story, before in zip(stories, recall(stories, vocabulary), strict=True)
    ]
    claimed: dict[Candidate, list[Candidate]] = {each: [] for each in live}
    new = []
    confidence = np.array([seed.place["place_confidence"] if seed.place else 0 for seed in seeds])
    elsewhere = _apart(seeds, live) & (confidence[:, None] > _SURELY_THERE)
    similarities = _similarity(seeds, live, vocabulary) * ~elsewhere
    for seed, similarity in zip(seeds, similarities, strict=True):
        if similarity.max(initial=0) >= settings.story.continue_above:
            claimed[live[similarity.argmax()]].append(seed)
        else:
            new.append(seed)
    return [part for story, its in claimed.items() for part in _parts(story, its, vocabulary, settings)] + new


def rule_of(candidates: list[Candidate], vocabulary: Vocabulary, settings: EventSettings) -> Rule:
    """The rule that gives posts to these candidates."""
    now, before = [each.now for each in candidates], [each.before for each in candidates]
    return Rule.of_profiles(now, before, vocabulary, settings.event.min_fit)


def merge(
    candidates: list[Candidate], gathered: Gathered, vocabulary: Vocabulary, settings: StorySettings
) -> list[Candidate]:
    """Join the candidates that, with the posts they gathered, are alike or mostly claim the same posts.

    Stories far apart are never joined. A quiet one that only caught the posts of its like elsewhere sits the
    window out, so that a new flood does not take the id and the place of an old one.
    """
    candidates = [replace(each, now=now) for each, now in zip(candidates, gathered.profiles, strict=True)]
    similarity = _similarity(candidates, candidates, vocabulary)
    shared = gathered.shared / (gathered.shared.diagonal()[:, None] + _MIN_SEED_POSTS)
    same = (similarity >= settings.merge_above) | ((shared >= _SHARED_POSTS) & (similarity >= _SHARED_ABOVE))
    apart = _apart(candidates, candidates)
    clustered = np.array([bool(each.clusters) for each in candidates], np.bool_)
    kept = np.flatnonzero(clustered | ~(same & apart & clustered).any(axis=1))
    return _join([candidates[index] for index in kept], (same & ~apart)[np.ix_(kept, kept)])


def _seeds(clustered: Gathered, vocabulary: Vocabulary) -> list[Candidate]:
    """The clusters with their posts. Clustering cuts a large story into pieces, which are joined here."""
    places = places_of(clustered.typical)
    seeds = [
        Candidate(now, vocabulary.nothing(), places.get(cluster), clusters=(cluster,))
        for cluster, now in enumerate(clustered.profiles)
        if now.size >= _MIN_SEED_POSTS
    ]
    return _join(seeds, _similarity(seeds, seeds, vocabulary) >= _PIECES_ABOVE)


def _parts(
    story: Candidate, seeds: list[Candidate], vocabulary: Vocabulary, settings: EventSettings
) -> list[Candidate]:
    """The story with its seeds: as one candidate, or as several when large seeds have little in common."""
    least = max(2 * settings.event.min_posts, _LEAST_PART * sum(seed.now.size for seed in seeds))
    large = [seed for seed in seeds if seed.now.size >= least]
    if len(large) > 1:
        large = _join(large, _similarity(large, large, vocabulary) >= settings.story.split_below)
    if len(large) < 2:
        return [sum(seeds, story)]
    # Each remembered word goes to the part that uses it most, or the shared past would merge them again.
    owner = np.array([part.now.shares for part in large]).argmax(axis=0)
    total = sum(part.now.size for part in large)
    return [
        replace(
            part,
            before=Profile(story.before.counts * (owner == index), story.before.size)
            * (part.now.size / total),
            parents=story.parents,
        )
        for index, part in enumerate(large)
    ]


def _closeness(rows: Sequence[Candidate], columns: Sequence[Candidate]) -> Floats:
    agreed = agreement([each.place for each in rows], [each.place for each in columns])
    return np.where(agreed > 0, _IN_ONE_PLACE, np.where(agreed < 0, _FAR_APART, 1))


def _apart(rows: Sequence[Candidate], columns: Sequence[Candidate]) -> Bools:
    return _closeness(rows, columns) < 1


def _similarity(rows: Sequence[Candidate], columns: Sequence[Candidate], vocabulary: Vocabulary) -> Floats:
    """Alike in words; more so in one place, and less so far apart, where two floods are two stories."""
    ours = vocabulary.signatures([each.profile for each in rows])
    theirs = ours if columns is rows else vocabulary.signatures([each.profile for each in columns])
    return ours @ theirs.T * _closeness(rows, columns)


def _join(candidates: list[Candidate], same: Bools) -> list[Candidate]:
    if not candidates:
        return []
    count, labels = connected_components(same, directed=False)
    groups = [[candidates[index] for index in np.flatnonzero(labels == label)] for label in range(count)]
    return [sum(group[1:], group[0]) for group in groups]
