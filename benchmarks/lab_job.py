"""The Spark events job: its time, and what it sends to the driver."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from vastream.core.records import Batch
from vastream.engines.spark.session import session
from vastream.engines.steps import open_engine
from vastream.sources.posts import read_posts
from vastream.tasks.events.detect import detect_events
from vastream.tasks.history import results
from vastream.tasks.importing import import_records
from vastream.tasks.streams import create_stream, delete_stream

MINUTE = timedelta(minutes=1)


def spark_job(windows: list[Path]) -> int:
    """As `vastream events detect --engine spark`."""
    return sum(
        each.height for each in detect_events(read_posts(windows), {"window": MINUTE}, open_engine("spark"))
    )


def sent_to_driver(posts: pl.DataFrame, copies: int) -> tuple[int, int]:
    """The bytes, and the members of events, when each archived post is there so often under other ids.

    Copies add no word and no event, so whatever else grows with them grows with posts.
    """
    stream = create_stream("copies", "events", {"window": MINUTE})
    repeated = (Batch(posts.with_columns(pl.col("id") + f"{copy}")) for copy in range(copies))
    before = _result_sizes()
    import_records(stream, repeated, engine=open_engine("spark", partitions=2))
    sent = sum(size for stage, size in _result_sizes().items() if stage not in before)
    members = int(results(stream, 1, "members")["post_ids"].list.len().sum())
    delete_stream(stream.name)
    return sent, members


def _result_sizes() -> dict[int, int]:
    """By stage, as Spark itself has counted them."""
    context = session().context
    java, spark = context._jvm, context._jsc.sc()
    spark.listenerBus().waitUntilEmpty()
    none, quantiles = java.java.util.ArrayList(), context._gateway.new_array(java.double, 0)
    stages = spark.statusStore().stageList(none, False, False, quantiles, none)
    return {each.stageId(): each.resultSize() for each in map(stages.apply, range(stages.size()))}
