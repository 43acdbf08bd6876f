"""The work behind `vastream feed` and `vastream watch`."""

import os

import polars as pl

from vastream.cli.auditing import changed
from vastream.cli.feeds import TOKEN, Wanted
from vastream.cli.options import Format
from vastream.cli.output import write
from vastream.cli.terminal import tell
from vastream.core.records import TIME
from vastream.sources.feeds import KINDS
from vastream.tasks.feeds import listing
from vastream.tasks.feeds.listing import Subscription
from vastream.tasks.feeds.previewing import preview, shown_columns

_FEEDS = pl.Schema(
    dict.fromkeys(("name", "kind", "stream", "state"), pl.String())
    | dict.fromkeys(("records", "rejected"), pl.Int64())
    | dict.fromkeys(("heard", "next_try"), TIME)
    | dict.fromkeys(("follows", "problem"), pl.String())
)


def add(wanted: Wanted) -> None:
    added = _added(_drafted(wanted))
    tell(
        f"Send records to: POST {added.route}"
        if added.route
        else "It is read while this runs: vastream serve"
    )


def ensure(wanted: Wanted) -> Subscription:
    drafted = _drafted(wanted)
    return listing.equal_to(drafted, is_named=bool(wanted.name), placed=bool(wanted.stream)) or _added(
        drafted
    )


def remove(name: str) -> None:
    removed = listing.remove(name)
    tell(f'Removed the feed "{name}". Its records stay in the stream "{removed.stream}".')


def write_preview(wanted: Wanted, format: Format) -> None:
    found = preview(_drafted(wanted))
    if not write(
        [found.records], found.records.schema, format, table=shown_columns(found.records), clip=True
    ):
        tell("It answers, but has no record now.")
    for reason in found.rejected["reason"].unique(maintain_order=True):
        tell(f"Set aside: {reason}")


def write_feeds(format: Format) -> None:
    rows = [
        {
            **dict(each.subscription),
            **dict(each.progress),
            "state": each.state,
            "next_try": each.next_try,
            "follows": each.subscription.feed.summary(),
            "problem": each.progress.error or each.progress.warning or None,
        }
        for each in listing.standings()
    ]
    frame = pl.DataFrame([[each[name] for name in _FEEDS] for each in rows], _FEEDS, orient="row")
    table = [name for name in _FEEDS if frame[name].count()]
    if not write([frame], _FEEDS, format, table=table):
        tell("There is no feed yet. Add one with: vastream feed add KIND")


def _drafted(wanted: Wanted) -> Subscription:
    takes_token = wanted.kind in KINDS and "token" in KINDS[wanted.kind].model_fields
    secret = {"token": os.environ[TOKEN]} if takes_token and os.environ.get(TOKEN) else {}
    return listing.draft(
        wanted.kind,
        secret | wanted.options,
        name=wanted.name,
        stream=wanted.stream,
        pipeline=wanted.pipeline,
        settings=wanted.settings,
    )


def _added(drafted: Subscription) -> Subscription:
    listing.add(drafted)
    changed(drafted.name)
    tell(f'Added the feed "{drafted.name}" to the stream "{drafted.stream}".')
    return drafted
