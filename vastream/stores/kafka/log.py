"""The log on Kafka: a message of JSON for each record, so that any producer can add to it."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from threading import RLock
from time import monotonic
from typing import Any

import polars as pl
from kafka import TopicPartition, errors

from vastream.core.deployment import Deployment
from vastream.core.records import REJECTED, TIME, Batch
from vastream.stores.kafka import clients
from vastream.stores.kafka.topics import Span, Topics, offsets_in
from vastream.stores.protocols import Codec, Entry

MAX_ENTRY_MESSAGES, MAX_ENTRY_BYTES = 50_000, 64_000_000
# As Spark's connector names them.
MESSAGES = pl.Schema({"partition": pl.Int32(), "offset": pl.Int64(), "timestamp": TIME, "value": pl.Binary()})
# On each message of the rejected topic: the position up to which garbage has been copied there.
_UP_TO = "vastream-position"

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
        self._consumer: Any = None
        self._producer: Any = None
        self._producing_to = ""
        self._reading, self._writing = RLock(), RLock()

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
        self._send(self.topics.records, ({"key": key, "value": value} for key, value in messages.iter_rows()))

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
            found, offset = self._fetch(TopicPartition(self.topics.records, partition), start, stop, room)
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
            copied = offsets_in(self._copied_up_to(), span.topic_id)
            copied += [0] * (len(span.starts) - len(copied))
            values = rejected.select(
                "_partition", "_offset", pl.struct(REJECTED.names()).struct.json_encode().cast(pl.Binary)
            )
            messages = []
            for partition, offset, value in values.iter_rows():
                if offset >= copied[partition]:
                    copied[partition] = offset + 1
                    headers = [(_UP_TO, span.position(copied).encode())]
                    messages.append(
                        {"key": f"{partition}/{offset}".encode(), "value": value, "headers": headers}
                    )
            self._send(self.topics.rejected, ({**each, "partition": 0} for each in messages))
        reason = f"{span.expired:,} messages expired before they were read. Raise retention.log."
        lost = pl.DataFrame([(self.topics.records, None, reason, "")][: span.expired], REJECTED, orient="row")
        return pl.concat([lost, rejected.select(REJECTED.names())])

    def _copied_up_to(self) -> str:
        span = self.topics.span("", self.topics.rejected)
        start, end = max(span.starts[0], span.ends[0] - 1), span.ends[0]
        last, _ = self._fetch(TopicPartition(self.topics.rejected, 0), start, end, MAX_ENTRY_BYTES)
        return "".join(dict(each.headers).get(_UP_TO, b"").decode(errors="replace") for each in last)

    def _fetch(self, partition: TopicPartition, start: int, end: int, room: int) -> tuple[list[Any], int]:
        """The messages from an offset on, and the offset that they reach."""
        found: list[Any] = []
        with self._reading, clients.explained(self._server):
            try:
                if start < end:
                    self._consumer = self._consumer or clients.consumer(self._server)
                    self._consumer.assign([partition])
                    self._consumer.seek(partition, start)
                heard = monotonic()
                while start < end and room > 0:
                    polled = self._consumer.poll(200, max_records=end - start).get(partition, [])
                    found += [each for each in polled if each.offset < end]
                    room -= sum(each.serialized_value_size for each in polled)
                    # This also passes over the marks that transactions leave.
                    if (now := min(self._consumer.position(partition), end)) > start:
                        start, heard = now, monotonic()
                    elif monotonic() - heard > clients.TIMEOUT_MS / 1_000:
                        raise errors.KafkaTimeoutError("no message came")
            except errors.KafkaError:
                if self._consumer:
                    self._consumer.close(timeout_ms=0)
                self._consumer = None
                raise
        return found, start

    def _send(self, topic: str, messages: Iterable[dict[str, Any]]) -> None:
        topic_id = self.topics.span("").topic_id
        with self._writing, clients.explained(self._server):
            # A producer numbers its messages, and a topic that was made again expects them from the first.
            if self._producing_to != topic_id:
                if self._producer:
                    self._producer.close(0)
                self._producer, self._producing_to = clients.producer(self._server), topic_id
            sent = [self._producer.send(topic, **message) for message in messages]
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
