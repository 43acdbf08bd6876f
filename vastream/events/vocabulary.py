"""The bounded set of words that a window's later stages work with, and word profiles over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from vastream.core.arrays import Bools, Floats, Ints
from vastream.events.bursts import rarest_count
from vastream.events.settings import BurstSettings
from vastream.events.tokens import Tokens

# Words that rose without bursting still help to tell which event a post belongs to.
MAX_SUPPORTING_WORDS = 3_000


@dataclass(frozen=True)
class Encoded:
    """One partition over a vocabulary. `lengths` counts each post's words, in the vocabulary or not."""

    posts: pl.DataFrame
    matrix: csr_array
    lengths: Ints
    copies: Ints
    # Where each row of the matrix stands in `posts`.
    rows: Ints

    def only(self, kept: Bools) -> "Encoded":
        at = np.flatnonzero(kept)
        return Encoded(self.posts, self.matrix[at], self.lengths[at], self.copies[at], self.rows[at])

    def originals(self) -> "Encoded":
        return self.only(self.copies > 0)


@dataclass(frozen=True)
class Profile:
    """Some originals: how many they are, and how many of them hold each word of the vocabulary."""

    counts: Floats
    size: float

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(self.counts + other.counts, self.size + other.size)

    def __mul__(self, weight: float) -> "Profile":
        return Profile(self.counts * weight, self.size * weight)

    @cached_property
    def shares(self) -> Floats:
        """Each word's share, less one post, so that no post is its own evidence."""
        return np.maximum(self.counts - 1, 0) / max(self.size, 1)


@dataclass(frozen=True)
class Vocabulary:
    """Scored words. Those `in_play`, which may enter the graph and be keywords, come first."""

    table: pl.DataFrame
    originals: int

    @classmethod
    def choose(
        cls, scored: pl.DataFrame, originals: int, remembered: pl.DataFrame, settings: BurstSettings
    ) -> "Vocabulary":
        """The words that rose most, and those `remembered` of live events, whose `keyword`s stay in play."""
        telling = scored.filter(~pl.col("stop")).select("word", "originals", "expected", "score", "bursting")
        by, reverse = ["bursting", "score", "word"], [False, False, True]
        risen = (
            telling.filter(pl.col("score") > 0)
            .top_k(settings.max_words + MAX_SUPPORTING_WORDS, by=by, reverse=reverse)
            .sort(by, descending=[True, True, False])
            .with_columns(in_play=pl.col("bursting") & (pl.int_range(pl.len()) < settings.max_words))
        )
        known = remembered.join(telling, on="word", how="left").with_columns(
            pl.col("originals", "score").fill_null(0),
            pl.col("expected").fill_null(rarest_count(originals)),
            pl.col("bursting").fill_null(False),
            in_play=pl.col("keyword") & pl.col("originals").is_not_null(),
        )
        table = (
            pl.concat([risen, known.select(risen.columns)])
            .sort("in_play", "word", descending=[True, False])
            .unique("word", keep="first", maintain_order=True)
        )
        return cls(table, originals)

    @cached_property
    def words(self) -> pl.Series:
        return self.table["word"]

    def spell(self, positions: Ints) -> list[str]:
        return [self._spellings[position] for position in positions.tolist()]

    @cached_property
    def _spellings(self) -> list[str]:
        return self.words.to_list()

    @cached_property
    def in_play(self) -> pl.DataFrame:
        return self.table.filter("in_play")

    @cached_property
    def seen(self) -> Ints:
        return self.table["originals"].to_numpy()

    @cached_property
    def usual(self) -> Floats:
        """The share of originals that each word has in ordinary times."""
        expected: Floats = self.table["expected"].to_numpy()
        return expected / max(self.originals, 1)

    def encode(self, part: Tokens) -> Encoded:
        matrix, rows = part.select(self.words), np.arange(part.posts.height)
        return Encoded(part.posts, matrix, part.lengths, part.copies, rows)

    def nothing(self) -> Profile:
        return Profile(np.zeros(len(self.words)), 0)

    def signature(self, profile: Profile) -> Floats:
        """How telling each word is of a profile, as a unit vector: frequent in it, and usually rare.

        The root lets a story's many lesser words count beside its one hashtag.
        """
        risen = np.flatnonzero(profile.shares > 2 * self.usual)
        shares = profile.shares[risen]
        signature = np.zeros(len(self.words))
        signature[risen] = np.sqrt(shares) * np.log(shares / self.usual[risen])
        return signature / max(float(np.sqrt(np.square(signature).sum())), 1e-12)

    def signatures(self, profiles: Sequence[Profile]) -> Floats:
        """One row per profile. The product of two rows is their similarity, from 0 to 1."""
        return np.array([self.signature(each) for each in profiles]).reshape(len(profiles), len(self.words))

    def keywords(self, profile: Profile, most: int) -> Ints:
        """The positions of a profile's most telling words in play, best first."""
        return strongest(self.signature(profile)[: self.in_play.height], most)


def strongest(weights: Floats, most: int) -> Ints:
    """The positions of the largest positive weights, largest first.

    >>> strongest(np.array([1.0, 0.0, 3.0, 2.0]), 2)
    array([2, 3])
    """
    positive = np.flatnonzero(weights > 0)
    return positive[np.argsort(-weights[positive], kind="stable")[:most]]
