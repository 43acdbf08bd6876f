"""Why a word is, or is not, part of an event: the stages that it passed, and the one that dropped it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from vastream.events.checks import Check
from vastream.events.settings import BurstSettings, EventSettings
from vastream.events.tokens import ignored_words
from vastream.events.words import split_words


@dataclass(frozen=True)
class Stage:
    title: str
    reason: str
    # The setting that would let the word through, if there is one.
    setting: str | None = None


# In the order in which a word meets them.
STAGES = {
    "not_a_word": Stage(
        "Tokens", "is not read as a word: links, mentions, numbers, emoji and single letters are not."
    ),
    "stop": Stage("Stop words", "is a stop word.", "text.keep_words"),
    "absent": Stage("Counting", "is in fewer than two of this window's posts."),
    "copies": Stage("Copies", "is mostly in reposts and copies, which count once.", "burst.min_posts"),
    "rare": Stage("Counting", "is in too few original posts.", "burst.min_posts"),
    "steady": Stage("Burst", "is not far enough above its usual share of posts.", "burst.min_ratio"),
    "weak": Stage("Burst", "rose, but by too few posts to rule out chance.", "burst.min_score"),
    "crowded": Stage("Graph", "burst, but stronger words filled the graph.", "burst.max_words"),
    "unlinked": Stage("Graph", "burst, but no pair with another bursting word did.", "graph.min_lift"),
    "scattered": Stage("Clusters", "is in a cluster whose posts were too few, or fit other events better."),
    "rejected": Stage("Event checks", "belongs to a candidate that failed a check."),
    "minor": Stage("Keywords", "belongs to an event, but is not one of its keywords."),
    "event": Stage("Event", "is a keyword of an event."),
}


@dataclass(frozen=True)
class Verdict:
    word: str
    stage: Stage
    # Each score that the word or its candidate was held to, against its threshold.
    checks: list[Check]
    event_id: str | None = None
    # The setting that decided, if one did.
    setting: str | None = None

    @property
    def sentence(self) -> str:
        return f"“{self.word}” {self.stage.reason}"


def early_stage(settings: BurstSettings) -> pl.Expr:
    """The stage that dropped a scored word that did not enter the graph."""
    few = pl.col("originals") < settings.min_posts
    stages = {
        "stop": pl.col("stop"),
        "copies": few & (pl.col("posts") >= settings.min_posts),
        "rare": few,
        "steady": pl.col("ratio") < settings.min_ratio,
        "weak": pl.col("score") < settings.min_score,
    }
    return pl.coalesce(
        *(pl.when(dropped).then(pl.lit(name)) for name, dropped in stages.items()), pl.lit("crowded")
    )


def as_words(text: str) -> list[str]:
    """What a person typed, as detection reads it.

    >>> as_words("#Séisme  Lima")
    ['seisme', 'lima']
    """
    words = split_words(pl.Series(text.split(), dtype=pl.String))
    return words.sort("row", maintain_order=True)["word"].unique(maintain_order=True).to_list()


def why(word: str, words: pl.DataFrame, checks: pl.DataFrame, settings: EventSettings) -> Verdict:
    """Explain one of `as_words`, from one window's `words` and `checks` tables."""
    scored = words.filter(pl.col("word") == word).to_dicts()
    if not scored:
        unread = (
            "not_a_word"
            if not as_words(word)
            else "stop"
            if word in ignored_words(settings.text)
            else "absent"
        )
        return Verdict(word, STAGES[unread], [], setting=_setting(word, STAGES[unread], settings))
    row, stage = scored[0], STAGES[scored[0]["stage"]]
    of_candidate = [
        Check(*values)
        for values in checks.filter(pl.col("candidate").eq_missing(row["candidate"]))
        .select("check", "value", "threshold", "setting")
        .iter_rows()
    ]
    failed = next((check.setting for check in of_candidate if not check.passed), None)
    held_to = [] if row["stage"] == "stop" else _word_checks(row, settings.burst) + of_candidate
    return Verdict(word, stage, held_to, row["event_id"], failed or _setting(word, stage, settings))


def _setting(word: str, stage: Stage, settings: EventSettings) -> str | None:
    """`text.keep_words` takes back built-in stop words only, not those that a person added."""
    added = stage == STAGES["stop"] and word in as_words(" ".join(settings.text.stop_words))
    return "text.stop_words" if added else stage.setting


def _word_checks(row: Mapping[str, Any], settings: BurstSettings) -> list[Check]:
    return [
        Check("Originals with the word", row["originals"], settings.min_posts, "burst.min_posts"),
        Check("Rise of the word", row["ratio"], settings.min_ratio, "burst.min_ratio"),
        Check("Divergence of the word", row["score"], settings.min_score, "burst.min_score"),
    ]
