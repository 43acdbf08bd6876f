"""What the tests of detection share: made-up and simulated streams, and a run of the pipeline over them."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import product

import numpy as np
import polars as pl

from pipelines.events import pipeline
from vastream.core.records import POSTS
from vastream.engines.local import LocalEngine
from vastream.engines.spool import Spool, by_window
from vastream.engines.steps import run_steps
from vastream.sources.simulator.posts import START, PostSimulator

WINDOW = timedelta(minutes=10)


@dataclass(frozen=True)
class Run:
    """The result tables of all windows, with the window's number as `at`, and the state after each."""

    tables: dict
    states: list

    def __getitem__(self, name):
        return self.tables[name]

    def events(self, subject):
        """The events whose keywords include some of a subject's words."""
        return self["events"].filter(pl.col("keywords").list.set_intersection(subject.split()).list.len() > 2)


def settings(changes=None):
    return pipeline.settings.changed({"window": WINDOW, **(changes or {})})


def detect(posts, changes=None, partitions=None):
    with Spool() as spool:
        spool.add(posts)
        windows = by_window(spool.drain(), WINDOW)
        steps = list(run_steps(pipeline, settings(changes), LocalEngine(partitions), windows))
    at = number("window_start")
    tables = {name: pl.concat(step[1][name] for step in steps).with_columns(at) for name in pipeline.results}
    return Run(tables, [state for _, _, state in steps])


def number(time):
    return ((pl.col(time) - START).dt.total_seconds() // WINDOW.seconds).alias("at")


def simulate(per_window, windows, seed=1):
    """Posts, with what each was `planted` as, and the truth."""
    simulator, end = PostSimulator(per_window / 10, seed, WINDOW), START + windows * WINDOW
    batches = [batch.posts.with_columns(planted=batch.planted) for batch in simulator.batches(START, end)]
    return pl.concat(batches), simulator.truth(START, end)


def stream(windows, **columns):
    """Posts from each window's texts, given as a list or by the window's number. Each has its own author."""
    numbered = windows.items() if isinstance(windows, dict) else enumerate(windows)
    rows = [
        (f"{at}-{n}", START + WINDOW * (at + n / len(texts)), text, f"u{at}-{n}", None, None, "made-up")
        for at, texts in numbered
        for n, text in enumerate(texts)
    ]
    return pl.DataFrame(rows, POSTS, orient="row").with_columns(**columns)


@cache
def invented(prefix, count):
    """Words of no language."""
    syllables = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
    return [
        prefix + "".join(each) for each, _ in zip(product(syllables, repeat=3), range(count), strict=False)
    ]


class Writer:
    """Seeded texts: everyday talk by Zipf's law, and posts about a subject."""

    def __init__(self, seed=0):
        self._rng = np.random.default_rng(seed)

    def chatter(self, posts, words=8):
        ranks = 1 / np.arange(10, 2_010)
        drawn = self._rng.choice(invented("q", 2_000), (posts, words), p=ranks / ranks.sum())
        return [" ".join(row) for row in drawn]

    def about(self, subject, posts, words=5):
        """Each post has a few of the subject's words, and some everyday ones."""
        return [
            f"{' '.join(self._rng.choice(subject.split(), words, replace=False))} {rest}"
            for rest in self.chatter(posts, 3)
        ]


QUAKE = "earthquake tremor magnitude rubble aftershock epicentre collapsed tsunami seismic shaking"
STRIKE = "strike picket union wages walkout dockers negotiations overtime pension lockout"
FLOOD = "flood levee sandbags submerged rainfall overflow evacuees dinghy riverbank torrent"
