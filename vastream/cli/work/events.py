"""The work behind the `vastream events` commands on a stored stream."""

from datetime import datetime, timedelta

import polars as pl

from vastream.cli.auditing import changed
from vastream.cli.options import Format, as_time
from vastream.cli.output import write, write_frame
from vastream.cli.terminal import tell
from vastream.core.config import login
from vastream.core.errors import InputError
from vastream.core.records import TIME
from vastream.events.explain import Verdict, as_words
from vastream.tasks.events import marks
from vastream.tasks.events.compare import compare
from vastream.tasks.events.listing import check_region
from vastream.tasks.events.reasons import MAX_TYPED_WORDS, remedy, verdicts
from vastream.tasks.events.stories import STORIES, stories
from vastream.tasks.history import require_records, results, windows
from vastream.tasks.labels import undo_label
from vastream.tasks.moments import Moment, moment_at
from vastream.tasks.status import status
from vastream.tasks.streams import Stream, open_stream

_VERDICTS = pl.Schema(
    {
        "window_start": TIME,
        **dict.fromkeys(("word", "stage", "event_id", "setting", "try", "reason"), pl.String()),
    }
)
_COMPARED = pl.Schema(
    {
        "outcome": pl.String(),
        "start": TIME,
        "old_posts": pl.Int64(),
        "new_posts": pl.Int64(),
        **dict.fromkeys(("differs", "old_id", "new_id"), pl.String()),
        "keywords": pl.List(pl.String),
    }
)


def write_stories(
    name: str, start: str | None, end: str | None, region: str, words: str, format: Format
) -> None:
    stream, since, until = open_stream(name, "events"), as_time("--start", start), as_time("--end", end)
    require_records(stream, since, until)
    if region:
        check_region(region)
    found = stories(stream, stream.live(), since, until, region, words).select(STORIES.names())
    shown = ("event_id", "posts", "mark", "place", "headline")
    write_frame(found, format, "There is no such event.", shown, clip=True)


def write_why(name: str, words: list[str], at: str | None, format: Format) -> None:
    moment = _moment(open_stream(name, "events"), typed := " ".join(words), at)
    rows = [_row(each, moment) for each in verdicts(moment, typed)]
    write_frame(pl.DataFrame(rows, _VERDICTS), format)


def mark(name: str, mark: str, what: list[str], at: str | None, author: str | None) -> None:
    stream, mark, author = open_stream(name, "events"), mark.lower(), author or login()
    if mark == marks.MISSED:
        made = [marks.mark_missed(_moment(stream, " ".join(what), at), " ".join(what), author)]
    else:
        made = [marks.mark_event(stream, stream.live(), each, mark, author) for each in what]
    for each in made:
        tell(f"Mark {each.number}: {each.title} is {each.label}.")


def write_marks(name: str, undo: int | None, format: Format) -> None:
    stream = open_stream(name, "events")
    if undo is not None:
        undo_label(stream, undo)
        changed(name, undo)
    write_frame(marks.listed(stream), format, f'The stream "{name}" has no mark.')


def write_comparison(name: str, old: int, new: int, format: Format) -> None:
    compared = compare(name, status(open_stream(name, "events")).revision, old, new)
    rows = compared.events.with_columns(
        pl.col("outcome").cast(pl.String),
        start=pl.min_horizontal("old_start", "new_start"),
        keywords=pl.coalesce("new_keywords", "old_keywords"),
    )
    write(
        [rows], _COMPARED, format, table=("outcome", "start", "old_posts", "new_posts", "differs", "keywords")
    )
    tell(f"Compared from {compared.start:%Y-%m-%dT%H:%M:%SZ} to {compared.end:%Y-%m-%dT%H:%M:%SZ}.")


def _moment(stream: Stream, typed: str, at: str | None) -> Moment:
    """The window at a time, or else the one in which some words were most posted."""
    time, now = as_time("--at", at), status(stream)
    if len(as_words(typed)) > MAX_TYPED_WORDS:
        raise InputError(f"that is too many words. Give at most {MAX_TYPED_WORDS} at a time.")
    if now.newest is None:
        raise InputError(f'no window of the stream "{stream.name}" has been analysed yet.')
    if not (time := time or _busiest(stream, now.version, typed)):
        tell("No window has these words in several posts, so this is the newest. Choose another with --at.")
        time = now.newest.start
    if not any(
        time < each.end for each in windows(stream, now.version, end=time + timedelta.resolution, last=1)
    ):
        raise InputError(f"no analysed window holds {at}. See the stream's range with: vastream streams list")
    return moment_at(stream.name, now.edition, now.version, time)


def _busiest(stream: Stream, version: int, typed: str) -> datetime | None:
    """The start of the window that has most posts with the words."""
    if not (words := as_words(typed)):
        return None
    counts = results(stream, version, "words", where={"word": words})
    by_window = counts.group_by("window_start").agg(pl.sum("posts"))
    return next(iter(by_window.sort(-pl.col("posts"), "window_start")["window_start"]), None)


def _row(verdict: Verdict, moment: Moment) -> dict[str, object]:
    failed = next((each for each in verdict.checks if not each.passed), None)
    shortfall = f" {failed.check}: {failed.value:.4g}, of {failed.threshold:.4g} needed." if failed else ""
    return {
        "window_start": moment.window.start,
        "word": verdict.word,
        "stage": verdict.stage.title,
        "event_id": verdict.event_id,
        "setting": verdict.setting,
        "try": remedy(verdict, moment),
        "reason": verdict.sentence + (shortfall if verdict.setting else ""),
    }
