"""All that detection carries from one window to the next. Every part of it is bounded."""

from dataclasses import dataclass

import polars as pl

from vastream.core.pipeline import Tables
from vastream.events.bursts import History
from vastream.events.findings import Findings
from vastream.events.precedents import PRECEDENTS, with_events
from vastream.events.settings import EventSettings
from vastream.events.stories import Story, load_stories, save_stories


@dataclass(frozen=True)
class Memory:
    words: History
    pairs: History
    stories: list[Story]
    precedents: pl.DataFrame

    @classmethod
    def load(cls, state: Tables) -> "Memory":
        return cls(
            History.load(state.get("words")),
            History.load(state.get("pairs")),
            load_stories(state.get("stories")),
            state.get("precedents", PRECEDENTS.to_frame()),
        )

    def save(self) -> Tables:
        return {
            "words": self.words.save(),
            "pairs": self.pairs.save(),
            "stories": save_stories(self.stories),
            "precedents": self.precedents,
        }

    def after(self, found: Findings, settings: EventSettings) -> "Memory":
        """Posts about a story stay out of the history, or the story would become its own background."""
        window, vocabulary = found.window, found.vocabulary
        news = sum(
            (
                found.judged[topic].candidate.now
                for topic, story in found.outcome.talked_about.items()
                if self._is_news(story, found, settings)
            ),
            vocabulary.nothing(),
        )
        in_news = pl.DataFrame({"word": vocabulary.words, "news": news.counts})
        words = found.words.filter(~pl.col("stop")).join(in_news, on="word", how="left")
        everyday = words["originals"] - words["news"].fill_null(0)
        newsworthy = pl.Series(news.counts > vocabulary.seen / 2)
        pairs = found.pairs.filter(
            ~(newsworthy.gather(found.pairs["a"]) & newsworthy.gather(found.pairs["b"]))
        )
        originals, half_life = vocabulary.originals - round(news.size), settings.burst.half_life
        return Memory(
            self.words.after(words["word"], everyday, originals, half_life),
            self.pairs.after(pairs["key"], pairs["originals"], originals, half_life),
            found.outcome.stories,
            with_events(self.precedents, found.keywords, window.start),
        )

    def _is_news(self, story: Story, found: Findings, settings: EventSettings) -> bool:
        """What is kept out of the history goes on bursting, so the stream's own habits must not be.

        A habit and a story look alike while the history is too short to have held one post of either.
        Then only a place tells them apart.
        """
        window = found.window
        age = (window.start - story.born) / (window.end - window.start)
        seen_to_rise = story.size / found.vocabulary.originals * self.words.originals >= 1
        return age < settings.story.habit and (age > 0 or seen_to_rise or story.place is not None)
