"""What analysts say of events, and how well a version agrees.

Ids and keywords change with the settings, so a mark holds a sample of posts, and is looked for by them.
docs/refining.md gives the rules.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import chain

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
# With these shares of a sample, an event is that story, and is a part of it.
_WHOLE, _PART = 0.5, 0.25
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
_STORIES = pl.Schema(
    {
        "mark": pl.Int64(),
        "time": TIME,
        "wanted": pl.Boolean(),
        "weight": pl.Float64(),
        "id": pl.List(pl.String),
    }
)
_MEMBERS = pl.Schema({"event_id": pl.String(), "time": TIME, "id": pl.String()})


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


def of_events(
    stream: Stream, version: int, ids: Collection[str], start: datetime, end: datetime
) -> dict[str, str]:
    """The mark of each of a range's events that has one, also where it was made under another id."""
    marks = [each for each in in_force(stream) if each.label != MISSED]
    by_id = {each.about: each.label for each in marks}
    strays = [each for each in marks if each.about not in ids and each.start < end and start < each.end]
    if not strays:
        return by_id
    start, end = min(start, *(each.start for each in strays)), max(end, *(each.end for each in strays))
    events = _samples(stream, version, start, end).with_columns(size=pl.col("id").list.len()).explode("id")
    found: dict[str, str] = {}
    for each in strays:
        # Both must be mostly the other, or noise that has gone into a real story would hide it.
        most = pl.max_horizontal("size", len(each.subjects))
        shared = events.filter(pl.col("id").is_in(each.subjects)).group_by("event_id", "size").len()
        found |= dict.fromkeys(shared.filter(pl.col("len") > _WHOLE * most)["event_id"], each.label)
    return found | by_id


def grade(stream: Stream, version: int, live: int, start: datetime, end: datetime) -> pl.DataFrame:
    """`GRADES` for the marks that lie within a range, and for the events that nobody marked."""
    marks = [each for each in in_force(stream) if start <= each.start and each.end <= end]
    if not marks:
        return GRADES.to_frame()
    rows = [(each.number, each.start, each.label != NOISE, 1.0, list(each.subjects)) for each in marks]
    marked = pl.DataFrame(rows, _STORIES, orient="row").with_row_index("story")
    taken = _shares(stream, live, start, end, marked).filter(pl.col("share") >= _PART)
    unmarked = _samples(stream, live, start, end).join(taken, "event_id", "anti")
    presumed = unmarked.select("time", "id", wanted=True, weight=_PRESUMED)
    stories = pl.concat([marked.drop("story"), presumed], how="diagonal_relaxed").with_row_index("story")

    seen = min(stream.settings(version).text.sample / stream.settings(live).text.sample, 1)
    shares = _shares(stream, version, start, end, stories).with_columns(pl.col("share") / seen)
    shares = shares.join(stories["story", "wanted"], "story")
    # An event stands for one wanted story at most, or one event of everything would have them all right.
    owners = shares.filter("wanted").sort(-pl.col("share"), "story").unique("event_id", keep="first")
    # Noise that has gone into such a story, as a second event for it may, is no longer listed.
    listed = shares.filter(~pl.col("wanted")).join(
        owners.filter(pl.col("share") >= _WHOLE), "event_id", "anti"
    )
    found = pl.concat([owners, listed]).group_by("story").agg(found=(pl.sum("share") / _WHOLE).clip(0, 1))
    right = pl.when("wanted").then("found").otherwise(1 - pl.col("found"))
    graded = stories.join(found, "story", "left").with_columns(pl.col("found").fill_null(0))

    events = (
        results(stream, version, "events", start, end).group_by("event_id").agg(time=pl.min("window_start"))
    )
    gained = events.join(shares.filter(pl.col("share") >= _PART), "event_id", "anti")
    parts = [graded.with_columns(right=right), gained.with_columns(right=0.0, weight=_PRESUMED)]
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


def _shares(
    stream: Stream, version: int, start: datetime, end: datetime, stories: pl.DataFrame
) -> pl.DataFrame:
    """The `share` of each `story`'s sample that each event holds."""
    posts = stories.select("story", "id", share=1 / pl.col("id").list.len()).explode("id")
    members = chain([_MEMBERS.to_frame()], _members(stream, version, start, end))
    held = pl.concat(each.join(posts, "id") for each in members)
    return held.group_by("story", "event_id").agg(pl.sum("share").round(6))


def _samples(stream: Stream, version: int, start: datetime, end: datetime) -> pl.DataFrame:
    """A list of some posts of each event, with the `time` at which it began."""

    def thinned(members: pl.DataFrame) -> pl.DataFrame:
        some = pl.col("id").bottom_k_by(pl.col("id").hash(), SAMPLE)
        return members.group_by("event_id", maintain_order=True).agg(pl.min("time"), some)

    parts = (thinned(each).explode("id") for each in _members(stream, version, start, end))
    return thinned(pl.concat([_MEMBERS.to_frame(), *parts]))
