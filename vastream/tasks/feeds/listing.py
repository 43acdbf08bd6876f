"""Adds, lists and removes feeds, and says how each is doing."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any

from pydantic import Field

from vastream.core.errors import InputError, VastreamError
from vastream.core.wording import suggestion
from vastream.engines.cursor import Document
from vastream.engines.stream import Stream, now
from vastream.sources.calling import shown
from vastream.sources.feeds import KINDS, Feed
from vastream.sources.feeds.posted import Posted
from vastream.stores.catalog import checked_name, open_archive, stream_names
from vastream.stores.register import Register, transaction
from vastream.tasks import named
from vastream.tasks.streams import create_stream, open_stream
from vastream.tasks.workspace import load_pipeline

MAX_FEEDS = 200


class Subscription(Document):
    """A feed as it was added."""

    name: str
    kind: str
    # Those that were given. The others follow the defaults, as when a service moves.
    options: dict[str, str]
    stream: str
    pipeline: str
    # Of its stream, if that has to be made.
    settings: dict[str, str]
    added: datetime

    @cached_property
    def feed(self) -> Feed:
        return KINDS[self.kind]().changed(self.options)

    @property
    def key(self) -> str:
        """Of its progress in the stream's archive, and of the lock of whoever reads it."""
        return f"feed-{self.name}"

    @property
    def page(self) -> str:
        return f"{self.pipeline}?stream={self.stream}"

    @property
    def route(self) -> str:
        """To which records are posted, if they are."""
        return f"/api/v1/ingest/{self.name}" if isinstance(self.feed, Posted) else ""

    def open(self) -> Stream:
        if self.stream in stream_names():
            return open_stream(self.stream, self.pipeline, create=True)
        return create_stream(self.stream, self.pipeline, self.feed.stream_settings() | self.settings)


class Progress(Document):
    # That of the feed which it is of.
    added: datetime | None = None
    place: dict[str, Any] = Field(default_factory=dict)
    records: int = 0
    rejected: int = 0
    # When the service last answered, and when it last had something new.
    heard: datetime | None = None
    received: datetime | None = None
    # The longest times between two of those.
    silences: tuple[tuple[datetime, datetime], ...] = ()
    warning: str = ""
    error: str = ""
    failures: int = 0
    # No request is made before this.
    due: datetime | None = None


@dataclass(frozen=True)
class Standing:
    subscription: Subscription
    # live, failing, starting, stopped, or waiting for one that others post to.
    state: str
    progress: Progress

    @property
    def next_try(self) -> datetime | None:
        due = self.progress.due
        return due if self.state == "failing" and due and due > now() else None


FEEDS = Register("feed", Subscription)


def draft(
    kind: str,
    options: Mapping[str, str],
    *,
    name: str = "",
    stream: str = "",
    pipeline: str = "",
    settings: Mapping[str, str] | None = None,
) -> Subscription:
    """Checked, but not yet added. It is named after its kind, and its stream after it."""
    if kind not in KINDS:
        raise InputError(f'there is no kind of feed "{kind[:40]}". {suggestion(kind, KINDS, "kind")}')
    known = KINDS[kind].model_fields
    if strange := [each for each in options if each not in known]:
        raise InputError(f'a {kind} feed has no "{strange[0]}". It has: {", ".join(known)}.')
    taken = {each.name for each in FEEDS.all()}
    name = name or next(it for it in (f"{kind}-{n}" if n > 1 else kind for n in count(1)) if it not in taken)
    stream = checked_name(stream or checked_name(name, "feed"), "stream")
    there = open_stream(stream).pipeline.name if stream in stream_names() else ""
    own = KINDS[kind].pipeline
    if not (pipeline := pipeline or own or there):
        raise InputError("say which pipeline its records are for: events for posts, or rivers for readings.")
    if own and load_pipeline(pipeline).schema != load_pipeline(own).schema:
        raise InputError(f"the records of a {kind} feed are for the {own} pipeline.")
    try:
        feed = KINDS[kind]().changed(options)
    except InputError as error:
        # A refusal quotes the value, and is kept in the audit trail.
        address = options.get("address", "")
        raise InputError(str(error).replace(address, shown(address))) from None
    feed.check(load_pipeline(pipeline))
    load_pipeline(pipeline).settings.changed(settings or {})
    # As they were understood, so that a relative path means the same to the server.
    spelled = {
        each.key: ",".join(each.value) if each.type is tuple else str(each.value) for each in feed.describe()
    }
    return Subscription(
        name=checked_name(name, "feed"),
        kind=kind,
        options={key: spelled[key] for key in options},
        stream=stream,
        pipeline=pipeline,
        settings=dict(settings or {}),
        added=now(),
    )


def add(subscription: Subscription) -> None:
    with transaction():
        named.make_room(FEEDS, "feed", subscription.name, MAX_FEEDS)
        subscription.open()
        if subscription.settings:
            create_stream(subscription.stream, subscription.pipeline, subscription.settings)
        FEEDS.put(subscription.name, subscription)


def equal_to(wanted: Subscription, *, is_named: bool, placed: bool) -> Subscription | None:
    """One that is there already. Its name and its stream count only if they were chosen."""

    def essence(it: Subscription) -> object:
        return it.feed, it.pipeline, is_named and it.name, placed and it.stream

    alike = (each for each in FEEDS.all() if wanted.settings.items() <= each.settings.items())
    return next((each for each in alike if essence(each) == essence(wanted)), None)


def find(name: str) -> Subscription:
    return named.find(FEEDS, "feed", name)


def remove(name: str) -> Subscription:
    """Its records stay in the stream."""
    FEEDS.remove((found := find(name)).name)
    return found


def progress_of(subscription: Subscription) -> Progress:
    is_there = subscription.stream in stream_names()
    stored = open_archive(subscription.stream).document(subscription.key) if is_there else None
    found = Progress.model_validate_json(stored or "{}")
    return found if found.added == subscription.added else Progress(added=subscription.added)


def standings(stream: str = "") -> list[Standing]:
    return [_standing(each) for each in FEEDS.all() if stream in ("", each.stream)]


def _standing(subscription: Subscription) -> Standing:
    try:
        progress = progress_of(subscription)
        is_read = subscription.stream in stream_names() and open_archive(subscription.stream).held(
            subscription.key
        )
    except VastreamError as error:
        return Standing(subscription, "failing", Progress(error=str(error)))
    if isinstance(subscription.feed, Posted):
        return Standing(subscription, "live" if progress.heard else "waiting", progress)
    state = "failing" if progress.error else "live" if progress.heard else "starting"
    return Standing(subscription, state if is_read else "stopped", progress)
