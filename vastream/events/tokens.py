"""Posts as a sparse matrix of which words each one holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from vastream.core.arrays import Ints, positions
from vastream.events.incidence import incidence, product
from vastream.events.lexicon import stop_words
from vastream.events.pieces import cut_pieces
from vastream.events.settings import TextSettings
from vastream.events.words import split_words

# Pairs grow with the square of a post's length, and a long text's subject shows in its opening.
MAX_POST_LENGTH = 1_000
# Words are folded, so only plain ASCII can be ruled out by looking for the letters.
_FOLDED = r"[^\x00-\x7f]|&#?\w+;"


@dataclass(frozen=True)
class Tokens:
    """One partition. `matrix[i, j]` is 1 when post `i` holds `words[j]`."""

    posts: pl.DataFrame
    words: pl.Series
    matrix: csr_array
    # Per word: 0 for a stop word, else 1.
    telling: Ints
    # Per post: for an original, how many posts have its text; for a copy, 0.
    copies: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @cached_property
    def lengths(self) -> Ints:
        """Each post's number of telling words."""
        found: Ints = self.matrix @ self.telling
        return found

    def fingerprints(self) -> pl.Series:
        """Equal for posts with the same words, whatever their order, links, mentions and stop words."""
        return pl.Series(self.matrix @ (self.words.hash().to_numpy().view(np.int64) * self.telling))

    def with_copies(self, copies: pl.Series) -> "Tokens":
        return replace(self, copies=copies.to_numpy().astype(np.int64))

    def select(self, words: pl.Series) -> csr_array:
        """The matrix with these words as its columns."""
        columns = positions(self.words, words).astype(np.int32).take(self.matrix.indices)
        kept = np.flatnonzero(columns >= 0)
        starts = np.searchsorted(kept, self.matrix.indptr).astype(np.int32)
        return csr_array(
            (np.ones(len(kept), np.int32), columns[kept], starts), (self.posts.height, len(words))
        )


def tokenise(posts: pl.DataFrame, settings: TextSettings) -> Tokens:
    """Split at spaces first: the costly rules then run once per distinct piece, not once per occurrence."""
    if settings.sources:
        posts = posts.filter(pl.col("source").is_in(settings.sources))
    if settings.sample < 1:
        posts = posts.filter(pl.col("id").hash() / 2.0**64 < settings.sample)
    pieces, post_pieces = cut_pieces(_openings(posts["text"]))
    found = split_words(pieces)
    _, firsts, codes = np.unique(found["word"].hash().to_numpy(), return_index=True, return_inverse=True)
    words = found["word"].gather(firsts)
    piece_words = incidence(found["row"].to_numpy(), codes, (len(pieces), len(words)))
    telling = ~words.is_in(ignored_words(settings).implode())
    return Tokens(posts, words, product(post_pieces, piece_words), telling.to_numpy().astype(np.int64))


def rows_holding(texts: pl.Series, words: Sequence[str]) -> Ints:
    """The texts in which `tokenise` would find all the words, without reading the other words.

    >>> rows_holding(pl.Series(["SEISME!", "séismes", "un s&eacute;isme", "@seisme"]), ["seisme"]).tolist()
    [0, 2]
    """
    rows = _may_hold(texts, words[:1])
    pieces, text_pieces = cut_pieces(_openings(texts[rows]))
    likely = _may_hold(pieces, words)
    found = split_words(pieces[likely])
    held = np.ones(len(rows), bool)
    for word in words:
        held &= text_pieces[:, likely[found.filter(word=word)["row"].to_numpy()]].sum(axis=1) > 0
    return rows[held]


def ignored_words(settings: TextSettings) -> pl.Series:
    if not settings.stop_words and not settings.keep_words:
        return stop_words()
    added, kept = (
        split_words(pl.Series(words, dtype=pl.String))["word"]
        for words in (settings.stop_words, settings.keep_words)
    )
    return pl.concat([stop_words().filter(~stop_words().is_in(kept.implode())), added])


def _may_hold(texts: pl.Series, words: Sequence[str]) -> Ints:
    spelled = texts.str.contains_any(list(words), ascii_case_insensitive=True)
    return (spelled | texts.str.contains(_FOLDED)).arg_true().to_numpy().astype(np.int64)


def _openings(texts: pl.Series) -> pl.Series:
    return texts.str.head(MAX_POST_LENGTH) if (texts.str.len_bytes() > MAX_POST_LENGTH).any() else texts
