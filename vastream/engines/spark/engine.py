"""The Spark engine: partitions run as Spark tasks, with Spark's own networking and retries."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import polars as pl

from vastream.core.dataset import Dataset, T
from vastream.core.windows import Window
from vastream.engines.intake import DirectIntake, Intake
from vastream.engines.local import partition_count, slices
from vastream.engines.meter import Meter
from vastream.engines.order import Order
from vastream.engines.spark.dataset import SparkDataset
from vastream.engines.spark.session import session
from vastream.engines.spark.streaming import StreamingIntake
from vastream.engines.spark.windows import archived_windows
from vastream.engines.spool import by_window
from vastream.engines.stream import Stream
from vastream.stores.kafka.log import KafkaLog
from vastream.stores.protocols import SharedArchive


class SparkEngine:
    """Records that executors cannot reach, in a file or an embedded store, are sent to them by the driver."""

    def __init__(self, partitions: int | None = None) -> None:
        self._partitions = partitions

    def dataset(self, frame: pl.DataFrame, together: str | None = None) -> SparkDataset[pl.DataFrame]:
        return self.over(slices(frame, self._count(frame.height), together))

    def over(self, parts: Sequence[T]) -> SparkDataset[T]:
        return SparkDataset.of(session(), parts)

    def archived(
        self, stream: Stream, start: datetime, end: datetime, length: timedelta
    ) -> Iterator[tuple[Window, pl.DataFrame | Dataset[pl.DataFrame]]]:
        if not isinstance(stream.archive, SharedArchive):
            return by_window(stream.archive.records(start, end), length)
        return archived_windows(stream.archive, start, end, length, Order.of(stream.pipeline), self._count)

    def intake(self, stream: Stream, meter: Meter) -> Intake:
        if isinstance(stream.log, KafkaLog) and isinstance(stream.archive, SharedArchive):
            return StreamingIntake(stream, stream.log, stream.archive, meter)
        return DirectIntake(stream, meter)

    def _count(self, rows: int) -> int:
        return self._partitions or partition_count(rows, session().slots())
