"""The work behind the `vastream events` commands on files."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl

from vastream.cli.auditing import changed
from vastream.cli.options import Format
from vastream.cli.output import json_lines, write
from vastream.cli.terminal import progress, show_fraction, tell
from vastream.cli.work.intake import Intake
from vastream.core.errors import InputError
from vastream.core.records import POSTS
from vastream.core.windows import parse_duration
from vastream.engines.steps import Engine
from vastream.sources.posts import PostFormat, read_posts
from vastream.sources.posts.reader import posts_again
from vastream.tasks.events.detect import DETECTED, detect_events, save_events
from vastream.tasks.streams import open_stream

# What matters most comes first, since a narrow terminal cuts the rest.
_FOR_PEOPLE = ("window_start", "change", "posts", "keywords", "place", "event_id")
_TABLE_KEYWORDS = 4
_MANY_WINDOWS, _FEW_POSTS = 100, 100


def intake(files: list[str], rejected: Path | None, **flags: Any) -> Intake:
    """Read files by those of a command's `flags` that are about reading."""
    format = PostFormat(**{each.name: flags[each.name] for each in fields(PostFormat)})
    return Intake(read_posts(files, format), rejected, files, again=posts_again(files, format))


def write_posts(frames: Iterable[pl.DataFrame], format: Format) -> None:
    # Readers that learn a field's type from the first rows fail on a long run of nulls.
    optional = ("author", "lat", "lon")
    schema = pl.Schema({name: POSTS[name] for name in ("id", "time", "text", *optional)})
    if not write(frames, schema, format, table=("id", "time", "text"), clip=True, optional=optional):
        tell("There are no posts.")


def write_events(
    posts: Intake, changes: Mapping[str, str], engine: Engine, stream: str | None, format: Format
) -> None:
    if stream is None:
        events = detect_events(posts, changes, engine, posts.again)
    else:
        events = save_events(stream, posts, changes, engine, show_fraction)
    windows, brief = 0, format is Format.table

    def followed() -> Iterator[pl.DataFrame]:
        nonlocal windows
        for frame in events:
            yield frame.with_columns(pl.col("keywords").list.head(_TABLE_KEYWORDS)) if brief else frame
            windows += 1
            progress(f"Analysed {windows:,} windows")

    rows = write(followed(), DETECTED, format, table=_FOR_PEOPLE, clip=True)
    if not posts.records:
        tell("There are no posts in the input.")
    elif not rows:
        tell(f"No event in {posts.records:,} posts. In a thin stream, try a longer --window.")
    elif windows > _MANY_WINDOWS and posts.records < _FEW_POSTS * windows:
        tell(f"A window has about {posts.records // windows} posts. A longer --window is quicker.")
    if stream:
        changed(stream)
        total = open_stream(stream).cursor().records
        tell(f'The stream "{stream}" now has {total:,} posts in all. See them with: vastream serve')


def simulated(
    rate: float, minutes: float, seed: int, beat: str, truth: Path | None
) -> Iterator[pl.DataFrame]:
    from vastream.sources.simulator.posts import START, PostSimulator

    try:
        simulator, end = PostSimulator(rate, seed, parse_duration(beat)), START + timedelta(minutes=minutes)
    except ValueError as error:
        raise InputError(f'--beat cannot be "{beat}": {error}.') from None
    if truth:
        truth.write_bytes(b"")
    planted = [pl.DataFrame(schema={"id": pl.String, "post_ids": pl.String})]
    for batch in simulator.batches(START, end):
        yield batch.posts
        if truth:
            planted.append(pl.DataFrame({"id": batch.planted, "post_ids": batch.posts["id"]}).drop_nulls())
    if truth:
        members = pl.concat(planted).group_by("id").agg("post_ids")
        stories = simulator.truth(START, end).join(
            members, on="id", how="full", coalesce=True, maintain_order="left"
        )
        truth.write_text(json_lines(stories), encoding="utf-8")
