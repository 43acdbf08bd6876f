"""Says how a stream is doing."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from vastream.core.config import home
from vastream.core.errors import VastreamError
from vastream.core.windows import Window
from vastream.engines.meter import METRICS, METRICS_VERSION
from vastream.engines.stream import (
    AMENDED,
    WORKER,
    Notes,
    Stream,
    Trouble,
    now,
)
from vastream.stores.catalog import open_hot
from vastream.stores.protocols import DAWN, DUSK


@dataclass(frozen=True)
class Status:
    # `records` includes the late ones, and repeats that came through the log.
    records: int
    late: int
    rejected: int
    version: int
    newest: Window | None
    # The times of the earliest and latest record.
    first: datetime | None
    last: datetime | None
    simulated: bool
    worker_alive: bool
    # A worker has taken records from the log within the idle time.
    arriving: bool
    error: str | None
    # Changes when results, versions, labels or the error do, but not with the counts alone.
    revision: str
    # Changes when a stored window's results may have, but not with a new window.
    edition: str


def status(stream: Stream) -> Status:
    version, cursor = stream.live(), stream.cursor()
    settings, alive = stream.settings(version), stream.archive.held(WORKER)
    newest = stream.archive.windows(version, DAWN, DUSK, last=1)
    error = stream.read("trouble", Trouble).error
    versions = sorted(stream.archive.documents("version/").values())
    stored = home(), stream.name, cursor.epoch, versions, stream.archive.document(AMENDED)
    return Status(
        records=cursor.records,
        late=cursor.late,
        rejected=cursor.rejected,
        version=version,
        newest=Window.containing(newest[0], settings.window) if newest else None,
        first=cursor.first,
        last=cursor.last,
        simulated=stream.simulated,
        worker_alive=alive,
        arriving=alive and cursor.streaming and now() - (cursor.active or DAWN) < settings.idle,
        error=error,
        revision=fingerprint(
            version, newest, error, stored, cursor.erased, stream.archive.document("labelled")
        ),
        edition=fingerprint(stored),
    )


def news(name: str) -> str | None:
    """Differs once a stream has changed. None where only looking at the stream can tell."""
    with suppress(VastreamError):
        return open_hot(name).news()
    return None


def rejected(stream: Stream) -> pl.DataFrame:
    """The last 10,000 records that were set aside, oldest first."""
    return stream.archive.rejected()


def metrics(stream: Stream, start: datetime | None = None) -> pl.DataFrame:
    """The worker's own figures: each `metric` has a `value` for the seconds up to each `time`."""
    found = stream.series.points(METRICS_VERSION, "metrics", start or DAWN, DUSK, {})
    return (METRICS.to_frame() if found is None else found).select(
        time="window_start", metric="metric", value="value"
    )


def notes(stream: Stream) -> tuple[str, ...]:
    return stream.read("notes", Notes).said


def set_notes(stream: Stream, said: Sequence[str]) -> None:
    stream.write("notes", Notes(said=tuple(said)))


def sources(stream: Stream) -> dict[str, int]:
    """How many records each of the first 100 sources gave, most first."""
    return dict(sorted(stream.cursor().sources.items(), key=lambda each: -each[1]))


def fingerprint(*values: object) -> str:
    """Short, and differs when the values do."""
    return f"{zlib.crc32(ascii(values).encode()):08x}"
