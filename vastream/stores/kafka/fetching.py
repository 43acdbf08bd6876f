"""Reads ranges of offsets. Where to go on is the archive's business, so there is no consumer group."""

from threading import Lock
from time import monotonic
from typing import Any

from kafka import TopicPartition, errors

from vastream.core.deployment import Kafka
from vastream.stores.kafka import clients


class Fetcher:
    def __init__(self, server: Kafka) -> None:
        self._server, self._lock = server, Lock()
        self._consumer: Any = None

    def fetch(self, partition: TopicPartition, start: int, end: int, room: float) -> tuple[list[Any], int]:
        """The messages of a range, or the first that fill so many bytes, and the offset that they reach."""
        if start >= end:
            return [], start
        with self._lock, clients.explained(self._server):
            self._consumer = self._consumer or clients.consumer(self._server)
            try:
                return self._poll(partition, start, end, room)
            except errors.KafkaError:
                self._consumer.close(timeout_ms=0)
                self._consumer = None
                raise

    def _poll(self, partition: TopicPartition, start: int, end: int, room: float) -> tuple[list[Any], int]:
        self._consumer.assign([partition])
        self._consumer.seek(partition, start)
        found, heard = [], monotonic()
        while start < end and room > 0:
            polled = self._consumer.poll(200, max_records=end - start).get(partition, [])
            found += [each for each in polled if each.offset < end]
            room -= sum(each.serialized_value_size for each in polled)
            # This also passes over the marks that transactions leave.
            if (now := min(self._consumer.position(partition, clients.TIMEOUT_MS) or start, end)) > start:
                start, heard = now, monotonic()
            elif monotonic() - heard > clients.TIMEOUT_MS / 1_000:
                raise errors.KafkaTimeoutError("no message came")
        return found, start
