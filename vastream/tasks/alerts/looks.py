"""What matches a rule of each kind, from some time on."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlencode

import polars as pl
import polars.selectors as cs

from vastream.core.config import home
from vastream.core.errors import InputError, VastreamError
from vastream.core.wording import counted, length, stamp, suggestion
from vastream.engines.stream import now
from vastream.rivers.results import latest
from vastream.sources.files.block import printable
from vastream.stores.protocols import DUSK
from vastream.tasks.alerts.fold import Look, Match
from vastream.tasks.alerts.rule import Rule
from vastream.tasks.events import listing as events
from vastream.tasks.feeds import listing as feeds
from vastream.tasks.history import results, windows_touching
from vastream.tasks.moments import Moment, moment_at
from vastream.tasks.rivers.stations import inside, matching, station_list
from vastream.tasks.standing import folder, queries
from vastream.tasks.status import status
from vastream.tasks.streams import Stream, open_stream

# Of the kinds that look at a stream's windows.
PIPELINES = {"events": "events", "stations": "rivers"}
MAX_ROWS = 20_000
_CHARACTERS, _FIGURES = 120, 4
_QUOTING = {"text", "headline"}


def looks(rule: Rule, since: datetime) -> Iterator[Look]:
    """In order, and one at a time."""
    if rule.kind in PIPELINES:
        return _windows(rule, since)
    return _silences(rule, since) if rule.kind == "feed" else _answer(rule)


def stream_of(rule: Rule) -> Stream:
    return open_stream(rule.source, PIPELINES[rule.kind])


def _windows(rule: Rule, since: datetime) -> Iterator[Look]:
    stream = stream_of(rule)
    if found := windows_touching(stream, version := stream.live(), since, DUSK):
        edition, matches = status(stream).edition, _events if rule.kind == "events" else _stations
        for each in found:
            moment = moment_at(stream.name, edition, version, each.start)
            yield Look(each.start, each.end, matches(rule, moment))


def _events(rule: Rule, moment: Moment) -> dict[str, Match]:
    """Named by their keywords, and never by a post, which its author may delete."""
    found = events.events(moment, events.Filter(1, rule.region, rule.words))
    return {
        each["event_id"]: Match(
            each["event_id"],
            _joined(events.name(each["keywords"], 4), each["place"], counted(each["posts"], "post")),
            _why(moment, event=each["event_id"]),
            None if each["lat"] is None else (each["lat"], each["lon"]),
        )
        for each in found.filter(pl.col("posts") >= rule.least_posts).to_dicts()
    }


def _stations(rule: Rule, moment: Moment) -> dict[str, Match]:
    """Each status is an episode of its own, so that a long fault does not hide a flood."""
    where, window = {"station": [rule.station]} if rule.station else {}, moment.window
    rows = results(
        moment.stream, moment.version, "statuses", window.start, window.end, where, ["station", "status"]
    )
    rows = latest(rows).filter(pl.col("status").is_in(rule.statuses))
    rows = matching(rows.join(station_list(moment), "station", "left", maintain_order="left"), rule.words)
    rows = inside(rows, rule.corners) if rule.lasso else rows
    return {
        f"{status} {station}": Match(
            station, f"{_joined(station, name)}: {status}", _why(moment, station=station)
        )
        for station, name, status in rows["station", "name", "status"].iter_rows()
    }


def _why(moment: Moment, **subject: str) -> str:
    view = {"stream": moment.stream.name, "phase": "explain", **subject, "at": stamp(moment.window.start)}
    return f"/{moment.stream.pipeline.name}?{urlencode(view, safe=':')}"


def _silences(rule: Rule, since: datetime) -> Iterator[Look]:
    time, feed = now(), feeds.find(rule.source)
    progress = feeds.progress_of(feed)
    path = f"/sources?{urlencode({'stream': feed.stream})}"
    silent = {
        feed.name: Match(feed.name, f"{feed.name} has brought nothing for {length(rule.silence)}", path)
    }
    for start, end in [*progress.silences, (progress.received or feed.added, None)]:
        start += rule.silence
        if max(start, since) < (end or time):
            if start > since:
                yield Look(start, start, {})
            yield Look(start, end or time, silent)
            if end is None:
                return
            yield Look(end, end, {})
    time = max(time, progress.received or time)
    yield Look(time, time, {})


def _answer(rule: Rule) -> Iterator[Look]:
    folder.asked(rule.source)
    found = folder.checkpoint(rule.source)
    if found and (cause := found.paused or found.trouble):
        raise VastreamError(f'the query "{rule.source}" is {queries.state_of(found)}: {cause}')
    if not found or not found.answer:
        return
    if found.answer_rows > MAX_ROWS:
        raise InputError(
            f'the query "{rule.source}" has {found.answer_rows:,} rows, and a rule follows up to '
            f"{MAX_ROWS:,}. Narrow it with WHERE or HAVING."
        )
    if (matches := _rows(home(), rule.source, rule.keys, found.changed)) is not None:
        yield Look(time := now(), time, matches)


@lru_cache(maxsize=16)
def _rows(_: Path, query: str, keys: tuple[str, ...], __: datetime) -> dict[str, Match] | None:
    if (rows := queries.answer_of(query)) is None:
        return None
    keys = tuple(dict.fromkeys(keys or rows.columns[:1]))
    for key in keys:
        if key not in rows.columns:
            raise InputError(
                f'the answer has no column "{key[:80]}". {suggestion(key, rows.columns, "column")}'
            )
        if key.lower() in _QUOTING:
            raise InputError(f'"{key}" cannot be a key, since a post may be deleted. Choose its id.')
    # Other text stays out, since it may be a post's.
    figures = [each for each in rows.select(cs.numeric()).columns if each not in keys][:_FIGURES]
    found, path = {}, f"/sql?{urlencode({'live': query})}"
    for row in rows.iter_rows(named=True):
        title = _joined(*(f"{name} {_spelled(row[name])}" for name in [*keys, *figures]))
        subject = _subject([str(row[each]) for each in keys])
        found[subject] = Match(subject, title, path)
    return found


def _subject(key: list[str]) -> str:
    """Short, and different for different keys."""
    shown = printable(", ".join(key), _CHARACTERS)
    return shown if shown.split(", ") == key else f"{shown} #{sha256(ascii(key).encode()).hexdigest()[:12]}"


def _spelled(value: object) -> str:
    return f"{value:,.6g}" if isinstance(value, float) else str(value)


def _joined(*parts: str | None) -> str:
    return ", ".join(printable(each, _CHARACTERS) for each in parts if each)
