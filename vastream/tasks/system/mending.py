"""Rejected records: lists those that are not mended, and sends a mended one into its stream again."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from threading import Event
from typing import Any

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import REJECTED, Batch
from vastream.core.windows import Window
from vastream.core.wording import counted, span
from vastream.engines.cursor import Document
from vastream.engines.runs import closed_until
from vastream.engines.spool import time_range
from vastream.engines.stream import WORKER, Stream, now
from vastream.sources.feeds import Line
from vastream.sources.feeds.mapped import Mapped
from vastream.sources.feeds.messages import decoded
from vastream.tasks.admitting import conformed
from vastream.tasks.feeds.gate import Gate
from vastream.tasks.feeds.listing import FEEDS

MAX_CHARACTERS = 20_000
# In the stream's archive, so that the marks are copied, saved and deleted with it. Also its records' source.
_MENDED = "mended"
_WAIT_SECONDS = 30
# What the reader of messages says of a text that may still do as a file.
_NO_MESSAGE = ("not a JSON object", "broken JSON", "no ")
# What the reader of files puts for a field that is not there: the file's name, and the column's.
_STAND_INS = {"station": _MENDED, "attribute": "value"}


class Mended(Document):
    who: str
    time: datetime
    # What became of it.
    said: str
    needs_replay: bool


def unmended(stream: Stream) -> pl.DataFrame:
    """Newest first. Equal ones are one row, with its `digest` and how many `times` it came."""
    cursor = stream.cursor()
    done = [key.removeprefix(f"{_MENDED}/") for key in stream.archive.documents(f"{_MENDED}/")]
    found = _digested(stream.archive.rejected, stream.version(1).created, cursor.rejected)
    return found.remove(pl.col("digest").is_in(done))


def find(stream: Stream, digest: str) -> dict[str, Any] | None:
    """A row of `unmended`."""
    return (
        next(unmended(stream).filter(digest=digest).iter_rows(named=True), None) if digest.isascii() else None
    )


def mended(stream: Stream, digest: str) -> Mended | None:
    found = stream.archive.document(f"{_MENDED}/{digest}") if digest.isascii() and digest.isalnum() else None
    return Mended.model_validate_json(found) if found else None


def resend(stream: Stream, digest: str, text: str, who: str) -> Mended:
    """Refuses a text that is still bad, with the reason. Sending it twice doubles nothing."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a mended record has at most {MAX_CHARACTERS:,} characters. Import more as a file.")
    with stream.archive.lock(_MENDED, _WAIT_SECONDS):
        if before := mended(stream, digest):
            raise InputError(f"{before.who} has mended this record already.")
        if (found := find(stream, digest)) is None:
            raise InputError(f'stream "{stream.name}" has no such rejected record. Choose one from the list.')
        batch = _read(stream, text.strip().encode(errors="replace"), found["source"] or "")
        closed = closed_until(stream, stream.live())
        outcome = _outcome(stream, Gate(stream, repeats=True).let_in(batch).records, closed, who)
        stream.write(f"{_MENDED}/{digest}", outcome)
    return outcome


@lru_cache(maxsize=4)
def _digested(read: Callable[[], pl.DataFrame], *_: object) -> pl.DataFrame:
    rows = read().reverse().group_by(REJECTED.names(), maintain_order=True).len("times")
    digests = [sha256(ascii(each[:-1]).encode()).hexdigest()[:20] for each in rows.iter_rows()]
    return rows.with_columns(digest=pl.Series(digests, dtype=pl.String))


def _read(stream: Stream, text: bytes, source: str) -> Batch:
    """As a message, or else as a small file, with the mapping of the feed that it came from."""
    feed = found.feed if (found := FEEDS.get(source)) and found.stream == stream.name else None
    line = Line(source if feed else _MENDED, stream.pipeline, Event())
    reason = _fault(batch := conformed(stream, decoded([text], line)))
    reader = feed if isinstance(feed, Mapped) else Mapped()
    if reader.has_own_form or reason.startswith(_NO_MESSAGE):
        try:
            batch = conformed(stream, reader.read_bytes(text, line))
            as_file = _fault(batch)
        except InputError as error:
            as_file = error.problem
        reason = as_file and (reason if text.startswith(b"{") and not reader.has_own_form else as_file)
    if reason:
        raise InputError(f"this is still no record: {reason.rstrip('.')}.")
    return Batch(batch.records)


def _fault(batch: Batch) -> str:
    if batch.rejected.height:
        return str(batch.rejected["reason"][0])
    if batch.records.is_empty():
        return "it holds none. A row of CSV needs its header line above it"
    made_up = (name for name, it in _STAND_INS.items() if name in batch.records and it in batch.records[name])
    return next((f"no {name}" for name in made_up), "")


def _outcome(stream: Stream, new: pl.DataFrame, closed: datetime, who: str) -> Mended:
    is_late = bool(new.height) and time_range(new)[0] < closed
    said = f"Sent {counted(new.height, 'record')}." if new.height else "The stream had it already."
    if is_late:
        window = span(Window.containing(time_range(new)[0], stream.settings().window))
        said += f" Its window, {window}, is analysed already: the results change only with a replay."
    if new.height and not stream.archive.held(WORKER):
        said += " It waits in the log until a worker runs."
    return Mended(who=who, time=now(), said=said, needs_replay=is_late)
