"""Everything that the stages found in one window."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from vastream.core.windows import Window
from vastream.events.checks import Judged
from vastream.events.outcome import Outcome
from vastream.events.results import KEYWORDS
from vastream.events.stories import Story
from vastream.events.vocabulary import Vocabulary


@dataclass(frozen=True)
class Findings:
    window: Window
    posts: int
    words: pl.DataFrame
    vocabulary: Vocabulary
    pairs: pl.DataFrame
    clusters: list[list[int]]
    judged: list[Judged]
    members: pl.DataFrame
    typical: pl.DataFrame
    outcome: Outcome
    died: list[Story]

    @cached_property
    def keywords(self) -> pl.DataFrame:
        """The `keywords` result table."""
        rows = []
        for event in self.outcome.events:
            now, at = event.judged.candidate.now, event.judged.keywords
            squares = np.square(self.vocabulary.signature(now)[at])
            columns = (
                self.vocabulary.spell(at),
                now.counts[at].astype(int).tolist(),
                squares / squares.sum(),
            )
            rows += [(event.story.id, *row) for row in zip(*columns, strict=True)]
        return pl.DataFrame(rows, KEYWORDS, orient="row")
