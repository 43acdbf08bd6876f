"""Takes what is posted to an http feed, within its limits."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from pathlib import Path
from threading import Event, Lock

from vastream.core.config import home
from vastream.core.errors import InputError, TooOften
from vastream.core.pacing import Allowance
from vastream.core.records import Batch
from vastream.engines.order import once_each
from vastream.sources.feeds import Haul, Line
from vastream.sources.feeds.posted import Posted
from vastream.tasks.feeds.listing import find
from vastream.tasks.feeds.tap import Tap

# So many seconds' worth of the rate may come at once.
BURST_SECONDS = 10
# However small, each request is a write to the disk.
REQUESTS_A_SECOND = 50


@dataclass(frozen=True)
class _Door:
    records: Allowance
    requests: Allowance


_locks: defaultdict[str, Lock] = defaultdict(Lock)


def receive(name: str, body: bytes, *, as_file: bool = False) -> tuple[Batch, Batch]:
    """What was sent, and what of that was new. It is stored once this returns."""
    subscription = find(name)
    if not isinstance(feed := subscription.feed, Posted):
        raise InputError(
            f'the feed "{name}" is of the kind {subscription.kind}. Only an http feed is posted to.'
        )
    with _locks[name]:
        door = _door(home(), name, feed.rate)
        _pass(door.requests, 1, f"{REQUESTS_A_SECOND} requests")
        # Before it is read, so that a flood costs little. The wait is then enough for a request of any size.
        if door.records.wait(0):
            _pass(door.records, feed.rate * BURST_SECONDS, f"{feed.rate:,} records")
        stream = subscription.open()
        sent = feed.batch_in(body, Line(name, stream.pipeline, Event()), as_file=as_file)
        _pass(door.records, sent.records.height + sent.rejected.height, f"{feed.rate:,} records")
        distinct = once_each(sent.records, list(dict.fromkeys(["time", *stream.pipeline.key])))
        return sent, Tap(subscription, stream).take(Haul({}, Batch(distinct, sent.rejected)))


def _pass(allowance: Allowance, amount: int, limit: str) -> None:
    if wait := allowance.wait(amount):
        raise TooOften(f"this feed takes {limit} a second. None of this request was stored.", ceil(wait))
    allowance.spend(amount)


@lru_cache(maxsize=1_024)
def _door(_: Path, __: str, rate: int) -> _Door:
    return _Door(*(Allowance(each * BURST_SECONDS, each) for each in (rate, REQUESTS_A_SECOND)))
