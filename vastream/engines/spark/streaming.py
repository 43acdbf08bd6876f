"""A worker's intake as a Structured Streaming query on Spark's Kafka connector.

Executors parse each micro-batch and put its records into the archive's depot. The driver gets a summary,
which the worker publishes together with the cursor. That cursor is the only checkpoint: every query starts
from it, so neither Spark's batch ids nor its own checkpoint need survive.
"""

import json
import pickle
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from queue import Empty, Full, Queue
from tempfile import mkdtemp
from threading import Event
from typing import Any

import polars as pl
import pyarrow as pa

from vastream.core.errors import Unreachable, VastreamError
from vastream.engines.intake import Arrival, DirectIntake
from vastream.engines.meter import Meter
from vastream.engines.spark.dataset import SparkDataset
from vastream.engines.spark.session import TaskFailed, session
from vastream.engines.stream import Stream
from vastream.engines.tally import Tally
from vastream.stores.kafka.clients import java_options
from vastream.stores.kafka.log import MESSAGES, Decoder, KafkaLog
from vastream.stores.kafka.topics import Span
from vastream.stores.layout import MAX_RECORDS
from vastream.stores.protocols import Block, Depot, SharedArchive

TRIGGER_SECONDS = 2
# A micro-batch is at most this many blocks for each task that can run at once.
_BLOCKS_A_SLOT = 2


@dataclass(frozen=True)
class Staged:
    """Some consecutive messages, whose records are in the depot."""

    # For each partition, the offset after them.
    reached: dict[int, int]
    blocks: list[Block]
    tally: Tally
    rejected: pl.DataFrame

    def then(self, later: "Staged") -> "Staged":
        rejected = pl.concat([self.rejected, later.rejected])
        return Staged(
            self.reached | later.reached, self.blocks + later.blocks, self.tally.then(later.tally), rejected
        )


def stage(batches: Iterator[pa.RecordBatch], decoder: Decoder, depot: Depot) -> Iterator[pa.RecordBatch]:
    """Runs on an executor. A task has messages of one partition."""
    for arrow in batches:
        messages = pl.DataFrame(arrow)
        partition, offsets, batch = messages["partition"][0], messages["offset"], decoder(messages)
        tally = Tally.of(batch, [*[0] * partition, batch.records.height])
        blocks = depot.put(batch.records.drop("_partition"))
        staged = Staged({partition: offsets[-1] + 1}, blocks, tally, batch.rejected)
        # Pickled as is every result that PySpark's executors give their driver.
        yield pa.record_batch(
            {"partition": [partition], "offset": [offsets[0]], "staged": [pickle.dumps(staged)]}
        )


class StreamingIntake:
    def __init__(self, stream: Stream, log: KafkaLog, archive: SharedArchive, meter: Meter) -> None:
        self._log, self._archive, self._meter = log, archive, meter
        self._direct = DirectIntake(stream, meter)
        self._query: _Query | None = None

    def next(self, position: str) -> Arrival | None:
        span = self._log.topics.span(position)
        if self._query and not self._query.follows(span):
            self.close()
        if span.expired:
            return self._direct.next(position)
        # A stream that has had no message yet costs no Spark.
        if not (self._query or span.waiting):
            return None
        self._query = self._query or _Query(self._log, self._archive.depot(), span, self._meter)
        if (staged := self._query.take()) is None:
            return None
        offsets = self._query.offsets
        rejected = self._log.set_aside(staged.rejected, span)
        lanes = Tally(recent=((),) * len(offsets))
        return Arrival(
            lanes.then(staged.tally),
            span.position(offsets),
            lambda cursor: self._archive.publish("cursor", cursor, staged.blocks, rejected, _on_an_executor),
            caught_up=sum(span.ends) - sum(offsets) < MAX_RECORDS,
        )

    def ready(self, position: str) -> bool:
        waiting = self._log.waiting(position)
        return self._query.ready() if self._query else waiting > 0

    def silent(self, position: str) -> bool:
        """The marks that transactions leave count as waiting, and never come."""
        arrival = self._direct.next(position)
        return not (arrival and (arrival.tally.records or arrival.tally.rejected))

    def close(self) -> None:
        if query := self._query:
            self._query = None
            query.stop()


class _Query:
    """It stages one micro-batch ahead of the worker, and then waits, which bounds its memory."""

    def __init__(self, log: KafkaLog, depot: Depot, span: Span, meter: Meter) -> None:
        self._session, self._meter, self._topic_id = session(), meter, span.topic_id
        self._stage = partial(stage, decoder=log.decoder, depot=depot)
        # After what was last taken.
        self.offsets = list(span.starts)
        self._staged: Queue[Staged | Exception] = Queue(1)
        self._stopped = Event()
        self._checkpoint = mkdtemp(dir=self._session.scratch.name)
        topic, slots = log.topics.records, self._session.slots()
        options = {f"kafka.{key}": value for key, value in java_options(log.topics.server).items()} | {
            "assign": json.dumps({topic: list(range(len(span.starts)))}),
            "startingOffsets": json.dumps({topic: dict(enumerate(span.starts))}),
            "maxOffsetsPerTrigger": str(slots * _BLOCKS_A_SLOT * MAX_RECORDS),
            # A few large blocks are better than many small ones.
            "maxRecordsPerPartition": str(MAX_RECORDS),
            "kafkaConsumer.pollTimeoutMs": "15000",
            "kafka.max.poll.records": "5000",
        }
        with self._session.explained():
            messages = self._session.sql.readStream.format("kafka").options(**options).load()
            self._running = (
                messages.select(*MESSAGES.names())
                .writeStream.foreachBatch(self._on_batch)
                .trigger(processingTime=f"{TRIGGER_SECONDS} seconds")
                .option("checkpointLocation", f"file://{self._checkpoint}")
                .start()
            )

    def follows(self, span: Span) -> bool:
        """Not after another worker's turn, a write that failed, or a change to the topic."""
        return (self._topic_id, self.offsets) == (span.topic_id, span.starts)

    def ready(self) -> bool:
        return not self._staged.empty()

    def take(self) -> Staged | None:
        try:
            staged = self._staged.get_nowait()
        except Empty:
            with self._session.explained():
                if not self._running.isActive:
                    raise self._running.exception() or Unreachable("Spark has stopped.") from None
            return None
        if isinstance(staged, Exception):
            raise staged
        self.offsets = [staged.reached.get(*each) for each in enumerate(self.offsets)]
        return staged

    def stop(self) -> None:
        self._stopped.set()
        with suppress(VastreamError, TaskFailed), self._session.explained():
            self._running.stop()
        shutil.rmtree(self._checkpoint, ignore_errors=True)

    def _on_batch(self, messages: Any, _: int) -> None:
        staged: Staged | Exception
        try:
            with self._meter.timing("parsing"), self._session.explained():
                rows = messages.mapInArrow(
                    self._stage, "partition long, offset long, staged binary"
                ).collect()
            if not rows:
                return
            staged = reduce(Staged.then, (pickle.loads(row.staged) for row in sorted(rows)))
        except Exception as error:
            # The worker meets this before any later batch, and starts again from its cursor.
            staged = error
        while not self._stopped.is_set():
            with suppress(Full):
                self._staged.put(staged, timeout=0.2)
                return


def _on_an_executor(work: Callable[[], list[Block]]) -> list[Block]:
    return SparkDataset.of(session(), [work]).map(lambda each: each()).collect()[0]
