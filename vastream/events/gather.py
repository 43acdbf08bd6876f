"""The sketch that gives each post to the topic that it fits best, or to none.

A topic is a cluster of the graph or a candidate event. Scores are whole numbers, so that they add up to
exactly the same however the posts are partitioned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from vastream.core.arrays import Floats, Ints
from vastream.events.incidence import incidence, product
from vastream.events.vocabulary import Encoded, Profile, Vocabulary

TYPICAL_POSTS = 100
# Authors are counted up to this many.
MAX_AUTHORS = 50

_PER_NAT = 1_000
# The share of a post's words that are about its subject; the rest are everyday words.
_ON_TOPIC = 0.3
_TYPICAL = pl.Schema(
    {
        "topic": pl.Int64(),
        "fit": pl.Float64(),
        "copies": pl.Int64(),
        "id": pl.String(),
        "time": pl.Datetime("us", "UTC"),
        "text": pl.String(),
        "author": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
    }
)


@dataclass(frozen=True)
class Rule:
    """A post's score for a topic: its words' `weights`, the topic's `bias`, and `per_word` for its length."""

    weights: csr_array
    bias: Ints
    per_word: int = 0

    @classmethod
    def of_clusters(cls, clusters: Sequence[Sequence[int]], vocabulary: Vocabulary) -> "Rule":
        """A post fits a cluster when it holds two of its words."""
        words = np.array([word for cluster in clusters for word in cluster], np.int64)
        topics = np.repeat(np.arange(len(clusters)), [len(cluster) for cluster in clusters])
        held = incidence(words, topics, (len(vocabulary.words), len(clusters)))
        return cls(held.astype(np.int32) * _PER_NAT, np.full(len(clusters), -_PER_NAT))

    @classmethod
    def of_profiles(
        cls, present: Sequence[Profile], past: Sequence[Profile], vocabulary: Vocabulary, min_fit: float
    ) -> "Rule":
        """A post fits a topic that explains its words better than everyday talk does (naive Bayes)."""
        taken = sum(present, vocabulary.nothing())
        others = max(vocabulary.originals - taken.size, vocabulary.originals / 10, 1)
        weights = np.zeros((len(present), len(vocabulary.words)), np.int32)
        for row, now, before in zip(weights, present, past, strict=True):
            lift = (now + before).shares / vocabulary.usual
            risen = np.flatnonzero(lift > 2)
            row[risen] = _whole(np.log1p(lift[risen] * _ON_TOPIC / (1 - _ON_TOPIC)))
        odds = np.array([(each.size + 1) / others for each in present])
        return cls(
            csr_array(weights.T), _whole(np.log(odds) - min_fit), round(np.log(1 - _ON_TOPIC) * _PER_NAT)
        )

    def assign(self, part: Encoded) -> "Assigned":
        fits = product(part.matrix, self.weights)
        fits.data += self.bias[fits.indices] + np.repeat(part.lengths * self.per_word, np.diff(fits.indptr))
        np.maximum(fits.data, 0, out=fits.data)
        fits.eliminate_zeros()
        posts, topics = np.flatnonzero(np.diff(fits.indptr)), max(fits.shape[1], 1)
        best = np.maximum.reduceat(fits.data.astype(np.int64) * topics + fits.indices, fits.indptr[posts])
        return Assigned(part, fits, posts, best % topics, best // topics)


@dataclass(frozen=True)
class Assigned:
    """One partition's positive scores by topic; and the `posts` that have any, with their best."""

    part: Encoded
    fits: csr_array
    posts: Ints
    topics: Ints
    scores: Ints


@dataclass(frozen=True)
class Gathered:
    """What each topic's originals are like."""

    counts: Ints
    # `shared[i, j]` originals of topic `i` fit topic `j` too; the diagonal holds the topics' sizes.
    shared: Ints
    # The number of words in each topic's originals.
    lengths: Ints
    typical: pl.DataFrame

    @cached_property
    def profiles(self) -> list[Profile]:
        sizes = self.shared.diagonal()
        return [
            Profile(row.astype(np.float64), float(size)) for row, size in zip(self.counts, sizes, strict=True)
        ]


@dataclass(frozen=True)
class Gather:
    rule: Rule

    def create(self, assigned: Assigned) -> Gathered:
        part, original = assigned.part, assigned.part.copies[assigned.posts] > 0
        posts, topics, scores = assigned.posts[original], assigned.topics[original], assigned.scores[original]
        members = incidence(topics, posts, assigned.fits.shape[::-1]).astype(np.int32)
        # Posts are in time order, so the earlier of two equal fits is kept here as in `combine`.
        best = _leaders(topics, scores, members.indptr)
        typical = part.posts[part.rows[posts[best]]].with_columns(
            topic=topics[best], fit=scores[best] / _PER_NAT, copies=part.copies[posts[best]]
        )
        fits = assigned.fits
        shared = members @ csr_array((np.ones(fits.nnz, np.int32), fits.indices, fits.indptr), fits.shape)
        counts = (members @ part.matrix).toarray()
        return Gathered(counts, shared.toarray(), members @ part.lengths, typical.select(_TYPICAL.names()))

    def combine(self, results: Sequence[Gathered]) -> Gathered:
        if len(results) == 1:
            return results[0]
        words, topics = self.rule.weights.shape
        typical = pl.concat([_TYPICAL.to_frame(), *(each.typical for each in results)])
        return Gathered(
            sum((each.counts for each in results), np.zeros((topics, words), np.int64)),
            sum((each.shared for each in results), np.zeros((topics, topics), np.int64)),
            sum((each.lengths for each in results), np.zeros(topics, np.int64)),
            _first(
                typical.sort("topic", "fit", "time", "id", descending=[False, True, False, False]),
                TYPICAL_POSTS,
            ),
        )


class Members:
    """Every post of each topic, copies included, and the first of its authors."""

    def create(self, assigned: Assigned) -> tuple[pl.DataFrame, pl.DataFrame]:
        part, posts = assigned.part, assigned.posts
        members = part.posts.select("time", "id", "author")[part.rows[posts]].with_columns(
            topic=assigned.topics
        )
        authors = members.filter(part.copies[posts] > 0).select("topic", "author")
        return members.select("topic", "time", "id"), _few_authors(authors)

    def combine(
        self, results: Sequence[tuple[pl.DataFrame, pl.DataFrame]]
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        nothing = _TYPICAL.to_frame()
        members = pl.concat([nothing.select("topic", "time", "id"), *(each[0] for each in results)])
        authors = pl.concat([nothing.select("topic", "author"), *(each[1] for each in results)])
        return members.sort("time", "id"), _few_authors(authors)


def _leaders(topics: Ints, scores: Ints, starts: Ints) -> Ints:
    """The positions of each topic's highest scores. `starts` is where each topic begins once sorted."""
    order = np.argsort(((topics << 24) - scores << 24) + np.arange(len(topics)))
    return order[np.arange(len(order)) - starts[topics[order]] < TYPICAL_POSTS].astype(np.int64)


def _first(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    return rows.filter(pl.int_range(pl.len()).over("topic") < most)


def _few_authors(authors: pl.DataFrame) -> pl.DataFrame:
    few = authors.group_by("topic").agg(pl.col("author").unique().bottom_k(MAX_AUTHORS))
    return few.explode("author").sort("topic", "author")


def _whole(nats: Floats) -> Ints:
    return np.rint(nats * _PER_NAT).astype(np.int64)
