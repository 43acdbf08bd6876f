"""How common words are in ordinary language: the source of stop words, and of a first history."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import polars as pl

LEXICON_FILE = Path(__file__).with_name("lexicon.parquet")

# Frequencies are shares of running text. Rarer words than this are not listed.
RAREST = 1e-5
_STOP_FREQUENCY = 1e-3
_MARKERS_PER_LANGUAGE = 15
# Conventions of the platforms, which no language's list has at their true rate.
_PLATFORM_WORDS = ("rt", "mt", "via", "amp", "http", "https", "htt")


@cache
def _lexicon() -> pl.DataFrame:
    return pl.read_parquet(LEXICON_FILE)


@cache
def stop_words() -> pl.Series:
    """The short, most frequent words of each language, unless they mean something in English ("war", "die").

    Long frequent words are often a country's name for itself; `ordinary_counts` keeps the others quiet.

    >>> [word in stop_words() for word in ("because", "que", "und", "что", "war", "fire", "brasil")]
    [True, True, True, True, False, False, False]
    """
    length, frequency = pl.col("word").str.len_chars(), pl.col("frequency")
    english = pl.col("language") == "en"
    meaningful = _lexicon().filter(
        english, frequency.is_between(3 * RAREST, _STOP_FREQUENCY, "left"), length > 2
    )
    frequent = _lexicon().filter(frequency >= _STOP_FREQUENCY, english | (length <= 5))
    listed = frequent.join(meaningful, on="word", how="anti")["word"]
    return pl.concat([listed, pl.Series(_PLATFORM_WORDS)]).unique().sort()


@cache
def _markers() -> pl.DataFrame:
    ranked = _lexicon().filter(pl.col("frequency") > 10 * RAREST).sort("frequency", "word", descending=True)
    return ranked.group_by("language", maintain_order=True).head(_MARKERS_PER_LANGUAGE)


@lru_cache(maxsize=8)
def _words_of(languages: tuple[str, ...]) -> pl.DataFrame:
    """With each `language` as its position among these."""
    position = pl.col("language").cast(pl.String).cast(pl.Enum(languages), strict=False).to_physical()
    return _lexicon().with_columns(position).drop_nulls("language")


def ordinary_counts(counts: pl.DataFrame) -> pl.Series:
    """How often each `word` would occur in ordinary text with the same mix of languages as these `originals`.

    A language's amount of text is read off its most frequent words: by their median, since neighbouring
    languages share some of them.
    """
    amounts = (
        _markers()
        .join(counts, on="word", how="left")
        .group_by("language")
        .agg(amount=(pl.col("originals").fill_null(0) / pl.col("frequency")).median())
        .filter(pl.col("amount") > 0)
        .sort("language")
    )
    spoken = _words_of(tuple(amounts["language"]))
    listed = spoken.join(counts.select("word").with_row_index(), on="word", maintain_order="left")
    expected = listed["frequency"] * amounts["amount"].gather(listed["language"])
    return pl.Series(
        np.bincount(listed["index"].to_numpy(), expected.to_numpy(), counts.height), dtype=pl.Float64
    )
