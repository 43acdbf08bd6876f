"""What analysts say of events, and how well a version agrees.

Ids and keywords change with the settings, so a mark holds a sample of posts. A version has *found* a mark
when half of them are in its events.
"""

from collections.abc import Iterator
from datetime import datetime

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME
from vastream.core.wording import span
from vastream.events.explain import as_words
from vastream.tasks.events.compare import compare_between
from vastream.tasks.events.listing import name
from vastream.tasks.events.posts import Search, all_posts
from vastream.tasks.history import portions, results
from vastream.tasks.labels import Label, add_label, in_force, undo_label
from vastream.tasks.moments import Moment
from vastream.tasks.streams import Stream
from vastream.tasks.workflows.playbook import GRADES

REAL, NOISE, MISSED = "real", "noise", "missed"
SAMPLE = 200
_FOUND_AT = 0.5
# An event that nobody marked is presumed to be right as the live version has it. Or a version could
# score well on noise by finding nothing, and on missed events by finding everything.
_PRESUMED = 0.5
_MARKS = pl.Schema(
    {
        "number": pl.Int64(),
        "mark": pl.String(),
        "keywords": pl.String(),
        "start": TIME,
        "end": TIME,
        "author": pl.String(),
        "created": TIME,
    }
)
_SAMPLES = pl.Schema({"event_id": pl.String(), "time": TIME, "id": pl.String()})


def mark_event(stream: Stream, version: int, event_id: str, mark: str, author: str) -> Label:
    """Say that an event is real or noise, over its life so far."""
    if mark not in (REAL, NOISE):
        raise InputError(f'an event cannot be marked "{mark[:80]}". Choose {REAL}, {NOISE} or {MISSED}.')
    seen = results(stream, version, "events", where={"event_id": [event_id]})
    if seen.is_empty():
        raise InputError(f'version {version} of stream "{stream.name}" has no event "{event_id[:80]}".')
    start, end = seen["window_start"][0], seen["window_end"][-1]
    ids = results(stream, version, "members", start, end, {"event_id": [event_id]})["post_ids"].explode()
    title = name(seen.sort("posts")["keywords"][-1].to_list())
    return _in_place_of_others(
        stream, add_label(stream, _sample(ids), start, end, mark, author, event_id, title)
    )


def mark_missed(moment: Moment, typed: str, author: str) -> Label:
    """Say that the window's posts with some words are an event."""
    words, window = as_words(typed), moment.window
    ids = all_posts(moment, Search(words=tuple(words)))["id"] if words else pl.Series()
    if ids.is_empty():
        raise InputError(f'no post of {span(window)} has all of "{typed[:80]}". Try fewer words.')
    about = missed_id(moment, typed)
    added = add_label(
        moment.stream, _sample(ids), window.start, window.end, MISSED, author, about, name(words, 5)
    )
    return _in_place_of_others(moment.stream, added)


def missed_id(moment: Moment, typed: str) -> str:
    return f"{' '.join(sorted(as_words(typed)))} {moment.window.start.isoformat()}"


def listed(stream: Stream) -> pl.DataFrame:
    """Those in force, oldest first."""
    rows = [
        (each.number, each.label, each.title, each.start, each.end, each.author, each.created)
        for each in in_force(stream)
    ]
    return pl.DataFrame(rows, _MARKS, orient="row")


def grade(stream: Stream, version: int, live: int, start: datetime, end: datetime) -> pl.DataFrame:
    """`GRADES` for the marks that lie within a range, and for the events that nobody marked."""
    marks = [each for each in in_force(stream) if start <= each.start and each.end <= end]
    if not marks:
        return GRADES.to_frame()
    marked = pl.DataFrame(
        [(each.number, each.start, each.label != NOISE, list(each.subjects)) for each in marks],
        {"mark": pl.Int64, "time": TIME, "wanted": pl.Boolean, "id": pl.List(pl.String)},
        orient="row",
    ).explode("id")

    def found(sample: pl.DataFrame, by: str, where: int, drawn_from: int) -> pl.DataFrame:
        held = pl.concat(
            [marked["id"].clear(), *(each["id"] for each in _holding(stream, where, start, end, sample))]
        )
        seen = min(stream.settings(where).text.sample / stream.settings(drawn_from).text.sample, 1)
        share = pl.col("id").is_in(held.implode()).mean() / seen
        return sample.group_by(by).agg(pl.exclude("id").first(), found=(share / _FOUND_AT).clip(0, 1))

    def unmarked(where: int) -> pl.DataFrame:
        touched = pl.concat([_SAMPLES.to_frame(), *_holding(stream, where, start, end, marked)])
        return _samples(stream, where, start, end).join(touched, "event_id", "anti")

    is_found = pl.col("found")
    parts = [
        found(marked, "mark", version, live).with_columns(
            right=pl.when("wanted").then(is_found).otherwise(1 - is_found), weight=1.0
        ),
        found(unmarked(live), "event_id", version, live).with_columns(right=is_found, weight=_PRESUMED),
        found(unmarked(version), "event_id", live, version).with_columns(
            right=0.0, weight=_PRESUMED * (1 - is_found)
        ),
    ]
    return pl.concat([GRADES.to_frame(), *parts], how="diagonal_relaxed").select(GRADES.names())


def changes(stream: Stream, version: int, live: int, start: datetime, end: datetime) -> dict[str, int]:
    outcomes = compare_between(stream, live, version, start, end).events["outcome"]
    return {f"events {each}": int((outcomes == each).sum()) for each in ("gained", "lost", "changed")}


def _in_place_of_others(stream: Stream, mark: Label) -> Label:
    for each in in_force(stream):
        if each.about == mark.about and each.number < mark.number:
            undo_label(stream, each.number)
    return mark


def _sample(ids: pl.Series) -> list[str]:
    return ids.unique().to_frame("id").bottom_k(SAMPLE, by=pl.col("id").hash())["id"].to_list()


def _members(stream: Stream, version: int, start: datetime, end: datetime) -> Iterator[pl.DataFrame]:
    for some in portions(stream, version, "members", start, end):
        yield some.select("event_id", time="window_start", id="post_ids").explode("id")


def _holding(
    stream: Stream, version: int, start: datetime, end: datetime, sample: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    return (each.join(sample, "id", "semi") for each in _members(stream, version, start, end))


def _samples(stream: Stream, version: int, start: datetime, end: datetime) -> pl.DataFrame:
    """Some posts of each event, with the `time` at which it began."""

    def thinned(members: pl.DataFrame) -> pl.DataFrame:
        some = pl.col("id").bottom_k_by(pl.col("id").hash(), SAMPLE)
        return members.group_by("event_id").agg(pl.min("time"), some).explode("id")

    return thinned(pl.concat([_SAMPLES.to_frame(), *map(thinned, _members(stream, version, start, end))]))
