"""Copies each rejected record to the rejected topic exactly once, however often it is read.

A copy's header says how far the log has been copied. Copies are written in transactions under one id, so
whoever starts to write shuts out the writer before, and only then looks at the last header.
"""

from contextlib import suppress
from math import inf
from threading import Lock
from typing import Any

import polars as pl
from kafka import TopicPartition, errors

from vastream.core.records import REJECTED
from vastream.stores.kafka import clients
from vastream.stores.kafka.fetching import Fetcher
from vastream.stores.kafka.topics import Span, Topics, offsets_in

_UP_TO = "vastream-position"
_LOOK_BACK = 256


class RejectedTopic:
    def __init__(self, topics: Topics, fetcher: Fetcher) -> None:
        self._topics, self._fetcher, self._lock = topics, fetcher, Lock()
        self._producer: Any = None
        # The ids of both topics when the producer was made, and the position copied since.
        self._ids, self._copied = ("", ""), ""

    def copy(self, rejected: pl.DataFrame, span: Span) -> None:
        """Each row has the `_partition` and `_offset` of its message, and they are in that order."""
        with self._lock, clients.explained(self._topics.server):
            # Once more, since another worker may have shut this one out.
            with suppress(errors.KafkaError, errors.IllegalStateError):
                return self._copy(rejected, span)
            return self._copy(rejected, span)

    def _copy(self, rejected: pl.DataFrame, span: Span) -> None:
        ids, known, self._ids = (span.topic_id, self._span().topic_id), self._ids, ("", "")
        if ids != known:
            self._take_over()
        copied = offsets_in(self._copied, span.topic_id)
        copied += [0] * (len(span.starts) - len(copied))
        value = pl.struct(REJECTED.names()).struct.json_encode().cast(pl.Binary)
        rows = rejected.select("_partition", "_offset", value).iter_rows()
        if new := [row for row in rows if row[1] >= copied[row[0]]]:
            self._producer.begin_transaction()
            for partition, offset, text in new:
                copied[partition] = offset + 1
                key, headers = f"{partition}/{offset}".encode(), [(_UP_TO, span.position(copied).encode())]
                self._producer.send(self._topics.rejected, text, key, headers, partition=0)
            self._producer.commit_transaction()
        self._ids, self._copied = ids, span.position(copied)

    def _take_over(self) -> None:
        if self._producer:
            self._producer.close(0)
        self._producer = clients.producer(self._topics.server, transactional_id=self._topics.rejected)
        self._producer.init_transactions()
        span, self._copied = self._span(), ""
        for end in range(span.ends[0], span.starts[0], -_LOOK_BACK):
            start = max(end - _LOOK_BACK, span.starts[0])
            last, _ = self._fetcher.fetch(TopicPartition(self._topics.rejected, 0), start, end, inf)
            if positions := [value for each in last for name, value in each.headers if name == _UP_TO]:
                self._copied = positions[-1].decode()
                return

    def _span(self) -> Span:
        return self._topics.span("", self._topics.rejected)
