"""Keeps every feed going, each on a thread of its own, so that one in trouble holds up no other."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from datetime import timedelta
from functools import partial
from threading import Event

from vastream.core.errors import VastreamError
from vastream.core.pacing import backoff
from vastream.engines.stream import MOMENT, now
from vastream.sources.calling import CallFailed
from vastream.sources.feeds import Line
from vastream.sources.feeds.posted import Posted
from vastream.stores.protocols import Busy
from vastream.tasks.backups.holding import is_held
from vastream.tasks.feeds.erasing import keep_erasing
from vastream.tasks.feeds.listing import FEEDS, Subscription
from vastream.tasks.feeds.tap import Tap
from vastream.tasks.threads import Work, keep_threads

MAX_BACKOFF_SECONDS = 300

logger = logging.getLogger(__name__)


def keep_feeds(stop: Event) -> None:
    """Present or future, until stopped."""

    def wanted() -> dict[str, Work]:
        read = [each for each in FEEDS.all() if not (isinstance(each.feed, Posted) or is_held())]
        return {"erasing": keep_erasing} | {f"feed {it.name} {it.added}": partial(follow, it) for it in read}

    keep_threads(wanted, stop)


def follow(subscription: Subscription, stop: Event) -> None:
    """Returns at once while another process reads it."""
    stream = subscription.open()
    with suppress(Busy), stream.archive.lock(subscription.key, MOMENT, fence=False) as mine:
        tap, line = Tap(subscription, stream), Line(subscription.name, stream.pipeline, stop)
        # A restart polls at once, unless the service has asked for a wait.
        due = tap.progress.due if tap.progress.error else None
        while not stop.wait((due - now()).total_seconds() if due else 0) and mine():
            attempt(subscription, tap, line, mine)
            due = tap.progress.due


def attempt(subscription: Subscription, tap: Tap, line: Line, mine: Callable[[], bool]) -> None:
    """One poll, or one connection. The tap's progress then says when the next is due."""
    feed, wait = subscription.feed, 0.0
    try:
        for haul in feed.hauls(tap.progress.place, line):
            if not mine():
                return
            tap.take(haul)
            if haul.connected:
                tap.note(error="", failures=0)
        tap.note(error="", failures=0, heard=now(), due=now() + feed.pause())
        return
    except CancelledError:
        return
    except VastreamError as error:
        problem, wait = str(error), error.wait if isinstance(error, CallFailed) else 0
    except Exception as error:
        logger.exception("feed %s failed", subscription.name)
        problem = f"it failed ({type(error).__name__}). The server's log has more."
    failures = tap.progress.failures + 1
    wait = max(wait, backoff(failures, max(MAX_BACKOFF_SECONDS, feed.pause().total_seconds())))
    tap.note(error=problem, failures=failures, due=now() + timedelta(seconds=wait))
