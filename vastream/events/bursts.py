"""Each word and pair against its own history, by divergence (VAStream paper, section 4.1).

Shares of the window's originals are compared, never counts, so the day's swing in volume is no burst. History
ages by the windows seen, not by the clock, so a gap does not erase it.
"""

from dataclasses import dataclass

import polars as pl

from vastream.events.lexicon import RAREST
from vastream.events.settings import BurstSettings

MAX_REMEMBERED = 100_000

# Until there is a history, ordinary language stands in for it, but a stream's habits may be far from that.
# So every word is at first given this many times its ordinary share, and that doubt weighs as one window.
_DOUBT = 5.0
_WORDS_PER_POST = 12


def divergence(count: pl.Expr, expected: pl.Expr) -> pl.Expr:
    """The Kullback-Leibler divergence of a Poisson count from its expectation, in nats; 0 unless it rose."""
    return pl.when(count > expected).then(count * (count / expected).log() - count + expected).otherwise(0.0)


def rarest_count(originals: int) -> float:
    """The least that any word is expected: a word never seen before is rare, not impossible."""
    return max(originals, 1) * _WORDS_PER_POST * RAREST


@dataclass(frozen=True)
class History:
    """Fading counts of words, or of pairs, in originals that belonged to no event."""

    # `key` and `count`
    counts: pl.DataFrame
    originals: float = 0.0
    windows: float = 0.0

    @classmethod
    def load(cls, table: pl.DataFrame | None) -> "History":
        if table is None:
            return cls(pl.DataFrame(schema={"key": pl.String, "count": pl.Float64}))
        return cls(table[2:], *table["count"][:2])

    def save(self) -> pl.DataFrame:
        """One table, whose first two rows hold the totals."""
        totals = pl.DataFrame({"key": ["(originals)", "(windows)"], "count": [self.originals, self.windows]})
        return pl.concat([totals, self.counts])

    def shares(self, keys: pl.Series) -> pl.Series:
        found = keys.to_frame("key").join(self.counts, on="key", how="left", maintain_order="left")
        return found["count"].fill_null(0) / max(self.originals, 1)

    def after(self, keys: pl.Series, counts: pl.Series, originals: int, half_life: int) -> "History":
        """The history with one more window, without its rarest keys once there are too many."""
        fade, count = 0.5 ** (1 / half_life), pl.col("count")
        seen = pl.DataFrame({"key": keys, "new": counts}).filter(pl.col("new") > 0)
        merged = self.counts.join(seen, on="key", how="full", coalesce=True).select(
            "key", count.fill_null(0) * fade + pl.col("new").fill_null(0)
        )
        # Dropping by value, ties and all, keeps the result independent of the rows' order.
        floor = count.top_k(MAX_REMEMBERED + 1).min() if merged.height > MAX_REMEMBERED else 0.1
        return History(
            merged.filter(count > floor), self.originals * fade + originals, self.windows * fade + 1
        )


def score_words(
    words: pl.DataFrame, ordinary: pl.Series, originals: int, history: History, settings: BurstSettings
) -> pl.DataFrame:
    """The counts, with each word's `expected` originals, `ratio`, `score` and whether it is `bursting`."""
    ordinary = ordinary.clip(rarest_count(originals))
    usual = history.shares(words["word"]) * originals
    doubt = ordinary * (1 + (_DOUBT - 1) / (1 + history.windows) ** 2)
    scored = score(words.with_columns(expected=pl.max_horizontal(usual, doubt)), settings)
    return scored.with_columns(pl.col("bursting") & ~pl.col("stop"))


def score(counts: pl.DataFrame, settings: BurstSettings) -> pl.DataFrame:
    """Add `ratio`, `score` and `bursting` to the `originals` and `expected` of words or pairs."""
    count, expected = pl.col("originals"), pl.col("expected")
    return counts.with_columns(ratio=count / expected, score=divergence(count, expected)).with_columns(
        bursting=(count >= settings.min_posts)
        & (pl.col("ratio") >= settings.min_ratio)
        & (pl.col("score") >= settings.min_score)
    )
