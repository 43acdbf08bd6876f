"""The laws of `Sketch`, for every sketch of detection. A new one is tested by being listed in `sketches`."""

import importlib
import pkgutil
from dataclasses import fields, is_dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import issparse

import vastream.events
from tests.events.runs import QUAKE, STRIKE, Writer, stream
from vastream.events.bursts import History, score_words
from vastream.events.counts import Counted, PairCounts, WordCounts
from vastream.events.gather import Gather, Members, Rule
from vastream.events.settings import BurstSettings, TextSettings
from vastream.events.stories import remembered_words
from vastream.events.tokens import tokenise
from vastream.events.vocabulary import Vocabulary

NAMES = ["WordCounts", "PairCounts", "Gather", "Members"]
POSTS = 400
cuts = st.lists(st.integers(0, POSTS), min_size=2, max_size=4).map(lambda at: [0, *sorted(at), POSTS])


@pytest.fixture(scope="module")
def sketches():
    """Each sketch, and how to make its partition from a range of posts."""
    write = Writer()
    # More posts and authors than a topic keeps, with tied fits and times, copies and unknown authors.
    texts = write.about(QUAKE, 250) + write.about(STRIKE, 40) + write.chatter(100) + [None] * 10
    posts = stream(
        [np.random.default_rng(0).permutation(texts)],
        time=pl.col("time").dt.truncate("1m"),
        author=pl.when(pl.int_range(pl.len()) % 9 > 0).then("author"),
    ).sort("time", "id")
    copies = pl.Series(np.arange(POSTS) % 5)

    def tokens(start, end):
        return tokenise(posts[start:end], TextSettings()).with_copies(copies[start:end])

    counted, burst = WordCounts().create(tokens(0, POSTS)), BurstSettings()
    scored = score_words(counted.words, counted.ordinary, counted.originals, History.load(None), burst)
    vocabulary = Vocabulary.choose(scored, counted.originals, remembered_words([]), burst)
    clusters = [[vocabulary.words.index_of(word) for word in each.split()] for each in (QUAKE, STRIKE)]
    rule = Rule.of_clusters(clusters, vocabulary)

    def encoded(start, end):
        return vocabulary.encode(tokens(start, end))

    def assigned(start, end):
        return rule.assign(encoded(start, end))

    return {
        "WordCounts": (WordCounts(), tokens),
        "PairCounts": (PairCounts(vocabulary.in_play.height), encoded),
        "Gather": (Gather(rule), assigned),
        "Members": (Members(), assigned),
    }


def plain(summary):
    """A summary as values that can be compared."""
    if isinstance(summary, Counted):
        summary = replace(summary, words=summary.words.sort("word"))
    if is_dataclass(summary):
        summary = tuple(getattr(summary, field.name) for field in fields(summary))
    if isinstance(summary, tuple):
        return [plain(each) for each in summary]
    if isinstance(summary, pl.DataFrame):
        return summary.schema, summary.rows()
    array = summary.toarray() if issparse(summary) else np.asarray(summary)
    return array.shape, array.astype(np.int64).tobytes()


def test_every_sketch_is_listed():
    modules = pkgutil.walk_packages(vastream.events.__path__, "vastream.events.")
    found = {
        name
        for module in modules
        for name, value in vars(importlib.import_module(module.name)).items()
        if isinstance(value, type) and hasattr(value, "create") and hasattr(value, "combine")
    }
    assert found == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=15)
@given(cuts=cuts, data=st.data())
def test_any_cut_order_and_grouping_give_the_summary_of_the_whole(sketches, name, cuts, data):
    sketch, part = sketches[name]
    whole = plain(sketch.create(part(0, POSTS)))
    first, *middle, last = data.draw(st.permutations([sketch.create(part(*each)) for each in pairwise(cuts)]))
    assert plain(sketch.combine([first, *middle, last])) == whole
    assert plain(sketch.combine([sketch.combine([first, *middle]), last])) == whole
    assert plain(sketch.combine([first, sketch.combine([*middle, last])])) == whole


@pytest.mark.parametrize("name", NAMES)
def test_zero_is_the_summary_of_nothing_and_changes_nothing(sketches, name):
    sketch, part = sketches[name]
    zero, whole = sketch.combine([]), sketch.create(part(0, POSTS))
    assert plain(zero) == plain(sketch.create(part(0, 0))) == plain(sketch.combine([zero, zero]))
    assert (
        plain(sketch.combine([zero, whole])) == plain(sketch.combine([whole])) == plain(whole) != plain(zero)
    )
