"""What the Spark job is measured against. It runs with Spark's default settings."""

import json
import math
import sys
from collections.abc import Iterable
from functools import cache
from itertools import combinations
from operator import add
from pathlib import Path
from typing import Any

import networkx as nx
from pyspark import SparkConf, SparkContext

from benchmarks.events_peers import MIN_RISE, MIN_SHARE, words_of
from vastream.events.lexicon import stop_words


def plain_pyspark(windows: list[Path]) -> int:
    """The paper's recipe on files of JSON Lines: flatMap over all pairs, reduceByKey, divergence, Louvain.

    Like `plain_python`, it does less than vastream. To spare it a join, only frequent pairs are remembered.
    """
    stop, before, events = set(stop_words()), dict[tuple[str, str], float](), 0

    def pairs(line: str) -> Iterable[tuple[tuple[str, str], int]]:
        return ((pair, 1) for pair in combinations(sorted(words_of(json.loads(line)["text"]) - stop), 2))

    for window in windows:
        lines = _context().textFile(str(window))
        least = MIN_SHARE * (posts := lines.count())
        counts = lines.flatMap(pairs).reduceByKey(add).filter(lambda each: each[1] >= least / MIN_RISE)  # noqa: B023
        shares, graph = {pair: count / posts for pair, count in counts.collect()}, nx.Graph()
        for pair, share in shares.items():
            if before and share >= MIN_RISE * (usual := before.get(pair, MIN_SHARE / MIN_RISE)):
                graph.add_edge(*pair, weight=share * math.log(share / usual))
        events += len(nx.community.louvain_communities(graph, seed=0))
        before = shares
    return events


@cache
def _context() -> Any:
    local = dict.fromkeys(("spark.driver.host", "spark.driver.bindAddress"), "127.0.0.1")
    quiet = dict.fromkeys(("spark.ui.enabled", "spark.ui.showConsoleProgress"), "false")
    context = SparkContext(conf=SparkConf().setMaster("local[*]").setAll(list((local | quiet).items())))
    context.setLogLevel("ERROR")
    context.pythonExec = sys.executable
    return context
