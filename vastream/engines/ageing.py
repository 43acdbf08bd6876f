"""Forgets what is older than each store's retention."""

from datetime import datetime, timedelta

from vastream.core.deployment import Retention
from vastream.core.windows import Window
from vastream.engines.cursor import Document
from vastream.engines.meter import METRICS_VERSION
from vastream.engines.stream import StoredVersion, Stream, now
from vastream.stores.protocols import DAWN

KEPT_METRICS = timedelta(days=7)
# Tidying reads the whole index of the archive.
TIDY_EVERY = timedelta(days=1)


class Aged(Document):
    tidied: datetime = DAWN


def oldest_kept(stream: Stream, age: timedelta | None) -> datetime:
    """Age goes by the stream's own time, so that history does not vanish as it is imported.

    It is counted from the last analysed window, so that nothing goes before it has been analysed.
    """
    if age is None:
        return DAWN
    newest = min(stream.checkpoint(stream.live()).analysed, now())
    if newest - DAWN <= age:
        return DAWN
    return Window.containing(newest - age, stream.settings().window).start


def age(stream: Stream, retention: Retention, *, tidy: bool = False) -> None:
    """The log is aged by its server, and the hot store as it is filled."""
    if (before := oldest_kept(stream, retention.archive)) > DAWN:
        with stream.turn():
            stream.archive.expire(before)
            if (cursor := stream.cursor()).first and cursor.first < before:
                stream.write("cursor", cursor.but(first=before))
    # Points are of no use once their windows have left the archive.
    if stream.pipeline.series and (before := max(before, oldest_kept(stream, retention.series))) > DAWN:
        for version in stream.all("version", StoredVersion):
            stream.series.drop(version.number, before)
    if tidy or now() - stream.read("aged", Aged).tidied > TIDY_EVERY:
        stream.archive.tidy()
        stream.series.drop(METRICS_VERSION, now() - KEPT_METRICS)
        stream.write("aged", Aged(tidied=now()))
