"""Records from what a service sends one by one: posts in a platform's layout, or plain messages."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

import polars as pl

from vastream.core.records import POSTS, REJECTED, TIME, Batch
from vastream.sources.feeds.feed import Line
from vastream.sources.files.block import FAULT
from vastream.sources.messages import MAX_RAW_CHARACTERS, JsonMessages, as_block, typed
from vastream.sources.posts.cleaning import clean
from vastream.sources.posts.layout import Layout


def laid_out(messages: Sequence[bytes], layout: Layout) -> pl.DataFrame:
    """A row of the layout's roles for each message, with its `time` read, and its `raw` text."""
    block, texts = as_block(pl.Series(messages, dtype=pl.Binary))
    cells = layout.read(block)
    return cells.with_columns(time=typed(cells["time"], TIME), raw=texts)


def posts_in(cells: pl.DataFrame, line: Line) -> Batch:
    """A post that is only a picture is no fault, and has nothing to analyse."""
    lacking = [pl.when(pl.col(each).is_null()).then(pl.lit(f"no {each}")) for each in ("id", "time")]
    cells = cells.filter(pl.col(FAULT).is_not_null() | pl.col("other").ne_missing(True))
    cells = cells.with_columns(reason=pl.coalesce(FAULT, *lacking), source=pl.lit(line.name))
    posts = clean(cells.filter(pl.col("reason").is_null(), pl.col("text").str.contains(r"\S")))
    rejected = cells.drop_nulls("reason").with_columns(pl.col("raw").str.head(MAX_RAW_CHARACTERS), line=None)
    return Batch(
        posts.with_columns(source=pl.lit(line.name)).select(POSTS.names()),
        rejected.select(REJECTED.names()).cast(REJECTED),
    )


def decoded(messages: Sequence[bytes], line: Line) -> Batch:
    """From the messages that docs/topics.md describes. A rejected one's `line` is its place among them."""
    received = pl.repeat(datetime.now(UTC), len(messages), dtype=TIME, eager=True)
    batch = JsonMessages.of(line.pipeline).decode(pl.Series(messages, dtype=pl.Binary), received)
    source = pl.col("source").fill_null(line.name)
    records = batch.records.with_columns(source) if "source" in batch.records.schema else batch.records
    rejected = batch.rejected.with_columns(source, line=pl.col("row") + 1)
    return Batch(records.drop("row"), rejected.select(REJECTED.names()).cast(REJECTED))


def encoded(values: Sequence[object]) -> list[bytes]:
    return [json.dumps(each).encode() for each in values]


def set_aside(line: Line, reason: str, raw: str = "") -> Batch:
    notice = pl.DataFrame([(line.name, None, reason, raw)], REJECTED, orient="row")
    return Batch(line.pipeline.schema.to_frame(), notice)


def joined(batches: Sequence[Batch], line: Line) -> Batch:
    names = line.pipeline.schema.names()
    return Batch(
        pl.concat([line.pipeline.schema.to_frame(), *(each.records.select(names) for each in batches)]),
        pl.concat([REJECTED.to_frame(), *(each.rejected for each in batches)]),
    )
