"""What event detection is measured against. Each takes a file of JSON Lines and gives a count of its work."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import combinations, groupby
from pathlib import Path

import networkx as nx
import polars as pl

from vastream.events.lexicon import stop_words

_NOT_WORDS, _WORD = re.compile(r"https?://\S+|@\w+"), re.compile(r"[^\W\d_]{2,}")
# The same share and rise as vastream's defaults, which keeps the graph small and the peer quick.
MIN_SHARE, MIN_RISE = 0.0002, 4


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(_NOT_WORDS.sub(" ", text).lower()))


def bare_parse(file: Path) -> int:
    return pl.read_ndjson(file).height


def plain_python(file: Path) -> int:
    """The paper's recipe, a minute at a time: count all pairs, keep those that diverge, cluster them.

    It does less than vastream: no copies, no posts of events, no places, no evolution, no explanations.
    """
    stop, before, posts_before, events = set(stop_words()), Counter[tuple[str, str]](), 0, 0
    for _, window in groupby(_posts(file), key=lambda post: post[0].timestamp() // 60):
        pairs, posts = Counter[tuple[str, str]](), 0
        for _, text in window:
            pairs.update(combinations(sorted(words_of(text) - stop), 2))
            posts += 1
        graph, least = nx.Graph(), MIN_SHARE * posts
        for pair, count in pairs.items():
            if count >= least and posts_before:
                share, usual = count / posts, (before[pair] + 1) / posts_before
                if share >= MIN_RISE * usual:
                    graph.add_edge(*pair, weight=share * math.log(share / usual))
        events += len(nx.community.louvain_communities(graph, seed=0))
        before, posts_before = pairs, posts
    return events


def _posts(file: Path) -> Iterator[tuple[datetime, str]]:
    with file.open("rb") as lines:
        for post in map(json.loads, lines):
            yield datetime.fromisoformat(post["time"]), post["text"]
