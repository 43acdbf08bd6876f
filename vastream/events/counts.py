"""The two counting sketches: words, then pairs among the few words that matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array, triu

from vastream.events.lexicon import ordinary_counts
from vastream.events.tokens import Tokens
from vastream.events.vocabulary import Encoded

_WORD_COUNTS = pl.Schema(
    {"word": pl.String(), "posts": pl.Int64(), "originals": pl.Int64(), "stop": pl.Boolean()}
)


@dataclass(frozen=True)
class Counted:
    """How many posts and originals there are, in all and with each word. The words are in no fixed order."""

    posts: int
    originals: int
    words: pl.DataFrame

    @cached_property
    def ordinary(self) -> pl.Series:
        """How many originals each word would have in ordinary language. A sweep's candidates share it."""
        return ordinary_counts(self.words.select("word", "originals"))


class WordCounts:
    def create(self, part: Tokens) -> Counted:
        original = part.copies > 0
        words = {
            "word": part.words,
            "posts": np.bincount(part.matrix.indices, minlength=len(part.words)),
            "originals": original.astype(np.int64) @ part.matrix,
            "stop": part.telling == 0,
        }
        return Counted(len(original), int(original.sum()), pl.DataFrame(words, _WORD_COUNTS))

    def combine(self, results: Sequence[Counted]) -> Counted:
        if len(results) == 1:
            return results[0]
        words = (
            pl.concat([_WORD_COUNTS.to_frame(), *(each.words for each in results)])
            .group_by("word")
            .agg(pl.col("posts", "originals").sum(), pl.col("stop").first())
        )
        return Counted(sum(each.posts for each in results), sum(each.originals for each in results), words)


@dataclass(frozen=True)
class PairCounts:
    """In how many posts each two of the vocabulary's first `words` meet, as an upper triangle."""

    words: int

    def create(self, part: Encoded) -> csr_array:
        held = part.matrix[:, : self.words]
        return triu(held.T @ held, k=1, format="csr")

    def combine(self, results: Sequence[csr_array]) -> csr_array:
        return sum(results, csr_array((self.words, self.words), dtype=np.int32))
