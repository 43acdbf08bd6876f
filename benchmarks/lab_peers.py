"""What the Spark job is measured against. It runs with Spark's default settings."""

from collections.abc import Iterable
from itertools import combinations
from operator import add
from pathlib import Path
from time import perf_counter

import polars as pl
from pyspark import SparkConf, SparkContext

from benchmarks.events_peers import MIN_SHARE, words_of
from vastream.events.lexicon import stop_words


def plain_pyspark(windows: list[Path]) -> list[float]:
    """The seconds of each window: flatMap over all pairs, reduceByKey, and the frequent pairs to the driver.

    It stops there, before any divergence or clustering, and executors have its texts before the clock starts.
    """
    conf = SparkConf().setMaster("local[*]").set("spark.ui.enabled", "false")
    local = [("spark.driver.host", "127.0.0.1"), ("spark.driver.bindAddress", "127.0.0.1")]
    with SparkContext(conf=conf.setAll([*local, ("spark.ui.showConsoleProgress", "false")])) as spark:
        spark.setLogLevel("ERROR")
        stop = set(stop_words())

        def pairs(text: str) -> Iterable[tuple[tuple[str, str], int]]:
            return ((pair, 1) for pair in combinations(sorted(words_of(text) - stop), 2))

        def seconds(window: Path) -> float:
            texts = spark.parallelize(pl.read_ipc(window)["text"].to_list()).cache()
            least, began = MIN_SHARE * texts.count(), perf_counter()
            texts.flatMap(pairs).reduceByKey(add).filter(lambda pair: pair[1] >= least).collect()
            texts.unpersist()
            return perf_counter() - began

        return [seconds(each) for each in windows]
