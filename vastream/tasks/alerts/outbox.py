"""Each channel's queue of notices, which are sent in order, and tried until they are taken."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from threading import Event
from uuid import uuid4

from vastream.core.errors import VastreamError
from vastream.core.pacing import backoff
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.stores.protocols import DAWN
from vastream.stores.register import Register, transaction
from vastream.tasks.alerts.channels import CHANNELS, Channel
from vastream.tasks.alerts.episodes import Episode
from vastream.tasks.alerts.rule import Rule
from vastream.tasks.alerts.sending import Notice, State, mail_server, send
from vastream.tasks.named import checked, find, make_room

MAX_CHANNELS = 50
LOOK_SECONDS, LONGEST_WAIT_SECONDS = 0.5, 300

logger = logging.getLogger(__name__)


class Outbox(Document):
    # How many notices have been put in, and how many delivered. These number them.
    posted: int = 0
    delivered: int = 0
    last: datetime | None = None
    error: str = ""
    failures: int = 0
    # The next try is not before this.
    due: datetime = DAWN

    @property
    def waiting(self) -> int:
        return self.posted - self.delivered

    @property
    def state(self) -> str:
        return "failing" if self.failures else "sending" if self.waiting else "ready"


OUTBOXES, _NOTICES = Register("outbox", Outbox), Register("notice", Notice)


def add_channel(fields: Mapping[str, object], *, replace: bool = False) -> Channel:
    """One that replaces another is sent what waits for that one."""
    channel = checked(Channel, fields)
    if channel.kind == "email":
        mail_server()
    with transaction():
        if not (replace and CHANNELS.get(channel.name)):
            make_room(CHANNELS, "channel", channel.name, MAX_CHANNELS)
        CHANNELS.put(channel.name, channel)
        OUTBOXES.put(channel.name, outbox_of(channel.name).but(error="", failures=0, due=DAWN))
    return channel


def remove_channel(name: str) -> int:
    """Gives how many notices are dropped with it."""
    with transaction():
        CHANNELS.remove(find(CHANNELS, "channel", name).name)
        waiting = outbox_of(name).waiting
        OUTBOXES.remove(name)
        _NOTICES.clear(f"{name}/")
    return waiting


def send_test(name: str) -> str:
    """At once, past the queue, and only once. Gives what to tell whoever asked."""
    channel = find(CHANNELS, "channel", name)
    remark = send(channel, Notice(id=uuid4().hex, state="test", time=now()))
    return remark or f"A test was delivered to {channel.shown}."


def outbox_of(name: str) -> Outbox:
    return OUTBOXES.get(name) or Outbox()


def post(rule: Rule, state: State, episodes: Sequence[Episode]) -> None:
    """One notice of them all for each of the rule's channels, within the caller's transaction."""
    if not episodes or rule.is_muted:
        return
    notice = Notice(
        id="", state=state, time=now(), rule=rule.name, condition=rule.condition, episodes=tuple(episodes)
    )
    for name in filter(CHANNELS.get, rule.channels):
        box = outbox_of(name)
        _NOTICES.put(f"{name}/{box.posted}", notice.but(id=uuid4().hex))
        OUTBOXES.put(name, box.but(posted=box.posted + 1))


def keep_delivering(name: str, stop: Event) -> None:
    while not stop.is_set():
        if not deliver(name):
            stop.wait(LOOK_SECONDS)


def deliver(name: str) -> bool:
    """Tries the oldest notice if it is due, and tells whether it was taken."""
    box, channel = outbox_of(name), CHANNELS.get(name)
    key = f"{name}/{box.delivered}"
    if not channel or box.due > now() or not (notice := _NOTICES.get(key)):
        return False
    try:
        after = {"error": send(channel, notice), "failures": 0, "last": now(), "delivered": box.delivered + 1}
    except VastreamError as error:
        wait = max(backoff(box.failures + 1, LONGEST_WAIT_SECONDS), getattr(error, "wait", 0))
        after = {"error": str(error), "failures": box.failures + 1, "due": now() + timedelta(seconds=wait)}
    is_taken = not after["failures"]
    with transaction():
        # The channel may have been removed or replaced meanwhile.
        if _NOTICES.get(key) == notice and (is_taken or CHANNELS.get(name) == channel):
            OUTBOXES.put(name, outbox_of(name).but(**after))
            if is_taken:
                _NOTICES.remove(key)
    if after["error"] and after["error"] != box.error:
        logger.warning("channel %s: %s", name, after["error"], extra={"channel": name})
    return is_taken
