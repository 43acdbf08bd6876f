"""The log on Kafka: a message of JSON for each record, so that any producer can add to it."""

import logging
from dataclasses import dataclass
from math import ceil
from threading import RLock
from typing import Any

import polars as pl
from kafka import TopicPartition, errors

from vastream.core.deployment import Deployment
from vastream.core.records import REJECTED, TIME, Batch
from vastream.stores.kafka import clients
from vastream.stores.kafka.fetching import Fetcher
from vastream.stores.kafka.rejected import RejectedTopic
from vastream.stores.kafka.topics import Span, Topics
from vastream.stores.protocols import Codec, Entry

MAX_ENTRY_MESSAGES, MAX_ENTRY_BYTES = 50_000, 64_000_000
# As Spark's connector names them.
MESSAGES = pl.Schema({"partition": pl.Int32(), "offset": pl.Int64(), "timestamp": TIME, "value": pl.Binary()})

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decoder:
    """The part of reading that executors can do."""

    codec: Codec
    topic: str

    def __call__(self, messages: pl.DataFrame) -> Batch:
        """Records keep their message's `partition`, and rejected ones its `offset` too."""
        batch = self.codec.decode(messages["value"], messages["timestamp"].cast(TIME))
        records, rejected = (
            each.drop("row").hstack(messages.select(_partition="partition", _offset="offset")[each["row"]])
            for each in (batch.records, batch.rejected)
        )
        own = pl.col("source").is_null()
        rejected = rejected.with_columns(
            line=pl.when(own).then("_offset").otherwise("line"),
            source=pl.col("source").fill_null(pl.format(f"{self.topic}/{{}}", "_partition")),
        )
        return Batch(records.drop("_offset"), rejected)


class KafkaLog:
    def __init__(self, where: Deployment, stream: str, codec: Codec) -> None:
        self.topics = Topics(where, stream)
        self.decoder = Decoder(codec, self.topics.records)
        self._server, self._codec = where.kafka, codec
        self._fetcher = Fetcher(where.kafka)
        self._rejected = RejectedTopic(self.topics, self._fetcher)
        self._producer: Any = None
        self._producing_to = ""
        self._writing = RLock()

    def append(self, batch: Batch) -> None:
        """Once it has begun to send, it waits for Kafka however long that is away."""
        messages = self._codec.encode(batch)
        if (large := messages["value"].bin.size() > clients.MAX_MESSAGE_BYTES).any():
            reason = pl.lit(f"larger than a message may be, which is {clients.MAX_MESSAGE_BYTES:,} bytes")
            refused = messages.filter(large).select(
                reason=reason, raw=pl.col("value").cast(pl.String).str.head(2_000)
            )
            notices = Batch(batch.records.clear(), pl.concat([REJECTED.to_frame(), refused], how="diagonal"))
            messages = pl.concat([messages.filter(~large), self._codec.encode(notices)])
        self._send(messages)

    def read(self, position: str) -> Entry | None:
        span = self.topics.span(position)
        if not (span.waiting or span.expired):
            return None
        # Each partition gives the same share of what it has, so that their times stay close.
        share = min(MAX_ENTRY_MESSAGES / max(span.waiting, 1), 1)
        rows: list[tuple[int, int, int, bytes]] = []
        reached = []
        for partition, (start, end) in enumerate(zip(span.starts, span.ends, strict=True)):
            stop, room = start + ceil((end - start) * share), MAX_ENTRY_BYTES // len(span.starts)
            found, offset = self._fetcher.fetch(
                TopicPartition(self.topics.records, partition), start, stop, room
            )
            rows += [(partition, each.offset, each.timestamp * 1_000, each.value) for each in found]
            reached.append(offset)
        batch = self.decoder(pl.DataFrame(rows, MESSAGES, orient="row"))
        counts = dict(batch.records["_partition"].value_counts().iter_rows())
        lanes = tuple(counts.get(partition, 0) for partition in range(len(reached)))
        taken = Batch(batch.records.drop("_partition"), self.set_aside(batch.rejected, span))
        return Entry(taken, span.position(reached), lanes, caught_up=reached == span.ends)

    def waiting(self, position: str) -> int:
        return self.topics.span(position).waiting

    def trim(self, position: str) -> None:
        """Others may read the topic too, so only its retention removes messages."""

    def set_aside(self, rejected: pl.DataFrame, span: Span) -> pl.DataFrame:
        """Copy to the rejected topic what is not there yet. Gives all of it as `REJECTED`."""
        if rejected.height:
            self._rejected.copy(rejected, span)
        reason = f"{span.expired:,} messages expired before they were read. Raise retention.log."
        lost = pl.DataFrame([(self.topics.records, None, reason, "")][: span.expired], REJECTED, orient="row")
        return pl.concat([lost, rejected.select(REJECTED.names())])

    def _send(self, messages: pl.DataFrame) -> None:
        topic_id = self.topics.span("").topic_id
        with self._writing, clients.explained(self._server):
            # A producer numbers its messages, and a topic that was made again expects them from the first.
            if self._producing_to != topic_id:
                if self._producer:
                    self._producer.close(0)
                self._producer, self._producing_to = clients.producer(self._server), topic_id
            sent = [
                self._producer.send(self.topics.records, value, key) for key, value in messages.iter_rows()
            ]
            while True:
                try:
                    self._producer.flush(clients.TIMEOUT_MS / 1_000)
                    break
                except errors.KafkaTimeoutError:
                    logger.warning("%s Waiting for it.", self._server.silent())
            if failed := [each.exception for each in sent if not each.succeeded()]:
                self._producing_to = ""
                raise self._server.failure(
                    f"{len(failed):,} of {len(sent):,} messages were refused: {failed[0]}"
                )
