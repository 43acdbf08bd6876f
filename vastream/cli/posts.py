"""The work behind `vastream events`, kept apart so that it is imported only when a command runs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl

from vastream.cli.intake import Intake
from vastream.cli.options import Format
from vastream.cli.output import json_lines, tell, write
from vastream.core.errors import InputError
from vastream.core.records import POSTS
from vastream.core.windows import parse_duration
from vastream.engines.steps import Engine
from vastream.sources.posts import PostFormat, read_posts
from vastream.tasks.detect import DETECTED, detect_events, save_events

_FOR_PEOPLE = ("window_start", "change", "posts", "place", "event_id", "keywords")


def intake(files: list[str], rejected: Path | None, **flags: Any) -> Intake:
    """Read files by those of a command's `flags` that are about reading."""
    if (
        rejected
        and rejected.exists()
        and any(Path(file).exists() and rejected.samefile(file) for file in files)
    ):
        raise InputError("--rejected would overwrite this input. Name another file.", file=str(rejected))
    return Intake(
        read_posts(files, PostFormat(**{each.name: flags[each.name] for each in fields(PostFormat)})),
        rejected,
    )


def write_posts(frames: Iterable[pl.DataFrame], format: Format) -> None:
    names = (
        ("id", "time", "text") if format is Format.table else ("id", "time", "text", "author", "lat", "lon")
    )
    write(frames, pl.Schema({name: POSTS[name] for name in names}), format)


def write_events(
    posts: Intake, changes: Mapping[str, str], engine: Engine, stream: str | None, format: Format
) -> None:
    events = save_events(stream, posts, changes, engine) if stream else detect_events(posts, changes, engine)
    names = _FOR_PEOPLE if format is Format.table else DETECTED.names()
    rows = write(events, pl.Schema({name: DETECTED[name] for name in names}), format)
    if not posts.records:
        tell("There are no posts in the input.")
    elif not rows:
        tell(f"No event in {posts.records:,} posts. In a thin stream, try a longer --window.")
    if stream:
        tell(f'Saved {posts.records:,} posts to the stream "{stream}". See them with: vastream serve')


def simulated(
    rate: float, minutes: float, seed: int, beat: str, truth: Path | None
) -> Iterator[pl.DataFrame]:
    from vastream.sources.simulator.posts import START, PostSimulator

    try:
        simulator, end = PostSimulator(rate, seed, parse_duration(beat)), START + timedelta(minutes=minutes)
    except ValueError as error:
        raise InputError(f"--beat or --minutes is wrong: {error}.") from None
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
