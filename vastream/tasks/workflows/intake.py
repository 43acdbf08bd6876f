"""Brings a stream up to date for an inspect run: asks its source, and analyses the windows that close."""

from functools import partial
from threading import Event
from time import monotonic, sleep

from vastream.core.wording import counted
from vastream.engines.versions import OnProgress
from vastream.engines.worker import CATCH_UP_SECONDS, Worker
from vastream.tasks.fetching import fetch
from vastream.tasks.streams import Stream

# For a stream's own worker to take in what the source gave.
_WORKER_SECONDS = 120


def take_in(stream: Stream, progress: OnProgress) -> str:
    """Gives remarks on the records that are in no result."""
    # One run at a time, or both would find the same records new.
    with stream.archive.lock("fetching", CATCH_UP_SECONDS, fence=False):
        before, held = stream.cursor(), 0
        _catch_up(stream, progress)
        if stream.pipeline.source:
            held = fetch(stream)
            # With nothing else to show, the only window does not wait.
            held = fetch(stream) if held and not _has_any(stream) else held
            _catch_up(stream, progress)
    after = stream.cursor()
    counts = {
        "Held back until the next run, since their window may still grow": held,
        "Late, and so only in a replay": after.late - before.late,
        "Set aside": after.rejected - before.rejected,
    }
    remarks = "".join(f" {what}: {counted(count, 'record')}." for what, count in counts.items() if count)
    replay = f"vastream workflow run {stream.pipeline.name}_refine --set stream={stream.name}"
    return remarks + f" To count the late ones, run: {replay}" * (after.late > before.late)


def _has_any(stream: Stream) -> bool:
    cursor = stream.cursor()
    return bool(cursor.records or stream.log.waiting(cursor.position))


def _catch_up(stream: Stream, progress: OnProgress) -> None:
    if Worker(stream, Event()).catch_up(partial(progress, 0)) or not stream.pipeline.source:
        return
    deadline = monotonic() + _WORKER_SECONDS
    while monotonic() < deadline and _behind(stream):
        progress(0)
        sleep(0.2)


def _behind(stream: Stream) -> bool:
    cursor = stream.cursor()
    due = stream.checkpoint(stream.live()).analysed, cursor.horizon(stream.settings())
    return bool(stream.log.waiting(cursor.position)) or next(stream.archive.records(*due), None) is not None
