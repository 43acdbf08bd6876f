"""A stream's two topics: where its records wait, and where those go that were set aside."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from kafka import OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.protocol.consumer import IsolationLevel

from vastream.core.deployment import Deployment
from vastream.core.errors import NewerFormat
from vastream.stores.kafka.clients import admin

# Messages are plain JSON that anyone may send, so the format is in the name of an empty topic.
FORMAT = 1
# Brokers forget a whole segment at a time, and only once it is closed.
_SEGMENT = timedelta(days=1)


@dataclass(frozen=True)
class Span:
    """What a topic holds after a position."""

    # It differs for a topic that was deleted and made again.
    topic_id: str
    # For each partition.
    starts: list[int]
    ends: list[int]
    # How many messages Kafka forgot before they were read.
    expired: int

    @property
    def waiting(self) -> int:
        return sum(self.ends) - sum(self.starts)

    def position(self, offsets: list[int]) -> str:
        return json.dumps({"topic": self.topic_id, "offsets": offsets})


def offsets_in(position: str, topic_id: str) -> list[int]:
    """None, unless the position is in this very topic."""
    place = json.loads(position) if position.startswith("{") else {}
    return list(place["offsets"]) if place.get("topic") == topic_id else []


class Topics:
    def __init__(self, where: Deployment, stream: str) -> None:
        self.server, self._retention = where.kafka, where.retention.log
        self.records, self.rejected = f"{where.namespace}.{stream}", f"{where.namespace}-rejected.{stream}"
        self._mark, self._is_checked = f"{where.namespace}-format.", False
        # The default is for new topics only: it must not undo what someone else has chosen.
        self._configured = "log" not in where.retention.model_fields_set

    def span(self, position: str, topic: str | None = None) -> Span:
        """Of the records' topic unless another is named. The topics are made if need be."""
        topic = topic or self.records
        with admin(self.server) as client:
            self._check_format(client)
            about = self._described(client, topic)
            partitions = [TopicPartition(topic, each) for each in range(len(about["partitions"]))]
            firsts, ends = (
                _offsets(client, partitions, each) for each in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        known = offsets_in(position, topic_id := str(about["topic_id"]))
        expired = sum(max(first - offset, 0) for first, offset in zip(firsts, known, strict=False))
        # An offset beyond the end is from a broker that lost its last writes, and will give it out again.
        starts = [
            min(max(each), end) for *each, end in zip(firsts, known + firsts[len(known) :], ends, strict=True)
        ]
        return Span(topic_id, starts, ends, expired)

    def erase(self) -> None:
        with admin(self.server) as client:
            self._check_format(client)
            if present := list({self.records, self.rejected} & set(client.list_topics())):
                client.delete_topics(present)

    def _check_format(self, client: Any) -> None:
        if not self._is_checked:
            marks = (
                each.removeprefix(self._mark) for each in client.list_topics() if each.startswith(self._mark)
            )
            if (found := max((int(each) for each in marks if each.isdecimal()), default=0)) > FORMAT:
                raise NewerFormat(f"Kafka at {self.server.address}", found, FORMAT)
            if not found:
                # Whoever may only write to a topic can still use it.
                with suppress(errors.TopicAlreadyExistsError, errors.TopicAuthorizationFailedError):
                    client.create_topics({f"{self._mark}{FORMAT}": {"num_partitions": 1}})
            self._is_checked = True

    def _described(self, client: Any, topic: str) -> Any:
        (about,) = client.describe_topics([topic])
        if about["error_code"] == errors.UnknownTopicOrPartitionError.errno:
            for name, partitions in ((self.rejected, 1), (self.records, self.server.partitions)):
                with suppress(errors.TopicAlreadyExistsError):
                    client.create_topics({name: {"num_partitions": partitions, "configs": self._configs()}})
            client.wait_for_topics([self.rejected, self.records])
            (about,) = client.describe_topics([topic])
        elif not self._configured:
            # Whoever may only write to a topic can still use it as it is.
            with suppress(errors.TopicAuthorizationFailedError):
                both = (self.records, self.rejected)
                client.alter_configs(
                    [ConfigResource(ConfigResourceType.TOPIC, each, self._configs()) for each in both],
                    raise_on_unknown=False,
                    incremental=True,
                )
        self._configured = True
        if about["error_code"]:
            raise errors.for_code(about["error_code"])(topic)
        return about

    def _configs(self) -> dict[str, str]:
        millisecond = timedelta(milliseconds=1)
        return {
            "retention.ms": str(self._retention // millisecond if self._retention else -1),
            "segment.ms": str(min(self._retention or _SEGMENT, _SEGMENT) // millisecond),
            # Or a producer that stamps messages with the times of old records would have them expire at once.
            "message.timestamp.type": "LogAppendTime",
        }


def _offsets(client: Any, partitions: list[TopicPartition], which: OffsetSpec) -> list[int]:
    found = client.list_partition_offsets(dict.fromkeys(partitions, which), IsolationLevel.READ_COMMITTED)
    return [found[each].offset for each in partitions]
