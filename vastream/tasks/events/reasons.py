"""The counts and scores behind a window's events (VAStream paper, T3 and T4), and behind any word."""

import math

import polars as pl

from vastream.events.explain import Verdict, as_words, why
from vastream.tasks.moments import Moment, kept

MAX_TYPED_WORDS = 4
EARLIER_WINDOWS = 3
_KEYWORDS = 10
_DROPPED_LATE = ("copies", "steady", "weak", "crowded", "unlinked", "scattered", "rejected")


@kept
def verdicts(moment: Moment, typed: str) -> list[Verdict]:
    """Why each of the first few typed words is, or is not, part of an event."""
    words = as_words(typed)[:MAX_TYPED_WORDS] or [typed.strip()]
    scored, checks = moment.table("words", word=words), moment.table("checks")
    return [why(word, scored, checks, moment.settings) for word in words]


@kept
def passed_over(moment: Moment) -> list[str]:
    """The words of highest divergence that belong to no event."""
    dropped = moment.table("words", stage=_DROPPED_LATE).filter(pl.col("ratio") > 1)
    return dropped.sort("score", "word", descending=[True, False])["word"].head(_KEYWORDS).to_list()


def remedy(verdict: Verdict, moment: Moment) -> str | None:
    """A value of the verdict's setting that lets the word pass the stage that dropped it, if one is known."""
    setting = next((each for each in moment.settings.describe() if each.key == verdict.setting), None)
    if setting is None:
        return None
    if setting.key == "text.keep_words" and verdict.word not in moment.settings.text.stop_words:
        return ",".join([*setting.value, verdict.word])
    failed = next((each for each in verdict.checks if each.setting == setting.key and not each.passed), None)
    if failed is None:
        return None
    # That check is in posts, and its setting is a share.
    whole = moment.table("summary")["originals"][0] if setting.key == "event.min_share" else 1
    value = int(failed.value) if setting.type is int else _rounded_down(failed.value / whole)
    return str(value) if value >= setting.low else None


def word_history(moment: Moment, word: str, period: int) -> pl.DataFrame:
    """A word's counts in each window of the period. Where it was in fewer than two posts they are null."""
    counts = moment.table("words", period, word=[word]).drop("window_end")
    windows = moment.table("summary", period).select("window_start", "window_end")
    return windows.join(counts, on="window_start", how="left", maintain_order="left")


def keyword_changes(moment: Moment, event_id: str) -> pl.DataFrame:
    """The originals with each of an event's keywords: now, `expected`, and in `earlier` windows."""
    words = moment.table("keywords").filter(event_id=event_id).head(_KEYWORDS).select("word")
    counts = moment.table("words", EARLIER_WINDOWS + 1, word=words["word"].to_list())
    windows = max(moment.table("summary", EARLIER_WINDOWS + 1).height - 1, 1)
    now = pl.col("window_start") == moment.window.start
    earlier = counts.lazy().filter(~now).group_by("word").agg(earlier=pl.sum("originals") / windows)
    return (
        words.lazy()
        .join(counts.lazy().filter(now), on="word", maintain_order="left")
        .join(earlier, on="word", how="left", maintain_order="left")
        .select("word", "originals", pl.col("earlier").fill_null(0), "expected", "ratio", "score")
        .collect()
    )


def pairs_between(moment: Moment, low: int, high: int) -> pl.DataFrame:
    """The stored pairs that occur in `low` to `high` originals, most frequent first."""
    return moment.table("pairs").filter(pl.col("originals").is_between(low, high))


def near_misses(moment: Moment) -> pl.DataFrame:
    """The first failed check of each candidate that is no event, nearest to passing first."""
    failed = moment.table("checks").filter(~pl.col("passed"), pl.col("keywords").list.len() > 0)
    return (
        failed.with_columns(failures=pl.len().over("candidate"))
        .unique("candidate", keep="first")
        .sort("failures", -pl.col("value") / pl.col("threshold"), "candidate")
        .select("keywords", "check", "value", "threshold", "setting", "failures")
    )


def _rounded_down(value: float) -> float:
    """
    >>> _rounded_down(3.789), _rounded_down(0.01234), _rounded_down(0)
    (3.7, 0.012, 0)
    """
    if value <= 0:
        return 0
    digits = 1 - math.floor(math.log10(value))
    return round(math.floor(value * 10.0**digits) / 10.0**digits, digits)
